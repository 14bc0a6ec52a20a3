"""Shares work among the copies of a device."""

from __future__ import annotations

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from . import gate
from .control_beside import ControlBeside
from .experiment import Copy, Experiment
from .trial import restore_before_trial, run_trial

Job = TypeVar("Job")
Worker = TypeVar("Worker")


def share(jobs: Sequence[Job], workers: Sequence[Worker], work: Callable[[Job, Worker], None]) -> None:
    """Gives each job, in order, to the first worker that is free. An error stops those not yet begun."""
    waiting, is_over = deque(jobs), threading.Event()

    def serve(worker: Worker) -> None:
        while not is_over.is_set():
            try:
                job = waiting.popleft()
            except IndexError:
                return
            try:
                work(job, worker)
            except BaseException:
                is_over.set()
                raise

    with ThreadPoolExecutor(len(workers)) as pool:
        try:
            list(pool.map(serve, workers))
        finally:
            is_over.set()


def run_trials(
    experiment: Experiment,
    numbers: Sequence[int],
    copies: Sequence[Copy],
    on_record: Callable[[], None],
    control: ControlBeside | None = None,
) -> None:
    """Runs each trial, and its replacements, on one of the copies."""
    recording = threading.Lock()

    def run(number: int, device: Copy) -> None:
        is_due = True
        while is_due:
            occasion = control.trial_on(device) if control else experiment.on_copy(device)
            if gate.stop_if_out_of_reach(experiment):
                return
            occasion.number = number
            is_due = restore_before_trial(occasion) or run_trial(occasion)
            with recording:
                on_record()

    share(numbers, copies, run)
