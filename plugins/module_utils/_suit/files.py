"""Files that must be right after a kill or a power cut: signing keys, and a device's sequence number."""

from __future__ import annotations

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from .._errors import InputError
from .signatures import PrivateKey


@contextmanager
def locked(file: Path) -> Iterator[None]:
    """Locks a file against other processes. The lock is on its folder, since the file itself gets replaced."""
    folder = os.open(file.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def replace(file: Path, content: bytes, mode: int = 0o644) -> None:
    """Replaces a file. At every moment the disk has the old content or the new, and on return the new."""
    draft = file.with_name(f".{file.name}.new")
    draft.unlink(missing_ok=True)
    with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_EXCL, mode), "wb") as opened:  # noqa: PTH123
        opened.write(content)
        opened.flush()
        os.fsync(opened.fileno())
    draft.replace(file)
    folder = os.open(file.parent, os.O_RDONLY | os.O_DIRECTORY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def sign_with(key_file: Path, message: bytes) -> bytes:
    """Signs with the key in a file, and saves its new state first.

    Two signatures from one index of an HSS-LMS key would let anyone forge a third.
    """
    key_file = key_file.resolve()
    with locked(key_file):
        key = PrivateKey(stored := key_file.read_bytes())
        signature = key.sign(message)
        if key.stored != stored:
            if key_file.stat().st_nlink > 1:
                raise InputError(f"{key_file} has another name, which would keep its used indexes. Remove that link.")
            replace(key_file, key.stored, 0o600)
    return signature
