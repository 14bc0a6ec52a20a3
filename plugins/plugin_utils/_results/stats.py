"""Statistics on rates."""

from __future__ import annotations

import math
from statistics import NormalDist

_Z = NormalDist().inv_cdf(0.975)


def wilson_interval(successes: int, trials: int) -> tuple[float, float]:
    """The 95% score interval, which stays honest for few trials and at 0% or 100%."""
    centre = successes + _Z**2 / 2
    spread = _Z * math.sqrt(successes * (trials - successes) / trials + _Z**2 / 4)
    return max(0.0, (centre - spread) / (trials + _Z**2)), min(1.0, (centre + spread) / (trials + _Z**2))
