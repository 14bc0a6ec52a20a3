"""Says how long the trials will take, from this run's own."""

from __future__ import annotations

import statistics
import time
from collections.abc import Sequence

from .._records.kinds import TrialRecord
from .._records.records import is_counted


def mean_seconds(trials: Sequence[TrialRecord]) -> float | None:
    """The mean time of the trials that were counted and watched, each with its restore."""
    whole = [record for record in trials if is_counted(record) and not record.get("resumed")]
    times = [(record.get("seconds") or 0) + record.get("steps", {}).get("restore", 0) for record in whole]
    return statistics.fmean(times) if times else None


def whole_run(seconds: float, trials: int, copies: int, needs_flashing: bool) -> str:
    words = f"{'its trial' if trials == 1 else f'its {trials} trials'} should take about {_rounded_duration(seconds)}"
    if copies > 1:
        words += f", on {copies} copies at once"
    return f"{words}, and the time for flashing" if needs_flashing else words


def time_left(each: float, later_trials: int, started: Sequence[float]) -> str:
    """`started` has the start of the newest trial on each copy of the device."""
    ends = [max(0, start + each - time.time()) for start in started]
    is_overdue = max(ends) <= 10
    for _ in range(later_trials):
        ends[ends.index(min(ends))] += each
    if not is_overdue:
        return f"about {_rounded_duration(max(ends))} left"
    return f"about {_rounded_duration(max(ends))} left after this trial" if later_trials else "no trial follows"


def _rounded_duration(seconds: float) -> str:
    if seconds < 175:
        return f"{max(10, round(seconds, -1)):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
