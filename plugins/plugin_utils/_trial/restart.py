"""Lets a device start again in a named run in which it has stored no result."""

from __future__ import annotations

import shutil
from dataclasses import replace

from ...module_utils._errors import InputError
from .experiment import Experiment
from .restore import restore
from .state import ExperimentState

#: The kinds of record that an experiment writes before its first trial, and those that hold its results.
BEFORE_RESULTS = ("plan", "control", "stop")
RESULTS = ("trial", "sweep", "state")


def discard_failed_start(experiment: Experiment) -> None:
    """Has the next record replace those of an earlier start. Refuses a device whose trials have begun."""
    begun = list(experiment.logs.glob("trial-*/intent.json"))
    has_results = any(record["kind"] in RESULTS for record in experiment.records)
    # A real device may still be as an unrecorded cut has left it, which only resuming examines.
    if experiment.first_plan() and (experiment.trials() or (begun and not experiment.bench.is_lab)):
        raise InputError(
            f"The run {experiment.folder.name} already has this host's trials. Give testbed_run a new name, or "
            "finish that run with resilience_resume: true."
        )
    # A sweep's results need its control.
    failed = (it for it in experiment.records if not (has_results and it.get("for_sweep")))
    experiment.writer.discard([record for record in failed if record["kind"] in BEFORE_RESULTS])
    for intent in begun:
        intent.unlink()
    if experiment.state.updater:
        # The rest of the state is needed to restore the device.
        experiment.state.common, experiment.state.cuts = {}, []
        experiment.save()


def undo_failed_start(experiment: Experiment) -> None:
    """Restores a device on which an earlier start's control has spent the update, and forgets that start."""
    if experiment.state.digest and not experiment.state.is_finished:
        with experiment.recovery(experiment.logs) as recovery:
            # A device that was flashed since, or a new lab guest, has no frozen update.
            if recovery.device.has_frozen():
                experiment.show("an earlier start stopped before its trials; restoring the starting state")
                # The update may have broken off, so the restore needs the care that a resumed run takes.
                design, experiment.design = experiment.design, replace(experiment.design, resumes=True)
                restore(experiment, recovery)
                experiment.design = design
    if experiment.state.updater:
        experiment.state = ExperimentState()
        experiment.save()


def restart_sweep(experiment: Experiment) -> None:
    """A sweep's guest is new in each run, so only the controller has something to forget."""
    discard_failed_start(experiment)
    experiment.state = ExperimentState()
    shutil.rmtree(experiment.logs / "sweep", ignore_errors=True)
