"""Runs a lab device's trials on its copies."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._job_actions.lab import read_copies
from ..plugin_utils._job_actions.trial import ExperimentAction
from ..plugin_utils._report.closing import write_interim_summary
from ..plugin_utils._trial import resume, sharing
from ..plugin_utils._trial.experiment import Experiment


class ActionModule(ExperimentAction):
    def work(self, experiment: Experiment, task_vars: dict[str, Any]) -> dict[str, Any]:
        copies = read_copies(self._task.args["copies"])
        experiment.copies = len(copies)
        numbers = resume.steps_left(experiment)["trials"]
        sharing.run_trials(experiment, numbers, copies, lambda: write_interim_summary(experiment.folder))
        return {"changed": True}
