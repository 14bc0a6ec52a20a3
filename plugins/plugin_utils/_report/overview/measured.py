"""The first screen for the measurements of one system, which no other system is there to be ranked against."""

from __future__ import annotations

import statistics
from collections.abc import Iterator, Sequence

from ..._records.kinds import MeasurementRecord
from ..._records.records import grouped, value_of
from ..._text import count_of, figure, listed
from ..advice import Summary
from ..measurements import is_emulated
from .parts import Overview, step

#: The figures of `runtimes` that most readers ask for, and their plain names.
_RUNTIME_FIGURES = {
    "start of 1": "Time to the first reply",
    "smallest memory": "Smallest memory",
    "UDP echo": "Time of a UDP echo",
}


def of_one_system(records: Sequence[MeasurementRecord], summary: Summary) -> Overview:
    ((label, totals),) = summary["measurements"].items()
    missing = list(totals["not_measured"])
    headline = f"{label}: {totals['measured']:,} of {count_of(totals['measured'] + len(missing), 'figure')} measured."
    happened = list(_runtimes_side_by_side(records))
    if missing:
        happened.append(f"Not measured: {listed(missing)}. The table of measurements says why.")
    if totals["noisy"]:
        happened.append(f"The samples of {count_of(totals['noisy'], 'figure')} varied too much to be precise.")
    runtimes = list(dict.fromkeys(it["algorithm"] for it in records if _is_of_a_runtime(it)))
    compare = "To compare this system with another, measure that one too. Then give both runs to the playbook report."
    return {
        "headline": headline,
        "tested": [f"The speed of {label}{f', with the runtimes {listed(runtimes)}' if runtimes else ''}."],
        "happened": happened,
        "next": [] if runtimes else [step(compare)],
    }


def _is_of_a_runtime(record: MeasurementRecord) -> bool:
    return record.get("engine") == "runtimes" and bool(record.get("algorithm"))


def _runtimes_side_by_side(records: Sequence[MeasurementRecord]) -> Iterator[str]:
    """An emulated runtime stands only beside other emulated ones."""
    measured = [record for record in records if _is_of_a_runtime(record) and record["value"]]
    for name, words in _RUNTIME_FIGURES.items():
        of_figure = (record for record in measured if record["metric"] == f"{record['algorithm']} {name}")
        for emulated, own in grouped(of_figure, is_emulated).items():
            by_runtime = grouped(own, lambda record: record["algorithm"])
            means = sorted((statistics.fmean(map(value_of, same)), runtime) for runtime, same in by_runtime.items())
            figures = [f"{runtime} {figure(mean)} {own[0]['unit']}" for mean, runtime in means]
            yield f"{words}{', under emulation' if emulated else ''}: {listed(figures)}."
