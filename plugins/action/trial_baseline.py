"""Brings a device to the state that its trials start from, and has the lab copy that."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._job_actions.lab import begin_offline, order_copies
from ..plugin_utils._job_actions.trial import ExperimentAction
from ..plugin_utils._trial import control, resume
from ..plugin_utils._trial.experiment import Experiment


class ActionModule(ExperimentAction):
    def work(self, experiment: Experiment, task_vars: dict[str, Any]) -> dict[str, Any]:
        left = resume.steps_left(experiment)
        if left["control"]:
            control.run_baseline(experiment)
        else:
            resume.regain_baseline(experiment)
        self.drop_connection()
        lab, copies = self._task.args.get("lab"), []
        if lab:
            begin_offline(lab, experiment)
        if lab and self._task.args["on_copies"]:
            experiment.show("taking the snapshot that each trial starts from")
            copies = order_copies(lab, len(left["trials"]), task_vars)
        return {"changed": True, "copies": copies}
