"""Reboots a device that has no power switch to fall back on."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ...module_utils._errors import RigError
from .shell import Shell, UnreachableError

_BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
_PAUSE_SECONDS = 2


def reboot(shell: Shell, request_reboot: Callable[[], object], reconnect: Callable[[], None], seconds: float) -> None:
    """Returns once the device answers under a new boot id."""
    old_boot = shell(_BOOT_ID).lines
    # The shutdown may end the connection before the command returns.
    with suppress(RigError):
        request_reboot()
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(RigError):
            reconnect()
            answer = shell(_BOOT_ID)
            if answer.status == 0 and answer.lines != old_boot:
                return
        time.sleep(_PAUSE_SECONDS)
    raise UnreachableError(f"The device did not come back within {seconds:.0f} s of its reboot. Look at its console.")
