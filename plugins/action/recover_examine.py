"""Examines a device after a real outage."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._job_actions.recover import RecoverAction
from ..plugin_utils._recover.repair import Repairer


class ActionModule(RecoverAction):
    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        bench, options = self.read_settings(task_vars)
        return self.attend(bench, options, "recover-examine.log", Repairer.examine)
