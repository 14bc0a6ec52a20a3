"""Which tested run a device is at, in the cells and sentences of the fleet's status."""

from __future__ import annotations

from collections.abc import Iterator

from .._records.kinds import PatchLevelFields
from .._text import listed

HEADER = "Tested run"
#: By the device's step, which files/updaters/rollout/steps.sh lists.
_ROLLOUT = {
    "staged": "An update is downloaded, and waits for its rollout",
    "watched": "A reboot must still prove its last update",
    "proved": "",
    "rolled_back": "The device has rolled an update back. Run update to see why",
    "failed": "An update has failed, and was not rolled back. Run update to see why",
}


def cell(level: PatchLevelFields | None) -> str:
    if level is None:
        return "unknown"
    if not level["tested_run"]:
        return "none"
    changed = ", changed since" if level["changed_since"] else ""
    return f"{level['tested_run']} ({(level['tested_at'] or '')[:10]}{changed})"


def sentences(level: PatchLevelFields | None) -> Iterator[tuple[str, str]]:
    """Leads and their texts, which may be empty."""
    if level is None:
        return
    yield "These tested versions are no longer installed: ", listed(level["changed_since"], most=3)
    if step := level["rollout_step"]:
        yield "", _ROLLOUT.get(step, f"The device is in the middle of a rollout, at the step {step}")
