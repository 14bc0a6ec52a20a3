"""Runs the control, which calibrates the cuts."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._job_actions.trial import ExperimentAction
from ..plugin_utils._trial import control
from ..plugin_utils._trial.experiment import Experiment


class ActionModule(ExperimentAction):
    def work(self, experiment: Experiment, task_vars: dict[str, Any]) -> dict[str, Any]:
        control.run_control(experiment)
        experiment.copies = int(self._task.args["copies"])
        experiment.tell_forecast()
        self.drop_connection()
        return {"changed": True}
