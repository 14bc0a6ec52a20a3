"""What every action plugin of the collection has in common."""

from __future__ import annotations

from typing import Any

from ansible.plugins.action import ActionBase

from ..module_utils._errors import EdgelabError


class ControllerAction(ActionBase):
    """An action that runs in the controller's Python and reports our errors as plain messages."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        try:
            return self.perform(task_vars or {})
        except EdgelabError as error:
            return {"failed": True, "msg": str(error)}

    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError
