"""Waits until a device may be changed, and refuses one that may not. The updaters' scripts make each check."""

from __future__ import annotations

from ...module_utils._errors import InputError, RigError
from .._device.shell import Result
from .._updaters.lines import after
from .device import ManagedDevice, require_success

LOCK_SECONDS = 600
_PARTS = ("provision",)
# The shared files are enough to find obstacles, so that check works on any distro.
_NO_UPDATER = ""


def require_no_obstacle(device: ManagedDevice) -> None:
    """Waits for cloud-init. An overlay root and DietPi's unfinished first run are refused."""
    if obstacles := after("obstacle", device.updater_client(_NO_UPDATER).run_checked("obstacles")):
        raise InputError(" ".join(obstacles))


def is_locked(device: ManagedDevice, updater: str) -> bool:
    return bool(after("holder", device.updater_client(updater, _PARTS).run("idle").lines))


def await_idle(device: ManagedDevice, updater: str) -> None:
    require_success(run_when_idle(device, updater), "check the package manager's locks")


def run_when_idle(device: ManagedDevice, updater: str, *calls: str) -> Result:
    """Runs verbs once no process holds the package manager's locks.

    The script is large, so it is sent only once unless there is a wait to announce.
    """
    client = device.updater_client(updater, _PARTS)
    result = client.run("idle", *calls)
    if holders := after("holder", result.lines):
        device.tell(f"waiting for up to {LOCK_SECONDS} s, since {holders[0]}")
        result = client.run("await_idle", *calls, WAIT_SECONDS=str(LOCK_SECONDS))
    if obstacles := after("obstacle", result.lines):
        raise RigError(obstacles[0])
    return result
