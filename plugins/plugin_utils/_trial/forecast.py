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


def time_left(each: float, later_trials: int, started: float) -> str:
    later, this = each * later_trials, each - (time.time() - started)
    if this > 10:
        return f"about {_rounded_duration(later + this)} left"
    return f"about {_rounded_duration(later)} left after this trial" if later else "no trial follows"


def _rounded_duration(seconds: float) -> str:
    if seconds < 55:
        return f"{max(10, round(seconds, -1)):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
