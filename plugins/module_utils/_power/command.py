"""The backend for any switch that a shell command on the controller can work."""

from __future__ import annotations

import contextlib
import re
import subprocess
import tempfile
from typing import IO

from .._errors import RigError
from .._secrets import without_command
from .backend import OutletName, Reading
from .options import Commands, PowerOptions
from .turns import inheritable_turn

TRIES = 3
_STATES = {"on": True, "1": True, "true": True, "off": False, "0": False, "false": False}
_KILLED = 137
# The outer shell holds the lock, as its standard input, until the command has ended. Both outlive a killed controller.
_WITH_TIMEOUT = 'timeout -s KILL "$0" sh -c "$1" </dev/null; exit $?'


class CommandSwitch:
    has_meter = False

    def __init__(self, options: PowerOptions, commands: Commands) -> None:
        self.name, self.pinned, self._commands = "power switch", options, commands

    def is_on(self) -> bool:
        for _ in range(TRIES - 1):
            with contextlib.suppress(RigError):
                return self._state()
        return self._state()

    def read(self) -> Reading:
        return Reading(self.is_on(), "command", "", "command", OutletName("", ""), None)

    def cautions(self) -> list[str]:
        return []

    def send(self, on: bool) -> None:
        for _ in range(TRIES - 1):
            with contextlib.suppress(RigError):
                return self._switch(on)
        return self._switch(on)

    def send_off_now(self) -> None:
        self._switch(False)

    def arm(self, seconds: int) -> bool:
        return False

    def disarm(self) -> None:
        """A command switch has no countdown."""

    def close(self) -> None:
        """A command switch holds nothing open between commands."""

    def _switch(self, on: bool) -> None:
        command = self._commands.on if on else self._commands.off
        # An off command that is still on its way must not land after the guard's on.
        with inheritable_turn(self._commands.off, self.pinned.timeout + 1) as held:
            status, output, errors = self._run(command, held)
        if status:
            detail = errors or without_command(output, command)
            raise self._failure("on_command" if on else "off_command", status, detail)

    def _state(self) -> bool:
        status, output, errors = self._run(self._commands.state, None)
        words = re.findall(r"\w+", output.lower())
        if status == 0 and words and words[-1] in _STATES:
            return _STATES[words[-1]]
        if status in (0, 1) and not words and not errors:
            return status == 0
        output = without_command(output, self._commands.state)
        if status:
            raise self._failure("state_command", status, errors or output)
        raise RigError(f"The state_command printed {(output or errors)[-200:]!r}. Its last word must be on or off.")

    def _run(self, command: str, stdin: IO[bytes] | None) -> tuple[int, str, str]:
        # Files, since a pipe stays open for as long as anything that the command left running.
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                status = subprocess.call(
                    ["sh", "-c", _WITH_TIMEOUT, str(self.pinned.timeout), command],
                    cwd=self._commands.folder,
                    stdin=stdin or subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise RigError(f"The power switch's command cannot be started: {error}.") from None
            return status, _text(output), without_command(_text(errors), command)

    def _failure(self, name: str, status: int, detail: str) -> RigError:
        if status == _KILLED:
            return RigError(
                f"The {name} did not end within {self.pinned.timeout:g} s. Correct the command, or raise timeout."
            )
        return RigError(f"The {name} failed with status {status}: {detail[-200:] or 'no output'}. Try it by hand.")


def _text(file: IO[bytes]) -> str:
    file.seek(0)
    return " ".join(file.read(65536).decode(errors="replace").split())
