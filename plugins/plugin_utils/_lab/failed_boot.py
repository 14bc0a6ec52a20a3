"""Watches a guest's console for a boot that cannot succeed, and explains it in the console's own lines."""

from __future__ import annotations

import asyncio
import time
from contextlib import suppress

from ...module_utils._errors import RigError
from .._boot_symptoms import console_lines, describe_dead_end, telling_lines
from .._paths import cache_root
from .console import Console

#: A panicked kernel may reboot, and a hardened system leaves emergency mode by itself.
DEAD_END_SECONDS = 30
#: A first boot may restart a few times on purpose, but only once or twice before systemd has started.
_MOST_RESETS, _MOST_EARLY_RESETS = 5, 2
_POLL_SECONDS = 1
_KEPT_LOGS = 20


async def await_dead_end(console: Console) -> str:
    """Returns why the guest will never let anyone in, as soon as that is clear."""
    earlier_boots, hopeful_at = len(_boots(console)) - 1, time.monotonic()
    while True:
        await asyncio.sleep(_POLL_SECONDS)
        *reset, current = _boots(console)[earlier_boots:] or [[]]
        early = [lines for lines in reset if not any("Welcome to " in line for line in lines)]
        if len(reset) > _MOST_RESETS or len(early) > _MOST_EARLY_RESETS:
            cause = describe_dead_end(reset[-1])
            return f"it has reset {len(reset)} times in a row" + (f", and {cause}" if cause else "")
        if not (cause := describe_dead_end(current)):
            hopeful_at = time.monotonic()
        elif time.monotonic() - hopeful_at > DEAD_END_SECONDS:
            return cause


def failed_boot_error(console: Console, explanation: str) -> RigError:
    """Saves the console's output, since the device's own folder ends with the run."""
    log = cache_root() / "consoles" / f"{time.time_ns()}.log"
    with suppress(OSError):
        log.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        for old in sorted(log.parent.iterdir())[:-_KEPT_LOGS]:
            old.unlink(missing_ok=True)
        log.write_bytes(console.backlog)
        explanation += f" The console's whole output is in {log}."
    # Just after a reset, it is the boot before that tells why.
    lines = telling_lines([line for boot in _boots(console)[-2:] for line in boot])
    return RigError(f"{explanation} The console showed:\n" + "\n".join(lines))


def _boots(console: Console) -> list[list[str]]:
    """The lines of each boot since the power came on."""
    boots: list[list[str]] = [[]]
    for line in console_lines(console.backlog):
        if line in ("[lab] power on", "[lab] restoring the snapshot"):
            boots = [[]]
        elif line.startswith("[lab] reboot"):
            boots.append([])
        boots[-1].append(line)
    return boots
