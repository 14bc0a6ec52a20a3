"""Waits until a device may be changed, and says what it runs."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._provision import readiness
from ..plugin_utils._provision.device import ManagedDevice
from ..plugin_utils._role_action import RoleAction

_TRAITS = {
    "has_systemd": "command -v systemctl",
    "runs_systemd": "test -e /run/systemd/system",
    "has_python": "python3 -c ''",
    "has_dnf5": 'readlink -f "$(command -v dnf)" | grep -q dnf5',
}


class ActionModule(RoleAction):
    def act(self, device: ManagedDevice, task_vars: dict[str, Any]) -> dict[str, Any]:
        readiness.require_no_obstacle(device)
        distro, identity = self.distro(task_vars)
        return {
            "distro": distro["name"],
            "family": distro["family"],
            "title": distro["title"],
            "updater": distro["updater"],
            "kernel": identity.kernel,
            "login": self.login_name(),
            **device.which_succeed(_TRAITS),
        }
