"""The control's progress events in time, which calibrate every cut."""

from __future__ import annotations

import bisect
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from .._records.records import WRITING_PHASES
from .._updaters.progress import SETTLE_SECONDS, Event

#: The event that stands for the update's start, where the updater reports none of its own.
START = Event("started", "refresh", None)
#: The event that stands for the update's successful exit.
SUCCESS = Event("success", "settle", None)


class Mark(NamedTuple):
    seconds: float
    key: str
    phase: str
    package: str | None


class Timeline:
    """Marks in order, from the update's first event at 0 s to SUCCESS."""

    def __init__(self, marks: Sequence[Mark]) -> None:
        self.marks = list(marks)
        self.duration = self.marks[-1].seconds
        self._index = {mark.key: index for index, mark in enumerate(self.marks)}

    @property
    def install_start(self) -> float | None:
        """When the first package is touched, in seconds; None if the updater does not say."""
        return next((mark.seconds for mark in self.marks if mark.phase in WRITING_PHASES), None)

    def seconds_of(self, key: str) -> float | None:
        return self.marks[self._index[key]].seconds if key in self._index else None

    def mark_before(self, seconds: float) -> Mark:
        return self.marks[max(0, bisect.bisect_right(self.marks, seconds, key=lambda mark: mark.seconds) - 1)]

    def span(self, phase: str) -> tuple[float, float] | None:
        """A phase's start and end, in seconds; None if this update does not have it."""
        if phase == SUCCESS.phase:
            return self.duration, self.duration + SETTLE_SECONDS
        spans = [(one.seconds, two.seconds) for one, two in pairwise(self.marks) if one.phase == phase]
        return (spans[0][0], spans[-1][1]) if spans and spans[0][0] < spans[-1][1] else None

    def fraction_at(self, key: str, elapsed: float) -> float:
        """Where a run stood, so long after an event. However slow it was, it had not reached the next one."""
        index = self._index[key]
        seconds = self.marks[index].seconds + elapsed
        if index + 1 < len(self.marks):
            seconds = min(seconds, self.marks[index + 1].seconds)
        return seconds / self.duration
