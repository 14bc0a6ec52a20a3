"""Gets a root shell over SSH, and answers sudo's password prompt."""

from __future__ import annotations

import shlex
import time
from collections.abc import Sequence
from typing import IO

from ...module_utils._errors import InputError
from .shell import UnreachableError
from .stream import SSH_FAILED, Stream

_PROMPT = b"edgelab-sudo-password:"
_READY = "edgelab-root-shell"
_LOGIN_SECONDS = 120


class NoRootError(InputError):
    """The device answers, but sudo does not give a root shell."""


def root_command(command: str, sudo: Sequence[str]) -> str:
    """Wraps a command so that it runs as root, through `sudo` unless the login is root already."""
    shell = ["sh", "-c", f'[ "$(id -u)" = 0 ] || exit 1; echo {_READY} >&2; {command}']
    if not sudo:
        return shlex.join(shell)
    with_sudo = shlex.join([*sudo, "-S", "-p", _PROMPT.decode(), *shell])
    return shlex.join(["sh", "-c", f'[ "$(id -u)" = 0 ] && exec {shlex.join(shell)}; exec {with_sudo}'])


class RootStream(Stream):
    """The output of a `root_command`."""

    def become_root(self, password: str | None, stdin: IO[bytes] | None) -> None:
        """Waits for the root shell.

        The password goes out only when sudo asks, and once: more tries can lock the account.
        """
        deadline, last_error, prompts = time.monotonic() + _LOGIN_SECONDS, "", 0
        while not self.has_ended and time.monotonic() < deadline:
            self._transfer(deadline)
            for line in [line for line in self._lines if line.is_stderr]:
                self._lines.remove(line)
                if line.text.endswith(_READY):
                    self._source = stdin
                    return
                last_error = line.text.strip() or last_error
            if _PROMPT in self._buffers.get(self._stderr, b""):
                self._buffers[self._stderr] = b""
                prompts += 1
                if password is None or prompts > 1:
                    fault = "asks for a password" if password is None else "refused the password"
                    raise NoRootError(f"sudo {fault}. Set ansible_become_password, or run with --ask-become-pass.")
                self._unsent = password.encode() + b"\n"
            if not self._buffers:
                break
        if self._buffers or self._process.wait(30) == SSH_FAILED:
            raise UnreachableError(f"SSH failed: {last_error or 'no answer'}")
        raise NoRootError(
            f"No root shell: {last_error or 'sudo printed nothing'}. The login needs sudo rights, or to be root."
        )
