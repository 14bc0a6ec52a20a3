"""Examines a recording's states, on several cores at once."""

from __future__ import annotations

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

from .._trial.sharing import share
from .disk import Disk
from .examiner import Examiner, ScanResult
from .recording import Recording
from .states import State, sample_states

_PROGRESS_SECONDS = 15
#: A worker takes this many states at a time. Neighbours differ little, and often not at all.
_BATCH_SIZE = 40


class Scan:
    def __init__(
        self, recording: Recording, script: Callable[..., str], folder: Path, show: Callable[[str], None]
    ) -> None:
        self._recording, self._script, self._folder, self._show = recording, script, folder, show
        self.results: dict[State, ScanResult] = {}
        self.examinations = 0
        self.skipped_probes: set[str] = set()

    def run(self, states: Sequence[State], workers: int, seconds: float) -> None:
        """Examines the states.

        With a time limit, passes go from coarse to fine, so that coverage is even at any stop.
        """
        sizes = [len(states) // part for part in (16, 4) if seconds < math.inf and len(states) >= part]
        order = list(
            dict.fromkeys(state for size in (*sizes, None) for state in _in_disk_order(sample_states(states, size)))
        )
        examiners: dict[Path, Examiner] = {}
        started = reported = time.monotonic()

        def examine(first: int, scratch: Path) -> None:
            nonlocal reported
            for index, state in enumerate(order[first : first + _BATCH_SIZE], first):
                if self.results and time.monotonic() > started + seconds:
                    return
                if scratch not in examiners:
                    examiners[scratch] = self._examiner(scratch)
                if index == first > 0:
                    # A result names a file that has changed since the state before.
                    examiners[scratch].examine(order[first - 1])
                self.results[state] = examiners[scratch].examine(state)
                if time.monotonic() > reported + _PROGRESS_SECONDS:
                    reported = time.monotonic()
                    self._show(progress(len(self.results), len(states), reported - started, seconds))

        with tempfile.TemporaryDirectory(dir=self._folder) as folder:
            share(range(0, len(order), _BATCH_SIZE), [Path(folder, str(number)) for number in range(workers)], examine)
        for examiner in examiners.values():
            self.examinations += examiner.examinations
            self.skipped_probes.update(examiner.skipped_probes)

    def _examiner(self, scratch: Path) -> Examiner:
        scratch.mkdir()
        recording = self._recording
        disk = Disk(recording.start, recording.log_file, recording.log, recording.mounts, scratch)
        return Examiner(disk, self._script, recording.states[0], recording.states[-1], scratch)


def progress(done: int, total: int, spent: float, allowed: float) -> str:
    needed = spent * total / done
    minutes = math.ceil((min(needed, allowed) - spent) / 60)
    limit = ", until the examination's half of sweep_minutes ends" if needed > allowed else ""
    return f"examined {done} of {total} states (about {minutes} min left{limit})"


def _in_disk_order(states: Sequence[State]) -> list[State]:
    """Orders the states for examination.

    A torn state starts from the flush before it, so this order never has to go back.
    """
    return sorted(states, key=lambda state: (state.whole, state.entries))
