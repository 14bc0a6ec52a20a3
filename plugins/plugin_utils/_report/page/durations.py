"""Where the trials' time went."""

from __future__ import annotations

import typing
from collections.abc import Iterator, Mapping, Sequence

from ..._records.kinds import Step, StepFields, TrialRecord
from .blocks import Block, table

_STEPS: tuple[Step, ...] = typing.get_args(Step)


def section(counted: Mapping[str, Sequence[TrialRecord]]) -> Iterator[Block]:
    rows = []
    for label, trials in counted.items():
        if timed := [steps for record in trials if (steps := record.get("steps"))]:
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
