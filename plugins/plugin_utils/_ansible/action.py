"""The base class of the collection's action plugins."""

from __future__ import annotations

import functools
import inspect
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar

from ansible import constants
from ansible.plugins.action import ActionBase

from ...module_utils._errors import EdgelabError, InputError
from .._heartbeat import Heartbeat, note_output
from .._records.store import RunFolder
from .._settings.bench import Bench, read_bench
from .._text import printable
from .._variables import misspellings, names_of
from .connection import DeviceConnection

#: A task's result, or what an earlier task has registered.
TaskResult = dict[str, Any]
# These serve trials alone, so a wrong value or a locked vault in one must not stop another job.
_ONLY_FOR_TRIALS = (
    *("testbed_power", "testbed_console", "testbed_prepare", "testbed_restore"),
    *("testbed_allow_power_cut", "testbed_honest_disk", "testbed_workload"),
)


class Action(ActionBase):
    """Runs the function in STEPS that the task's argument `step` names.

    The function gets this action, and then the task's other arguments by name. An EdgelabError fails the task with
    its message, and with no traceback.
    """

    STEPS: ClassVar[tuple[Callable[..., TaskResult | None], ...]] = ()

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> TaskResult:
        super().run(tmp, task_vars)
        self.task_vars = task_vars or {}
        self.host = str(self.task_vars.get("inventory_hostname"))
        self.check_mode, self.diff_mode = bool(self._task.check_mode), bool(self._task.diff)
        speaker = "" if self._task.run_once else f"{self.host}: "
        self._heartbeat = Heartbeat(self._task.name, lambda news: self._print(printable(speaker + news)))
        try:
            with self._heartbeat:
                return self.perform(dict(self._task.args))
        except EdgelabError as error:
            return failed_result(error)

    def perform(self, arguments: dict[str, Any]) -> TaskResult:
        steps = {step.__name__: step for step in self.STEPS}
        name = arguments.pop("step", None)
        if name not in steps:
            raise InputError(f"{self._task.action} has no step {name!r}. Its steps are: {', '.join(steps)}.")
        try:
            inspect.signature(steps[name]).bind(self, **arguments)
        except TypeError as error:
            raise InputError(f"The step {name} of {self._task.action} cannot run: {error}.") from None
        return steps[name](self, **arguments) or {}

    @functools.cached_property
    def connection(self) -> DeviceConnection:
        return DeviceConnection(self._connection, self._low_level_execute_command)

    def variables(self, *names: str) -> dict[str, object]:
        """Those of the variables that are set: templated, decrypted, and as plain Python values."""
        return {name: _plain(self._templar.template(self.task_vars[name])) for name in names if name in self.task_vars}

    def job_variables(self, job: str) -> dict[str, object]:
        """The variables of the bench, and those whose prefix is the job's name."""
        return self.variables(*names_of("testbed", job))

    def production_bench(self) -> Bench:
        """The bench of a device that gets no trials."""
        names = (name for name in names_of("testbed") if name not in _ONLY_FOR_TRIALS)
        return read_bench(self.host, self.variables(*names))

    def provisioning_bench(self) -> Bench:
        """The bench as the public roles need it: only what says which system this is."""
        return read_bench(self.host, self.variables("testbed_distro", "testbed_lab", "testbed_updater"))

    def refuse_misspellings(self, *jobs: str) -> None:
        """Refuses a near miss of these jobs' variables. A near miss of another job's variable gets a warning."""
        for name, meant in misspellings(self.task_vars).items():
            question = f"{name} has no effect. Did you mean {meant}?"
            if meant in names_of("testbed", *jobs):
                raise InputError(f"{question} If it is your own, give it another name.")
            self.warn(question)

    @property
    def role_files(self) -> Path:
        """The folder files/ of the role that has this task."""
        return Path(self.task_vars["role_path"], "files")

    def warn(self, text: str) -> None:
        self._display.warning(text)

    def tell(self, news: str) -> None:
        """Prints a line of this host's progress. The heartbeat repeats it until the next one."""
        self._heartbeat.start_step(news)
        self._print(printable(f"{self.host}: {news}"))

    def show(self, text: str) -> None:
        """Prints text about the whole run."""
        self._heartbeat.start_step(self._task.name)
        self._print(text)

    def _print(self, text: str) -> None:
        # A callback would hear of it only at the task's end. Machine-readable output must not get it at all.
        note_output()
        self._display.display(text, stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)


def folder_of(run: TaskResult) -> RunFolder:
    """The results folder, from what the step `open_run` has returned."""
    return RunFolder(Path(run["testbed_run_folder"]))


def failed_result(error: EdgelabError) -> TaskResult:
    return {"failed": True, "msg": str(error), "is_refusal": isinstance(error, InputError)}


def records_fact(records: object) -> TaskResult:
    return {"ansible_facts": {"testbed_records": records}}


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else f"{value}"
