"""Switching that is believed only when it has been read back."""

from __future__ import annotations

import time

from .._errors import RigError
from .backend import Backend

SETTLE_SECONDS = 1.0


def expect(backend: Backend, on: bool) -> None:
    """A plug may acknowledge a command a moment before it reports the new state."""
    deadline = time.monotonic() + min(SETTLE_SECONDS, backend.pinned.timeout)
    while backend.is_on() != on:
        if time.monotonic() > deadline:
            wanted, found = ("on", "off") if on else ("off", "on")
            raise RigError(
                f"The {backend.name} was told to switch {wanted} but still reads {found}. "
                "Its relay may be stuck, or a schedule or another program may be switching it. Try it by hand."
            )
        time.sleep(0.05)


def switch(backend: Backend, on: bool) -> None:
    backend.send(on)
    expect(backend, on)
