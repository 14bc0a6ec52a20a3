"""Where the trials' time went."""

from __future__ import annotations

import typing
from collections.abc import Iterator, Mapping, Sequence

from ..._records.kinds import ExperimentRecord, Step, StepFields
from ..._records.records import is_counted
from .blocks import Block, table

_STEPS: tuple[Step, ...] = typing.get_args(Step)


def section(labels: Mapping[str, Sequence[ExperimentRecord]]) -> Iterator[Block]:
    rows = []
    for label, records in labels.items():
        if timed := [record["steps"] for record in filter(is_counted, records) if record.get("steps")]:
            rows.append(_row(label, timed))
    if rows:
        header = ("System", *(step.capitalize() for step in _STEPS), "Whole trial")
        yield table("Mean seconds in a counted trial.", header, rows, "records.jsonl", words=1)


def _row(label: str, timed: Sequence[StepFields]) -> Sequence[str]:
    totals = dict.fromkeys(_STEPS, 0.0)
    for steps in timed:
        for step in _STEPS:
            totals[step] += steps.get(step, 0)
    means = [total / len(timed) for total in totals.values()]
    return [label, *(f"{seconds:,.0f}" for seconds in (*means, sum(means)))]
