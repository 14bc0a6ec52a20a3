"""Makes the workers that share a strip take turns, since plugs cope badly with two clients at once."""

from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
import time
import zlib
from collections.abc import Iterator
from pathlib import Path


@contextlib.contextmanager
def turn(plug: str, patience: float) -> Iterator[None]:
    """A courtesy only: without the lock we go ahead, so that nothing can keep the power off."""
    path = Path(tempfile.gettempdir(), f"edgelab-plugs-{os.getuid()}.lock")
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):
            descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o600)
            stack.callback(os.close, descriptor)
            _lock_byte(descriptor, zlib.crc32(plug.encode()) >> 1, time.monotonic() + patience)
        yield


def _lock_byte(descriptor: int, offset: int, deadline: float) -> None:
    """One byte of one file stands for each plug, so that lock files do not pile up."""
    while time.monotonic() < deadline:
        try:
            fcntl.lockf(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, offset)
        except (BlockingIOError, PermissionError):
            time.sleep(0.005)
        else:
            return
