"""Runs a lab device's control in a thread, so that its copies' trials can start once its update has ended.

Such a trial is cut and boots, and then waits. It is examined and recorded only if the control ends clean.
"""

from __future__ import annotations

import copy
from collections.abc import Iterator, Mapping
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any

from .control import run_control
from .experiment import Copy, Experiment
from .lab_site import order
from .plan import draw_cuts
from .state import ExperimentState
from .timeline import Timeline


class ControlFailedError(Exception):
    """Ends a trial without a record. The control's own error follows."""


class ControlBeside:
    def __init__(self, experiment: Experiment, site: Mapping[str, Any]) -> None:
        self._experiment, self._site = experiment, site
        self._after_update: Future[ExperimentState] = Future()
        self._at_end: Future[ExperimentState] = Future()

    def run(self) -> None:
        experiment = self._experiment
        try:
            run_control(experiment, on_updated=self._release_trials)
            experiment.tell_forecast()
            order(self._site, "control passed")
            self._at_end.set_result(experiment.state)
        finally:
            if not self._at_end.done():
                self._at_end.set_exception(ControlFailedError())

    def _release_trials(self, timeline: Timeline) -> None:
        design, state = self._experiment.design, copy.deepcopy(self._experiment.state)
        # The other faults, and a workload, need what the control has yet to measure or prove.
        if design.fault == "power" and not self._experiment.bench.workload:
            state.marks, state.cuts = timeline.marks, draw_cuts(timeline, design)
            state.boot_timeout += 2 * timeline.duration
            self._after_update.set_result(state)

    def trial_on(self, device: Copy) -> Experiment:
        """Waits until a trial can start on this copy. Returns the experiment for that trial."""
        signals = [self._at_end, *([self._after_update] if device.fits_beside_control else [])]
        wait(signals, return_when=FIRST_COMPLETED)
        if self._at_end.done():
            return self._experiment.on_copy(device, self._at_end.result())
        trial = self._experiment.on_copy(device, self._after_update.result())
        trial.pending_control = self._at_end
        return trial


@contextmanager
def control_beside(experiment: Experiment, site: Mapping[str, Any]) -> Iterator[ControlBeside]:
    control = ControlBeside(experiment, site)
    with ThreadPoolExecutor(1) as pool:
        running = pool.submit(control.run)
        try:
            yield control
        finally:
            running.result()
