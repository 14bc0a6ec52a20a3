# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: progress
type: stdout
short_description: Show each device's step, the time left and the closing table, and little else
description:
  - Leaves out banners, skipped and unchanged tasks and, where a run ends with its own table, the recap.
  - Shows every warning.
  - A change or a failure takes one line, which starts with the host's name.
  - After half a minute of silence, it names the task that is running.
  - With C(-v) or C(--diff), it shows all that the default callback does.
requirements:
  - Set C(stdout_callback) to it.
extends_documentation_fragment:
  - ansible.builtin.default_callback
  - ansible.builtin.result_format_callback
author: The edgelab.testbed contributors (!UNKNOWN)
"""

import io
import sys
import time
from typing import Any

from ansible import constants, context
from ansible.plugins.callback import default

from ..plugin_utils._heartbeat import break_silences, note_output, still_running
from ..plugin_utils._text import printable

_ABOUT_THE_RUN = "edgelab.testbed._run"
_PRINT_THEIR_OWN_PROGRESS = tuple(f"edgelab.testbed.{name}" for name in ("_trial", "_recover", "_update", "_lab"))


class CallbackModule(default.CallbackModule):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "stdout"
    CALLBACK_NAME = "edgelab.testbed.progress"

    def __init__(self) -> None:
        super().__init__()
        self._needs_recap = True
        # In a pipe, as under CI, a long task's lines would otherwise all appear at its end.
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(line_buffering=True)
        if self._display.verbosity or context.CLIARGS.get("diff"):
            return
        for hook in dir(default.CallbackModule):
            if hook.startswith("v2_") and hook in vars(default.CallbackModule):
                setattr(self, hook, getattr(self, hook.replace("v2", "_brief"), _silent))
        self._last_start: tuple[str, str, float] | None = None
        break_silences(self._name_last_start)

    def _brief_runner_on_start(self, host: Any, task: Any) -> None:
        self._last_start = host.name, task.name or task.action, time.monotonic()

    def _name_last_start(self) -> None:
        if self._last_start:
            host, task, started = self._last_start
            self._display.display(printable(f"{host}: {still_running(task, started)}"))

    def _brief_runner_on_ok(self, result: Any) -> None:
        self._handle_warnings(result.result)
        self._needs_recap &= not result.result.get("has_own_recap")
        action = result.task.resolved_action
        if action == "ansible.builtin.debug":
            for item in result.result.get("results") or [result.result]:
                self._clean_results(item, result.task.action)
                self._line(result, item.get("msg") or self._dump_results(item, indent=None))
        # An action that lists its changes has announced them.
        elif result.is_changed() and action not in _PRINT_THEIR_OWN_PROGRESS and not result.result.get("changes"):
            name = result.task.name or result.task.action
            self._line(result, f"would {_lowered(name)}" if result.task.check_mode else name, constants.COLOR_CHANGED)

    def _brief_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._handle_warnings(result.result)
        if ignore_errors:
            return
        returned = result.result
        self._needs_recap &= not returned.get("has_own_recap")
        failures = [item for item in returned.get("results") or [] if isinstance(item, dict) and item.get("failed")]
        for failure in failures or [returned]:
            said = " ".join(str(failure[key]) for key in ("msg", "stderr", "censored") if failure.get(key))
            if not said and "cmd" in failure:
                said = f"{failure['cmd']} ended with status {failure.get('rc')}."
            if result.task.resolved_action == _ABOUT_THE_RUN:
                self._display.display(printable(said), color=constants.COLOR_ERROR)
            # The name of such a task says what went wrong, and not what was tried.
            elif result.task.resolved_action in ("ansible.builtin.fail", "ansible.builtin.assert"):
                self._line(result, f"failed. {said}", constants.COLOR_ERROR)
            else:
                attempt = _lowered(result.task.name or result.task.action)
                self._line(result, f"failed to {attempt}. {said}", constants.COLOR_ERROR)

    def _brief_runner_on_unreachable(self, result: Any) -> None:
        self._handle_warnings(result.result)
        self._line(result, f"unreachable. {result.result.get('msg', '')}", constants.COLOR_UNREACHABLE)

    def _brief_playbook_on_stats(self, stats: Any) -> None:
        if self._needs_recap:
            super().v2_playbook_on_stats(stats)

    def _line(self, result: Any, text: object, color: str | None = None) -> None:
        note_output()
        self._display.display(printable(f"{result.host.name}: {text}"), color=color)


def _silent(*arguments: object, **keywords: object) -> None:
    return None


def _lowered(name: str) -> str:
    return name[:1].lower() + name[1:]
