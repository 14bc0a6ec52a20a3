"""Runs a script that changes a device. Unlike ansible.builtin.raw, it reports that in check mode."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ..plugin_utils._provision.device import ManagedDevice
from ..plugin_utils._role_action import RoleAction


class ActionModule(RoleAction):
    def act(self, device: ManagedDevice, task_vars: dict[str, Any]) -> dict[str, Any]:
        arguments = self._task.args
        files = [Path(self._find_needle("files", name)) for name in arguments.get("files", [])]
        parts = [file.read_text(encoding="utf-8") for file in files]
        lines = [] if device.check_mode else device.run("\n".join([*parts, arguments.get("script", "")]), "finish")
        diff = [{"prepared": f"changes {path}"} for path in arguments.get("touches", [])]
        return {"changed": True, "diff": diff, "lines": lines}
