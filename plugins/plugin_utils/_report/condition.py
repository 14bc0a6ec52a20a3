"""What a device has been through, in the cells and sentences of the fleet's status."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .._records.kinds import ConditionFields, PastRepairFields

HEADER = ("Hardened", "Repairs", "Fallbacks", "Attempts", "Reboot", "Unclean", "Voltage")
COLUMNS = (
    *("hardened", "self_repairs", "boot_fallbacks", "attempts_used"),
    *("reboot_pending", "unclean_shutdowns", "voltage"),
)
UNKNOWN = "unknown"
#: A device lists no more of one kind of event.
_MOST_EVENTS = 20
_MOST_ATTEMPTS = 3
_UNUSED_BOOT_FILES: dict[str | None, str] = {
    "pending": "The protection of harden_boot is pending until the next reboot",
    "failed": "The kept boot files failed their first try, so the device boots its stock ones",
}


def cells(condition: ConditionFields | None) -> tuple[str, ...]:
    if condition is None:
        return (UNKNOWN,) * len(HEADER)
    attempts, unclean = condition["attempts_used"], _count(condition["unclean_shutdowns"], UNKNOWN)
    # With no self-repair, there is nothing to count.
    return (
        (condition["version"] or "yes") if condition["hardened"] else "no",
        _count(condition["self_repairs"], "-"),
        _count(condition["boot_fallbacks"], "-"),
        "-" if attempts is None else f"{attempts} of {_MOST_ATTEMPTS}",
        "pending" if condition["reboot_pending"] else "no",
        "the last" if unclean == UNKNOWN and condition["last_shutdown_unclean"] else unclean,
        {True: "low", False: "good", None: UNKNOWN}[condition["under_voltage"]],
    )


def concern(condition: ConditionFields | None) -> tuple[object, ...]:
    """Sorts devices of one status. The greater needs attention sooner."""
    if condition is None:
        return (_MOST_ATTEMPTS + 1,)
    times = [repair["time"] for repair in condition["self_repairs"] or ()] + (condition["boot_fallbacks"] or [])
    return (
        condition["attempts_used"] or 0,
        bool(condition["under_voltage"]),
        max(times, default=""),
        len(condition["unclean_shutdowns"] or ()) or int(bool(condition["last_shutdown_unclean"])),
        condition["reboot_pending"],
        not condition["hardened"],
    )


def sentences(condition: ConditionFields | None) -> Iterator[tuple[str, str]]:
    """Leads and their texts, which may be empty."""
    if condition is None:
        return
    yield "Self-repairs: ", _last([_repair(repair) for repair in condition["self_repairs"] or ()])
    yield "Fell back to the old boot files: ", _last([_moment(time) for time in condition["boot_fallbacks"] or ()])
    yield "", _UNUSED_BOOT_FILES.get(condition.get("kept_boot_files"), "")
    if (condition["attempts_used"] or 0) >= _MOST_ATTEMPTS:
        yield "", "Its self-repair has used up its attempts"
    yield "Started after an unclean shutdown: ", _last([_moment(time) for time in condition["unclean_shutdowns"] or ()])
    yield "A reboot is pending: ", condition["reboot_reason"] or ""


def _repair(repair: PastRepairFields) -> str:
    steps = ", ".join(repair["repairs"]) or "no step"
    return f"{_moment(repair['time'])} ({steps}{'' if repair['sound'] else '; failed'})"


def _count(events: Sequence[object] | None, otherwise: str) -> str:
    if events is None:
        return otherwise
    return f"{_MOST_EVENTS}+" if len(events) >= _MOST_EVENTS else str(len(events))


def _last(events: Sequence[str]) -> str:
    return ", ".join(reversed(events[-3:])) + (" and earlier" if len(events) > 3 else "")


def _moment(time: str) -> str:
    return f"{time[:10]} {time[11:16]} UTC"
