"""Reads the failure that a `rescue` section has caught."""

from __future__ import annotations

from typing import NamedTuple

from .action import Action, TaskResult

#: With these actions a role refuses its variables, or a device that they do not fit.
_REFUSING_ACTIONS = ("fail", "assert", "validate_argument_spec")
#: A variable of the `fail` tasks in our roles that report a failed installation instead.
_RIG_MARK = "__testbed_is_rig_fault"


class TaskFailure(NamedTuple):
    #: rig, device or input.
    fault: str
    reason: str


def read_failure(action: Action, result: TaskResult, default_reason: str) -> TaskFailure:
    """Takes `ansible_failed_result`. Of a loop, the first item that failed counts."""
    result = next((item for item in result.get("results", ()) if isinstance(item, dict) and item.get("failed")), result)
    task = action.task_vars.get("ansible_failed_task", {})
    is_refusing_task = task.get("action", "").rpartition(".")[2] in _REFUSING_ACTIONS
    fault = "rig"
    if result.get("is_damage"):
        fault = "device"
    elif result.get("is_refusal") or (is_refusing_task and _RIG_MARK not in task.get("vars", ())):
        fault = "input"
    return TaskFailure(fault, str(result.get("msg") or default_reason))
