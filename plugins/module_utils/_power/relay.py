"""Switches a relay, and reads its state back to confirm the change."""

from __future__ import annotations

import time

from .._errors import RigError
from .backend import Backend


def wait_for_state(backend: Backend, on: bool) -> float:
    """Waits for the state, which a switch may reach seconds after it has acknowledged the command.

    Returns the last time.monotonic() at which it was still in the other one, or 0.
    """
    unchanged_at = 0.0
    asked = started = time.monotonic()
    while backend.is_on() != on:
        unchanged_at = asked
        if time.monotonic() > started + backend.pinned.timeout:
            wanted, found = ("on", "off") if on else ("off", "on")
            raise RigError(
                f"The {backend.name} was told to switch {wanted} but still reads {found} after "
                f"{backend.pinned.timeout:g} s. "
                "The relay may be stuck, or a schedule or another program may be switching it. Try it by hand."
            )
        time.sleep(0.05)
        asked = time.monotonic()
    return unchanged_at


def switch(backend: Backend, on: bool) -> None:
    backend.send(on)
    wait_for_state(backend, on)
