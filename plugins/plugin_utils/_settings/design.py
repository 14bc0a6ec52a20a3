"""The design of a power-cut experiment: the variables that start with resilience_."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from ...module_utils._errors import InputError
from .._updaters.progress import PHASES
from .._values import fraction, refuse, seconds, whole
from .._variables import read_variable
from .bench import Bench

_POWER_FAULTS = ("power", "power_twice")
_DEFAULT_WINDOW = (0.3, 0.6)


@dataclass(frozen=True)
class Design:
    """It has a window or phases, never both."""

    trials: int
    window: tuple[float, float] | None
    #: Where the window's fractions count from: start, or install for the first package that is touched.
    window_from: str
    phases: tuple[str, ...]
    seed: int
    boot_attempts: int
    boot_timeout: float | None
    min_clean_rate: float | None
    #: Whether the trials end once min_clean_rate is out of reach.
    stops_early: bool
    resumes: bool
    fault: str
    #: update or workload.
    during: str

    @property
    def needs_plug(self) -> bool:
        return self.fault in _POWER_FAULTS

    @property
    def replacements(self) -> int:
        """How many trials may be run again after a missed cut or a fault of the rig."""
        return max(2, self.trials // 4)


def read_design(variables: Mapping[str, object], random_seed: int) -> Design:
    chosen = read_variable(variables, "resilience_phase")
    phases = tuple(phase for phase in PHASES if phase in chosen)
    chosen_window = read_variable(variables, "resilience_window", _window)
    window = chosen_window or _DEFAULT_WINDOW
    if phases and chosen_window:
        raise InputError("resilience_window and resilience_phase both say where to cut. Set only one of them.")
    trials = read_variable(variables, "resilience_trials", whole(1))
    if trials < len(phases):
        refuse("resilience_trials", trials, f"{len(phases)} or more, so that each phase in resilience_phase is cut")
    fault, during = read_variable(variables, "resilience_fault"), read_variable(variables, "resilience_during")
    is_after_end = "settle" in phases or window[1] > 1
    if fault not in _POWER_FAULTS and (during == "workload" or is_after_end):
        raise InputError(f"The fault {fault} interrupts a running update. Choose a moment in one, or another fault.")
    if during == "workload" and not variables.get("testbed_workload"):
        raise InputError("resilience_during is workload, and there is none. Set testbed_workload, such as to card.")
    if during == "workload" and (phases or is_after_end):
        raise InputError("A workload has no phases, and no end. Set resilience_window within [0, 1], or leave it out.")
    seed = read_variable(variables, "resilience_seed")
    return Design(
        fault=fault,
        during=during,
        trials=trials,
        window=None if phases else window,
        window_from="start" if chosen_window or phases or during == "workload" else "install",
        phases=phases,
        seed=random_seed if seed is None else seed,
        boot_attempts=read_variable(variables, "resilience_boot_attempts", whole(1)),
        boot_timeout=read_variable(variables, "resilience_boot_timeout", seconds),
        min_clean_rate=read_variable(variables, "resilience_min_clean_rate", fraction),
        stops_early=read_variable(variables, "resilience_stop_early"),
        resumes=read_variable(variables, "resilience_resume"),
    )


def require_consent_and_plug(bench: Bench, design: Design) -> None:
    if not bench.allows_power_cut:
        risk = "Cutting power in mid-update" if design.needs_plug else f"The fault {design.fault}"
        raise InputError(
            f"{risk} can destroy a device's system and data, and this host has not consented. "
            "If you can flash it again, set testbed_allow_power_cut: true for it."
        )
    if design.needs_plug and not bench.is_lab:
        bench.require_plug()


def _window(name: str, ends: Sequence[float]) -> tuple[float, float]:
    if len(ends) != 2:
        refuse(name, list(ends), "two fractions of the update's duration, such as [0.3, 0.6]")
    # One point may lie after the update's end, so that a cut in the phase settle can be repeated.
    # From 10 on, it is a percentage.
    if ends[0] == ends[1] and 1 < ends[0] < 10:
        return ends[0], ends[0]
    start, end = (fraction(f"An end of {name}", item) for item in ends)
    if start > end:
        refuse(name, list(ends), f"[{end}, {start}]: the start comes first")
    return start, end
