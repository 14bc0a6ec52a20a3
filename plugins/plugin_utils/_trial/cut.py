"""Follows an update's output: to its end for the control, or to the planned moment of a cut."""

from __future__ import annotations

import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import IO, NamedTuple

from .._device.shell import UnreachableError
from .._device.ssh import OverdueError, Stream
from .._updaters.progress import Event, Progress
from .timeline import START, SUCCESS, Mark, Timeline

# A session to the plug may have gone stale, so it is used once, this long before the cut.
_WARM_SECONDS = 2.5


class NoCutError(Exception):
    """The update ended before the planned moment."""


class CutPosition(NamedTuple):
    fraction: float
    phase: str
    package: str | None


class RunningUpdate:
    """A running update, whose output goes to a log and whose events are kept with their times."""

    def __init__(
        self, stream: Stream, progress: Progress, log: IO[str], seconds: float, is_replacement: bool = False
    ) -> None:
        self._stream, self._progress, self._log, self._is_replacement = stream, progress, log, is_replacement
        self._started = time.monotonic()
        self._limit = self._started + seconds
        self._last_text = ""
        self.events: list[tuple[float, Event]] = []

    @property
    def has_succeeded(self) -> bool:
        return bool(self.events) and self.events[-1][1] == SUCCESS

    def advance(self, deadline: float) -> bool:
        """Returns at the next event, with True, or at the deadline. Raises NoCutError if the update failed."""
        if self.has_succeeded:
            time.sleep(max(0, deadline - time.monotonic()))
            return False
        while line := self._stream.next_line(min(deadline, self._limit)):
            self._last_text = line.text or self._last_text
            print(f"[{line.time - self._started:8.3f}] {line.text}", file=self._log)
            if event := self._progress.feed(line.text):
                self.events.append((line.time, event))
                return True
            if time.monotonic() >= deadline:
                return False
        if not self._stream.has_ended and time.monotonic() < self._limit:
            return False
        try:
            status = self._stream.status()
        except UnreachableError as error:
            raise NoCutError(str(error)) from None
        if status:
            raise NoCutError(f"The update failed: {self._progress.error or self._last_text}")
        self.events.append((time.monotonic(), SUCCESS))
        return True

    def finish(self) -> Timeline:
        while not self.has_succeeded:
            self.advance(math.inf)
        if len(self.events) == 1:
            self.events.insert(0, (self._started, START))
        start = self.events[0][0]
        return Timeline([Mark(moment - start, *event) for moment, event in self.events])

    def wait_for(self, timeline: Timeline, fraction: float, warm: Callable[[], object]) -> float:
        """Returns at the moment that matches the fraction, and says which moment that was.

        The moment is replayed as "so long after this event", so it follows a run that is slower than the control.
        """
        target = fraction * timeline.duration
        anchor = timeline.mark_before(target)
        due = warm_at = math.inf
        if anchor.key == START.key:
            self.events.append((self._started, START))
            due = self._started + target
            warm_at = due - _WARM_SECONDS
        is_warm = False
        while time.monotonic() < due:
            if not is_warm and time.monotonic() >= warm_at:
                is_warm = True
                # Too close to the cut, using the session would delay the very thing that it is to hasten.
                if due - time.monotonic() > 0.5:
                    warm()
            elif self.advance(due if is_warm else min(due, warm_at)):
                moment, event = self.events[-1]
                seconds = timeline.seconds_of(event.key)
                if event == SUCCESS and anchor.key != SUCCESS.key:
                    raise NoCutError("The update ended before the planned moment.")
                if seconds is None or due < math.inf:
                    continue
                warm_at = moment + target - seconds - _WARM_SECONDS
                # The second case is an anchor that never came: cut as soon as the update is seen to be past it.
                if event.key == anchor.key or seconds > target:
                    due = moment + max(0, target - seconds) * self._pace(timeline, event, moment)
        return due

    def _pace(self, timeline: Timeline, event: Event, moment: float) -> float:
        """A replacement's time up to an event, as a share of the control's, so that it does not miss its cut again.

        The first half of an update says too little about its pace, and `settle` is counted in real seconds.
        """
        in_control = timeline.seconds_of(event.key)
        if not self._is_replacement or event == SUCCESS or not in_control or in_control < timeline.duration / 2:
            return 1
        return min(1, (moment - self.events[0][0]) / in_control) or 1

    def cut_position(self, timeline: Timeline, cut_at: float) -> CutPosition:
        """Where the cut landed. Call it once the output that was on its way at the cut has been read."""
        before = [(moment, event) for moment, event in self.events if moment <= cut_at] or self.events[:1]
        known = [(moment, event) for moment, event in before if timeline.seconds_of(event.key) is not None]
        moment, event = known[-1]
        elapsed = (cut_at - moment) / self._pace(timeline, event, moment)
        return CutPosition(timeline.fraction_at(event.key, elapsed), before[-1][1].phase, before[-1][1].package)

    def drain(self, deadline: float) -> None:
        """Reads whatever output still comes, until the update ends or the deadline."""
        try:
            while not self.has_succeeded and time.monotonic() < deadline:
                self.advance(deadline)
        except (NoCutError, OverdueError):
            return

    @contextmanager
    def followed(self) -> Iterator[None]:
        """Goes on reading while a slow switch blocks, so that each event keeps its own time."""
        is_over = threading.Event()

        def follow() -> None:
            # The first pause keeps this thread off the CPU while a quick switch is sent its command.
            while not is_over.wait(0.01):
                self.drain(time.monotonic() + 0.1)

        reader = threading.Thread(target=follow)
        reader.start()
        try:
            yield
        finally:
            is_over.set()
            reader.join()
