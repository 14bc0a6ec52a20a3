"""Lets a pending harden_boot have its try, so that a trial tests the protection that a fleet would have."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import suppress

from ...module_utils._errors import RigError
from .._device.shell import UnreachableError
from .._updaters.lines import after
from .._updaters.script import TRY_SECONDS
from .recovery import Recovery


def finish_try_of_boot_files(recovery: Recovery, show: Callable[[str], None]) -> None:
    device = recovery.device
    if after("proof", device.run("await_try").lines) != ["pending"]:
        return
    recovery.tell("rebooting, so that harden_boot has its try")
    old_boot_id, deadline = recovery.watch.wait(), time.monotonic() + TRY_SECONDS
    device.order_reboot(recovery.watch.timeout)
    # No power cycle may hurry this, since a cut counts as a failed try.
    while time.monotonic() < deadline:
        with suppress(UnreachableError):
            lines = device.run("await_try", seconds=TRY_SECONDS).lines if recovery.watch.wait(old_boot_id) else []
            if "tried" in lines:
                if after("proof", lines):
                    show("warning: the kept boot files of harden_boot did not pass their try, so the stock ones boot")
                return
    raise RigError("The device did not come back from the try of harden_boot. Read its console, and cycle its power.")
