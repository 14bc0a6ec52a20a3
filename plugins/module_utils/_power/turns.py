"""Locks that serialise the workers that share a strip, since plugs cope badly with two clients at once."""

from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
import time
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO


@contextlib.contextmanager
def plug_lock(plug: str, timeout: float) -> Iterator[None]:
    """Holds the plug's lock. After `timeout` the block runs without the lock, so that no lock keeps the power off."""
    path = Path(tempfile.gettempdir(), f"edgelab-plugs-{os.getuid()}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, descriptor)
            # One byte of one file stands for each plug, so that lock files do not pile up.
            offset = zlib.crc32(plug.encode()) >> 1
            _lock(lambda: fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset), timeout)
        yield


def _lock(attempt: Callable[[], object], timeout: float) -> None:
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            attempt()
        except (BlockingIOError, PermissionError):
            time.sleep(0.005)
        else:
            return


@contextlib.contextmanager
def inheritable_turn(name: str, timeout: float) -> Iterator[IO[bytes] | None]:
    """Holds a lock as an open file, which a child process can inherit. After `timeout` the block runs anyway."""
    path = Path(tempfile.gettempdir(), f"edgelab-switch-{os.getuid()}-{zlib.crc32(name.encode()):08x}.lock")
    try:
        file = os.fdopen(os.open(path, os.O_RDONLY | os.O_CREAT | os.O_NOFOLLOW, 0o600), "rb")
    except OSError:
        yield None
        return
    with file:
        _lock(lambda: fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB), timeout)
        yield file
