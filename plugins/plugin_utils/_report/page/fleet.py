"""The page's sections on a fleet: its status, a rollout, and the outages in a user's own playbook."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ..._records.kinds import HealthRecord, Record
from .. import boots, health, updates
from .blocks import Block, table

_MOST_DEVICES = 2000
_LEGEND = (
    "Worst first. Repairs and fallbacks are those that a device made by itself, and attempts are those of a "
    "self-repair that has yet to succeed. Unclean counts shutdowns. A dash means that it has no self-repair."
)


def status(records: Sequence[Record]) -> Iterator[Block]:
    if devices := health.latest(records):
        header, *cells = health.grid(devices)
        rows = [(*row, _details(record)) for row, record in zip(cells, devices, strict=True)]
        yield table(_LEGEND, (*header, "Details"), rows, "health.csv", most=_MOST_DEVICES)


def _details(record: HealthRecord) -> str:
    lines = [health.details(record), *health.file_lines(record, most=10)]
    return " ".join(f"{line.strip()};" if line.startswith(" ") else line for line in lines).strip()


def rollout(records: Sequence[Record]) -> Iterator[Block]:
    if rows := updates.rows(records):
        yield table("Worst first.", updates.HEADER, rows, "update.csv", most=_MOST_DEVICES)
    if plans := updates.plan_rows(records):
        yield table("The devices that make the same changes.", updates.PLAN_HEADER, plans, "update.csv")


def outages(records: Sequence[Record]) -> Iterator[Block]:
    if rows := list(map(boots.row, boots.of(records))):
        yield table("In the order in which they began.", boots.HEADER, rows, "records.jsonl", most=_MOST_DEVICES)
