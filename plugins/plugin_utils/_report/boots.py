"""The outages that the callback `outcomes` saw in a user's own playbook: totals, a sentence and a table."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from .._records.kinds import BootRecord, Record
from .._records.outages import is_without_power
from .._records.records import moment_of
from .._text import columns, count_of, listed

HEADER = ("Host", "Cause", "Power cycles", "Answered", "Downtime", "Notes")


def of(records: Iterable[Record]) -> list[BootRecord]:
    return sorted((record for record in records if record["kind"] == "boot"), key=moment_of)


def has_failed(record: BootRecord) -> bool:
    """Whether the host stayed silent, or came back and then failed a task that the playbook did not handle."""
    if record["answered"]:
        return any(task["result"] in ("failed", "unreachable") for task in record["failed_tasks"])
    return record["answered"] is False


def totals(records: Iterable[Record]) -> dict[str, int]:
    outages = of(records)
    if not outages:
        return {}
    answers = Counter(record["answered"] for record in outages)
    return {
        "outages": len(outages),
        "answered": answers[True],
        "silent": answers[False],
        "unchecked": answers[None],
        "failed": sum(map(has_failed, outages)),
    }


def sentence(total: Mapping[str, int]) -> str:
    text = f"The host answered again after {total['answered']:,} of {count_of(total['outages'], 'outage')}."
    if failed_later := total["failed"] - total["silent"]:
        text += f" After {failed_later:,} of those answers, a task failed."
    if total["unchecked"]:
        text += f" After {count_of(total['unchecked'], 'outage')}, no task tried to reach the host while it had power."
    return text


def notes(record: BootRecord) -> str:
    parts = ["The power was not switched on again."] if is_without_power(record) else []
    if failed := [f"{it['task']} ({it['result']})" for it in record["failed_tasks"]]:
        parts.append(f"Failed tasks: {listed(failed, '; ')}.")
    if "emulated" in record["plug"].get("firmware", ""):
        parts.append("The plug is emulated.")
    return " ".join(parts)


def row(record: BootRecord) -> tuple[object, ...]:
    answered = {True: "Yes", False: "No", None: "Not checked"}[record["answered"]]
    downtime = "-" if record["downtime"] is None else f"{record['downtime']:.0f} s"
    return record["host"], record["cause"].replace("_", " "), record["power_cycles"], answered, downtime, notes(record)


def table(records: Sequence[Record], total: Mapping[str, int]) -> list[str]:
    return ["", *columns([HEADER, *map(row, of(records))]), "", sentence(total)] if total else []
