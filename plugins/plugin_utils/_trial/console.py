"""Keeps what a device prints on its serial console."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError, RigError


def open_console(address: str) -> Any:
    try:
        import serial
    except ImportError:
        raise InputError("testbed_console needs pyserial in the controller's Python: pip install pyserial") from None
    try:
        return serial.serial_for_url(address if address.startswith("/") else f"socket://{address}", 115200, timeout=0.1)
    except OSError as error:
        raise RigError(f"The console cannot be opened ({error}). Correct testbed_console, or remove it.") from None


@contextmanager
def recording(address: str | None, path: Path) -> Iterator[None]:
    if address is None:
        yield
        return
    done = threading.Event()
    copier = threading.Thread(target=_copy, args=(address, path, done), daemon=True)
    copier.start()
    try:
        yield
    finally:
        done.set()
        copier.join(10)


def _copy(address: str, path: Path, done: threading.Event) -> None:
    """An adapter that draws its power from the device goes away at each cut, so keep opening it."""
    complaint = ""
    with path.open("ab", buffering=0) as log:
        while not done.is_set():
            try:
                with open_console(address) as port:
                    while not done.is_set():
                        log.write(port.read(4096))
            except (OSError, RigError) as error:
                if complaint != (complaint := f"\n[console lost: {error}]\n"):
                    log.write(complaint.encode())
                done.wait(0.5)
