"""Waits until a device may be changed, and refuses one that may not."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence

from ...module_utils._errors import InputError, RigError
from .._paths import FILES
from .._updaters.lines import after
from .device import ManagedDevice, source

LOCK_SECONDS = 600


def require_no_obstacle(device: ManagedDevice) -> None:
    """Waits for cloud-init. An overlay root and DietPi's unfinished first run are refused."""
    script = (FILES / "updaters/common/readiness.sh").read_text(encoding="utf-8")
    if obstacles := after("obstacle", device.run(f"set +e\n{script}\n__obstacles\ntrue")):
        raise InputError(" ".join(obstacles))


def lock_holder(device: ManagedDevice, locks: Sequence[str]) -> str:
    """Says who holds one of these files, if anybody does."""
    return "".join(device.run(f"set -- {shlex.join(locks)}\n{source('lock-holder.sh')}"))


def await_locks(device: ManagedDevice, locks: Sequence[str]) -> None:
    if not (holder := lock_holder(device, locks)):
        return
    device.tell(f"waiting for up to {LOCK_SECONDS} s, since {holder}")
    deadline = time.monotonic() + LOCK_SECONDS
    while holder := lock_holder(device, locks):
        if time.monotonic() > deadline:
            raise RigError(
                f"Its package manager is busy: {holder} for {LOCK_SECONDS} s. "
                "Let that process finish, or stop it if it hangs, and run this again."
            )
        time.sleep(1)
