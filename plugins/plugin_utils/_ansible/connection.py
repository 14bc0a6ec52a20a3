"""Runs POSIX sh over a task's own connection, which needs no Python on the device."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.plugins.connection import ConnectionBase

from ...module_utils._errors import RigError
from .. import _distros
from .._device.shell import Result, UnreachableError
from . import private_api
from .script_transfer import LOCAL_PIECE_BYTES, SSH_PIECE_BYTES, no_shell_error, run_as_arguments

_STARTED = "edgelab-script-started"


class DeviceConnection:
    def __init__(self, plugin: Any, execute_command: Callable[..., dict[str, Any]]) -> None:
        self.plugin, self._execute_command = plugin, execute_command
        self._become = plugin.become
        self.is_controller = plugin.transport == "local"

    def run_script(self, script: str) -> Result:
        """Runs a script as the become user, in check mode too. Ansible's own errors pass through."""
        # The braces make sh read all of it first, and keep the tools that it runs from reading the rest.
        text = f"{{\necho; echo {_STARTED}\n{script}\n}} </dev/null\n"
        answer = self._execute("/bin/sh -s", text) if self._takes_input() else None
        # A sudo with requiretty refuses the first way, before anything has run.
        if answer is None or (_STARTED not in answer.lines and "tty" in answer.stderr):
            is_nearby = self.plugin.transport.rpartition(".")[2] in ("local", "podman", "docker")
            answer = run_as_arguments(self._execute, text, LOCAL_PIECE_BYTES if is_nearby else SSH_PIECE_BYTES)
        if _STARTED not in answer.lines:
            raise no_shell_error(answer)
        return answer._replace(lines=answer.lines[answer.lines.index(_STARTED) + 1 :])

    def shell(self, script: str) -> Result:
        """Runs a script. Any failure raises UnreachableError, and the next call has a new connection."""
        with self._reconnecting_on_error():
            return self.run_script(script)

    def shell_while_connected(self, script: str) -> Result:
        """Runs a script. Only a lost connection raises UnreachableError, and a refused password does not."""
        try:
            return self.run_script(script)
        except AnsibleConnectionFailure as error:
            raise UnreachableError(f"The connection was lost: {error}") from None

    def put_file(self, file: Path, path: str) -> None:
        with self._reconnecting_on_error(f"{file.name} could not be sent: "):
            self.plugin.put_file(str(file), path)

    def identify(self) -> _distros.Identity:
        return _distros.identify(self.run_script(_distros.probe()).lines)

    def log_in_as_root(self) -> _distros.Identity:
        self.enable_keepalive()
        with self._reconnecting_on_error():
            self.become_root()
        lines = self.shell(f"id -u\n{_distros.probe()}").lines
        if lines[:1] != ["0"]:
            raise UnreachableError("The login is not root, and does not become root. Set ansible_become: true.")
        return _distros.identify(lines)

    def become_root(self) -> None:
        """Does without become where the login is root, since sudo may be missing or damaged."""
        is_root = self._execute_command("id -u", sudoable=False)["stdout"].split()[-1:] == ["0"]
        self.plugin.set_become_plugin(None if is_root else self._become)

    def stop_becoming(self) -> None:
        self.plugin.set_become_plugin(None)

    def login_name(self) -> str:
        with self._reconnecting_on_error():
            return str(self._execute_command("id -un", sudoable=False)["stdout"].split()[-1])

    def reconnect(self) -> None:
        with contextlib.suppress(AnsibleError):
            # The base class only warns that it has nothing to reset.
            if type(self.plugin).reset is not ConnectionBase.reset:
                self.plugin.reset()

    @contextlib.contextmanager
    def new_logins(self) -> Iterator[None]:
        """Within this, a script gets no connection that was open before, nor one that ssh's own settings share."""
        if self.plugin.transport != "ssh":
            self.reconnect()
            yield
            return
        own = self.plugin.get_option("ssh_args") or ""
        # ssh takes the first value of an option.
        self.plugin.set_option("ssh_args", f"-oControlPath=none {own}")
        try:
            yield
        finally:
            self.plugin.set_option("ssh_args", own)

    def enable_keepalive(self) -> None:
        """Makes ssh give up a link that has gone quiet, on which it would otherwise wait for hours."""
        if self.plugin.transport == "ssh":
            own = self.plugin.get_option("ssh_extra_args") or ""
            self.plugin.set_option("ssh_extra_args", f"{own} -oServerAliveInterval=15 -oServerAliveCountMax=4")
            self.reconnect()

    @contextlib.contextmanager
    def _reconnecting_on_error(self, lead: str = "") -> Iterator[None]:
        try:
            yield
        except (AnsibleError, RigError) as error:
            self.reconnect()
            raise UnreachableError(lead + first_line(error)) from None

    def _takes_input(self) -> bool:
        become = self.plugin.become
        if self.plugin.is_pipelining_enabled():
            return True
        if not self.plugin.has_pipelining or (become and not become.pipelining):
            return False
        if (requests_terminal := private_api.requests_terminal(self.plugin)) is not None:
            return not requests_terminal
        # Other connections may answer a password prompt through a terminal that takes the place of the input.
        return not (become and become.expect_prompt())

    def _execute(self, command: str, text: str | None = None) -> Result:
        result = self._execute_command(command, in_data=text.encode(errors="surrogateescape") if text else None)
        return Result(result["rc"], result["stdout_lines"], result["stderr"])


def first_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0]
