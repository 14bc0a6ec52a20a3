"""What became of each device in a rollout, as totals, a table and CSV."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._records.kinds import Record, UpdateRecord
from .._records.records import last_of_each_device
from .._text import columns, count_of, listed, printable

#: Worst first.
STATUSES = ("failed", "rolled_back", "differs", "not_tried", "unreachable", "updated", "current")
HEADER = ("Host", "Distro", "Status", "Details")
_COLUMNS = ("site", "host", "distro", "status", "reason", "reboot_pending", "tested_run", "update")


def latest(records: Iterable[Record]) -> list[UpdateRecord]:
    """Each device's last word, worst first."""
    last = last_of_each_device(record for record in records if record["kind"] == "update")
    return sorted(last, key=lambda record: (STATUSES.index(record["status"]), record["host"]))


def totals(records: Iterable[Record]) -> dict[str, Any]:
    if not (devices := latest(records)):
        return {}
    seen = Counter(record["status"] for record in devices)
    return {status: seen[status] for status in STATUSES} | {
        "planned": sum(record["planned"] for record in devices),
        "reboot_pending": sum(record["reboot_pending"] is not None for record in devices),
        "stopped_by": [record["host"] for record in devices if record["stops_rollout"]],
    }


def is_unfinished(total: Mapping[str, Any]) -> bool:
    return bool(total) and total["differs"] + total["not_tried"] + total["unreachable"] > total["planned"]


def why_it_fails(total: Mapping[str, Any]) -> str | None:
    if total and total["stopped_by"]:
        return f"The rollout was stopped by {listed(total['stopped_by'])}."
    return "Not every device has had the tested update." if is_unfinished(total) else None


def sentence(total: Mapping[str, Any]) -> str:
    counts = {status: total[status] for status in reversed(STATUSES)}
    counts["not_tried"] -= total["planned"]
    parts = [f"{total['planned']:,} would be updated"] if total["planned"] else []
    parts += [f"{count:,} {status}" for status, count in counts.items() if count]
    said = f"Devices in the rollout: {', '.join(parts)}."
    if total["reboot_pending"]:
        said += f" A reboot is pending on {count_of(total['reboot_pending'], 'device')}."
    return said


def details(record: UpdateRecord) -> str:
    pending = record["reboot_pending"]
    return f"{record['reason']} A reboot is pending: {pending}." if pending else record["reason"]


def rows(records: Iterable[Record]) -> list[tuple[str, ...]]:
    return [(record["host"], record["distro"], record["status"], details(record)) for record in latest(records)]


def table(records: Sequence[Record], total: Mapping[str, Any]) -> list[str]:
    return ["", *columns([HEADER, *rows(records)]), "", printable(sentence(total))] if total else []


def csv_rows(records: Iterable[Record]) -> list[Sequence[object]]:
    return [_COLUMNS, *([record.get(name) for name in _COLUMNS] for record in latest(records))]
