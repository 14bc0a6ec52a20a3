"""What every action plugin of the collection has in common."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ansible import constants
from ansible.plugins.action import ActionBase

from ..module_utils._errors import EdgelabError, InputError
from . import _settings
from ._heartbeat import Heartbeat, note_output
from ._text import printable


class ControllerAction(ActionBase):
    """An action that runs in the controller's Python and reports our errors as plain messages."""

    _requires_connection = False

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        super().run(tmp, task_vars)
        task_vars = task_vars or {}
        speaker = self._task.name if self._task.run_once else task_vars.get("inventory_hostname")
        self._heartbeat = Heartbeat(lambda news: self._print(printable(f"{speaker}: {news}")))
        try:
            with self._heartbeat:
                return self.perform(task_vars)
        except EdgelabError as error:
            return {"failed": True, "msg": str(error)}

    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        raise NotImplementedError

    def variables(self, task_vars: Mapping[str, Any], *names: str) -> dict[str, object]:
        """Those of the variables that are set, templated, decrypted and as plain Python values."""
        return {name: _plain(self._templar.template(task_vars[name])) for name in names if name in task_vars}

    def role_variables(self, task_vars: Mapping[str, Any], role: str) -> dict[str, object]:
        """The variables that have a public role's prefix."""
        return self.variables(task_vars, *(name for name in _settings.NAMES if name.startswith(f"{role}_")))

    def role_bench(self, task_vars: Mapping[str, Any]) -> _settings.Bench:
        """The bench, less what serves trials alone and so must not stand in a public role's way."""
        variables = self.variables(task_vars, "testbed_distro", "testbed_lab", "testbed_updater")
        return _settings.read_bench(task_vars["inventory_hostname"], variables)

    def refuse_misspellings(self, task_vars: Mapping[str, Any], *jobs: str) -> None:
        """Refuses a near miss of these jobs' variables.

        A near miss of another job's variable does no harm here, and only gets a warning.
        """
        own = _settings.names_of(*jobs)
        for name, meant in _settings.misspellings(task_vars).items():
            if meant in own:
                raise InputError(
                    f"{name} has no effect. Did you mean {meant}? If it is your own, give it another name."
                )
            self._display.warning(f"{name} has no effect. Did you mean {meant}?")

    def show(self, text: str) -> None:
        """Reaches the user at once, whichever callbacks are enabled, and keeps out of machine-readable output."""
        self._heartbeat.note_new_step()
        self._print(text)

    def _print(self, text: str) -> None:
        note_output()
        self._display.display(text, stderr="json" in constants.DEFAULT_STDOUT_CALLBACK)

    def tell(self, host: str, news: str) -> None:
        self.show(printable(f"{host}: {news}"))


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if value is None or isinstance(value, bool):
        return value
    return int(value) if isinstance(value, int) else float(value) if isinstance(value, float) else f"{value}"
