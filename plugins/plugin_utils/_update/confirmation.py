"""Confirms an update by logging in anew. A device that gets no confirmation rolls itself back."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from .._device.shell import Result, RootConnection, Shell, UnreachableError
from .._updaters.lines import after

#: In memory: a reboot ends a job, and should end the claim to it too. files/updaters/rollout has the same folder.
JOB_FOLDER = "/run/edgelab-rollout"
#: A reboot is not worth a word.
_QUIET_SECONDS = 60


@dataclass
class Confirmation:
    connection: RootConnection
    claimed_shell: Shell
    tell: Callable[[str], None]
    #: How long the device waits for a login.
    seconds: int
    _token: str | None = None
    _first_failure: float | None = None
    _failing_seconds: float = 0
    _has_told: bool = False

    @property
    def have_logins_failed(self) -> bool:
        """Whether they failed for much of the device's wait. A controller that slept through it has seen nothing."""
        return self._failing_seconds >= self.seconds / 2

    def shell(self, script: str) -> Result:
        """Runs a script, and notes the longest time for which logins have failed with no confirmation between."""
        try:
            return self.claimed_shell(script)
        except UnreachableError as error:
            self._first_failure = self._first_failure or time.monotonic()
            self._failing_seconds = max(self._failing_seconds, time.monotonic() - self._first_failure)
            if time.monotonic() - self._first_failure > min(_QUIET_SECONDS, self.seconds / 2) and not self._has_told:
                self._has_told = True
                self.tell(f"no login ({error}); it waits {self.seconds} s for one, and then rolls itself back")
            raise

    def answer(self, lines: Sequence[str]) -> None:
        """Takes the job's new lines. A request stays open until a login has succeeded, or another has replaced it."""
        self._token = "".join(after("confirm", lines)[-1:]) or self._token
        if not self._token:
            return
        with suppress(UnreachableError), self.connection.new_logins():
            self.shell(f"cd {JOB_FOLDER} && touch {shlex.quote(f'confirmed-{self._token}')}")
            self._token, self._first_failure, self._has_told = None, None, False
