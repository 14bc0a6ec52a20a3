"""What became of each device in a rollout, as totals, a table and CSV."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from .._records.kinds import Record, UpdateRecord
from .._records.records import grouped, last_of_each_device
from .._text import columns, count_of, listed, megabytes, printable

#: Worst first.
STATUSES = ("failed", "rolled_back", "differs", "not_tried", "unreachable", "updated", "current")
HEADER = ("Host", "Distro", "Status", "Details")
PLAN_HEADER = ("Plan", "Devices", "Each downloads", "In all", "Room needed", "Details")
_PLAN_COLUMNS = ("id", "changes", "deviations", "untested", "download_bytes", "room_bytes", "sent_bytes")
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
    parts = [record["reason"]]
    if plan := record.get("plan"):
        parts.append(f"Plan {plan['id']}.")
        if plan["untested"]:
            parts.append(f"Untested updates stay pending: {listed(plan['untested'], most=3)}.")
    if pending := record["reboot_pending"]:
        parts.append(f"A reboot is pending: {pending}.")
    return " ".join(parts)


def plan_rows(records: Iterable[Record]) -> list[tuple[str, ...]]:
    """A row for each group of devices that make the same changes, the largest group first."""
    planned = ((record["host"], record["plan"]) for record in latest(records) if "plan" in record)
    rows = []
    for group in sorted(grouped(planned, lambda pair: pair[1]["id"]).values(), key=len, reverse=True):
        hosts, plans = sorted(host for host, _ in group), [plan for _, plan in group]
        plan, room = plans[0], max(plan["room_bytes"] or 0 for plan in plans)
        changes = list(map(_change_in_brief, plan["changes"]))
        said = f"On {listed(hosts)}. {count_of(len(changes), 'change')}: {listed(changes)}."
        if plan["deviations"]:
            said += f" Unlike the test: {listed(plan['deviations'], '; ', 3)}."
        each = plan["download_bytes"]
        sizes = ["unknown" if it is None else megabytes(it) for it in (each, each and each * len(hosts), room or None)]
        rows.append((plan["id"], f"{len(hosts):,}", *sizes, said))
    return rows


def _change_in_brief(change: str) -> str:
    name, _, versions = change.partition(" ")
    old, _, new = versions.partition(" ")
    return f"{name} {new} (new)" if old == "-" else f"{name} (removed)" if new == "-" else f"{name} {old} to {new}"


def rows(records: Iterable[Record]) -> list[tuple[str, ...]]:
    return [(record["host"], record["distro"], record["status"], details(record)) for record in latest(records)]


def table(records: Sequence[Record], total: Mapping[str, Any]) -> list[str]:
    if not total:
        return []
    plans = ["", *columns([PLAN_HEADER, *groups])] if (groups := plan_rows(records)) else []
    return ["", *columns([HEADER, *rows(records)]), *plans, "", printable(sentence(total))]


def csv_rows(records: Iterable[Record]) -> list[Sequence[object]]:
    rows: list[Sequence[object]] = [(*_COLUMNS, "plan", *_PLAN_COLUMNS[1:])]
    for record in latest(records):
        plan = [record["plan"].get(name) if "plan" in record else None for name in _PLAN_COLUMNS]
        rows.append([*map(record.get, _COLUMNS), *("; ".join(it) if isinstance(it, list) else it for it in plan)])
    return rows
