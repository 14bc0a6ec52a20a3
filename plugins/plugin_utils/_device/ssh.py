"""Runs the ssh client with a host's settings, to probe the device or to start a command as root."""

from __future__ import annotations

import os
import shlex
import subprocess
import tempfile
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO

from ...module_utils._programs import ProgramTimeoutError, run_program
from .._paths import FILES
from .stream import Line, OverdueError, Stream
from .sudo import NoRootError, RootStream, root_command

__all__ = ["Line", "Link", "Login", "NoRootError", "OverdueError", "Stream"]

_UNKNOWN_HOST_KEY = "Host key verification failed"
# Signs that something answered at the address, even though the login failed.
_REFUSALS = ("Permission denied", _UNKNOWN_HOST_KEY, "Too many authentication failures", "booting up")


@dataclass(frozen=True)
class Login:
    executable: str
    #: Options, then the destination.
    arguments: tuple[str, ...]
    connect_seconds: int = 10
    #: The sudo command with its flags; empty to run as the login user.
    sudo: tuple[str, ...] = ()
    password: str | None = field(default=None, repr=False)
    sudo_password: str | None = field(default=None, repr=False)


class Link:
    def __init__(self, login: Login, host_key: Path | None = None) -> None:
        """`host_key` is a file with one more host key to trust, besides the user's known hosts."""
        self._login, self._host_key = login, host_key
        #: What ssh said at the last failed probe.
        self.complaint = ""
        self.was_refused = False

    def at_port(self, port: int) -> Link:
        """Returns a link with the same login, to another port."""
        return Link(replace(self._login, arguments=(f"-oPort={port}", *self._login.arguments)), self._host_key)

    def trust_options(self) -> list[str]:
        if not (self._host_key and self._host_key.exists()):
            return []
        return [f'-oGlobalKnownHostsFile="{self._host_key}" /etc/ssh/ssh_known_hosts']

    def adopt_host_key(self) -> str | None:
        """Trusts the new host key that failed the last probe, if the login works with it. Returns its fingerprint."""
        if not (self._host_key and _UNKNOWN_HOST_KEY in self.complaint):
            return None
        self._host_key.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self._host_key.parent) as folder:
            new_key = Path(folder, "key")
            accept_new = [
                f'-oUserKnownHostsFile="{str(new_key).replace("%", "%%")}"',
                "-oGlobalKnownHostsFile=/dev/null",
            ]
            accept_new += ["-oStrictHostKeyChecking=accept-new", "-oUpdateHostKeys=no"]
            if not Link(replace(self._login, arguments=(*accept_new, *self._login.arguments))).boot_id():
                return None
            new_key.replace(self._host_key)
        return run_program("ssh-keygen", "-lf", self._host_key, check=True).stdout.split()[1]

    def start(self, command: str, stdin: IO[bytes] | None, stdout: IO[bytes] | None = None) -> Stream:
        """Starts a command as root. With no `stdin`, the command's input stays open."""
        process = subprocess.Popen(
            self._ssh_command(root_command(command, self._login.sudo), self._login.connect_seconds),
            stdin=subprocess.PIPE,
            stdout=stdout or subprocess.PIPE,
            stderr=subprocess.PIPE,
            env=self.environment(),
            bufsize=0,
        )
        if process.stdin:
            os.set_blocking(process.stdin.fileno(), False)
        stream = RootStream(process)
        try:
            stream.become_root(self._login.sudo_password, stdin)
        except BaseException:
            stream.__exit__()
            raise
        return stream

    def boot_id(self, connect_seconds: int | None = None) -> str | None:
        """Logs in, without sudo. Returns the device's boot id, or None if the login fails."""
        connect_seconds = connect_seconds or self._login.connect_seconds
        probe = shlex.join(["sh", "-c", 'read -r id </proc/sys/kernel/random/boot_id && echo "boot-id $id"'])
        try:
            answer = run_program(
                *self._ssh_command(probe, connect_seconds), timeout=connect_seconds + 30, env=self.environment()
            )
        except ProgramTimeoutError:
            self.complaint, self.was_refused = "The login hung.", False
            return None
        self.complaint = next(reversed(answer.stderr.strip().splitlines()), "")
        self.was_refused = any(sign in answer.stderr for sign in _REFUSALS)
        return next((line.split()[1] for line in answer.stdout.splitlines() if line.startswith("boot-id ")), None)

    def command_for_a_person(self) -> list[str]:
        return [self._login.executable, *self._login.arguments]

    def command_for_a_script(self) -> list[str]:
        return self._ssh_command("", self._login.connect_seconds)[:-1]

    def answers(self, connect_seconds: int) -> bool:
        """Whether an SSH server answers at the address, even if it refuses the login."""
        return self.boot_id(connect_seconds) is not None or self.was_refused

    def _ssh_command(self, remote: str, connect_seconds: int) -> list[str]:
        # ssh keeps the first value that it is given. A shared connection would hang after each cut.
        ours = ["ControlMaster=no", "ControlPath=none", "RequestTTY=no", f"ConnectTimeout={connect_seconds}"]
        ours += ["ServerAliveInterval=15", "ServerAliveCountMax=8"]
        ours += ["NumberOfPasswordPrompts=1"] if self._login.password else ["BatchMode=yes"]
        options = [*(f"-o{option}" for option in ours), *self.trust_options()]
        return [self._login.executable, *options, *self._login.arguments, remote]

    def environment(self) -> dict[str, str]:
        return ssh_environment(self._login.password)


def ssh_environment(password: str | None) -> dict[str, str]:
    """Returns the environment for ssh. A password goes in it, so that no command line shows the password."""
    if not password:
        return dict(os.environ)
    askpass = {"SSH_ASKPASS": str(FILES / "askpass.sh"), "SSH_ASKPASS_REQUIRE": "force"}
    return {**os.environ, **askpass, "EDGELAB_SSH_PASSWORD": password}
