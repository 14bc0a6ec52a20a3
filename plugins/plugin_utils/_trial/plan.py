"""Draws the cut points."""

from __future__ import annotations

import random

from ...module_utils._errors import InputError
from .._records.kinds import WindowFields
from .._settings.design import Design
from .._updaters.progress import PHASES, SETTLE_SECONDS
from .timeline import Timeline


def draw_cuts(timeline: Timeline, design: Design) -> list[float]:
    """One fraction of the control's duration for each trial; above 1 in the phase settle.

    The draws depend on the seed alone, so that two devices or runs with one seed are cut at matching points.
    """
    spans = _spans(timeline, design)
    # random() is the one method whose sequence Python keeps the same across versions.
    draw = random.Random(design.seed).random
    cuts: list[float] = []
    for index, (start, end) in enumerate(spans):
        parts = len(range(index, design.trials, len(spans)))
        cuts += [start + (end - start) * (part + draw()) / parts for part in range(parts)]
    last = 1 + SETTLE_SECONDS / timeline.duration
    return [min(cut, last) for cut in sorted(cuts, key=lambda _: draw())]


def window_fields(design: Design, timeline: Timeline | None = None) -> WindowFields:
    """The window as records give it. A plan has no timeline yet, so it cannot know that the updater has no phases."""
    if not design.window:
        return {"window": None}
    is_whole = timeline is not None and timeline.install_start is None
    return {"window": design.window, "window_from": "start" if is_whole else design.window_from}


def _spans(timeline: Timeline, design: Design) -> list[tuple[float, float]]:
    """The parts of the update that share the cuts, as fractions of its whole duration."""
    if not design.window:
        return [_phase_span(timeline, phase) for phase in design.phases]
    origin = (timeline.install_start or 0) / timeline.duration if design.window_from == "install" else 0
    start, end = (origin + (1 - origin) * fraction for fraction in design.window)
    return [(start, end)]


def _phase_span(timeline: Timeline, phase: str) -> tuple[float, float]:
    span = timeline.span(phase)
    if span is None:
        present = ", ".join(name for name in PHASES if timeline.span(name))
        raise InputError(f"This update has no phase {phase}. Set resilience_phase to one or more of: {present}.")
    return span[0] / timeline.duration, span[1] / timeline.duration
