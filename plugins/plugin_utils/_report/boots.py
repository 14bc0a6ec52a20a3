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


def totals(records: Iterable[Record]) -> dict[str, int]:
    answers = Counter(record["answered"] for record in of(records))
    if not answers:
        return {}
    return {"outages": answers.total(), "answered": answers[True], "silent": answers[False], "unchecked": answers[None]}


def sentence(total: Mapping[str, int]) -> str:
    text = f"The host answered again after {total['answered']:,} of {count_of(total['outages'], 'outage')}."
    if total["unchecked"]:
        text += f" After {total['unchecked']:,} of them, no task tried to reach the host while it had power."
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
