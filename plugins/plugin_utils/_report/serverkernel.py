"""How the serverkernel compares with Linux on the same machine, beside the ratios of Larrea and Barbalace."""

from __future__ import annotations

import statistics
from collections.abc import Iterable, Iterator, Sequence

from .._records.kinds import MeasurementRecord
from .._records.metrics import LINUX_VM, SERVERKERNEL
from .._records.records import grouped, value_of

HEADER = ("Experiment", "Mean over all counts", "At the largest count", "In the paper")
_PAPER_RATIOS = {"MD5 CPU time": 1.5, "MD5 outside time": 2.5, "UDP echo time": 8.5}


def caption(measured: Iterable[MeasurementRecord]) -> str:
    is_emulated = any(it["category"] == SERVERKERNEL and it.get("conditions", {}).get("emulated") for it in measured)
    return f"The Linux VM's time, divided by the serverkernel's{', both emulated' if is_emulated else ''}"


def ratio_rows(measured: Iterable[MeasurementRecord]) -> Iterator[Sequence[str]]:
    """Takes one system's measurements. The mean is geometric, over the counts that both sides have."""
    ours = (record for record in measured if record["category"] == SERVERKERNEL and record["value"])
    times = {name: statistics.fmean(map(value_of, own)) for name, own in grouped(ours, lambda r: r["metric"]).items()}
    for experiment, in_paper in _PAPER_RATIOS.items():
        prefix = f"{SERVERKERNEL} {experiment} for "
        counts = sorted((name.removeprefix(prefix) for name in times if name.startswith(prefix)), key=len)
        ratios = [
            linux / times[prefix + count]
            for count in counts
            if (linux := times.get(f"{LINUX_VM} {experiment} for {count}"))
        ]
        if ratios:
            yield experiment, f"{statistics.geometric_mean(ratios):.2f}", f"{ratios[-1]:.2f}", str(in_paper)
