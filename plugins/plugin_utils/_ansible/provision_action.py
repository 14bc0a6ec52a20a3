"""The base class of the actions that the public roles call."""

from __future__ import annotations

import functools
import re
from typing import Any

from ansible.errors import AnsibleError

from ...module_utils._errors import InputError
from .._provision.device import ManagedDevice
from .action import Action, TaskResult


class ProvisionAction(Action):
    """Adds to each step's result the changes that the step made to `device`, or would make in check mode."""

    @functools.cached_property
    def device(self) -> ManagedDevice:
        return managed_device(self)

    def perform(self, arguments: dict[str, Any]) -> TaskResult:
        try:
            result = super().perform(arguments)
        except AnsibleError as error:
            if refusal := re.search(r"(Missing|Incorrect) \w+ password", str(error)):
                raise InputError(f"{refusal[0]}. Set ansible_become_password, or run with --ask-become-pass.") from None
            raise
        changes = {"changed": bool(self.device.changes), "changes": self.device.changes, "diff": self.device.diffs}
        # The variable ansible_check_mode knows only --check, and not the keyword.
        return {**changes, "is_check": self.check_mode, **result}


def managed_device(action: Action) -> ManagedDevice:
    return ManagedDevice(
        shell=action.connection.shell_while_connected,
        disconnect=action.connection.reconnect,
        tell=action.tell,
        check_mode=action.check_mode,
        wants_diffs=action.diff_mode,
        is_controller=action.connection.is_controller,
    )
