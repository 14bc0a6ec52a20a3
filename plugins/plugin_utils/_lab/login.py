"""Logs in to a guest over SSH."""

from __future__ import annotations

import asyncio
import shlex
import time
from dataclasses import dataclass, field
from pathlib import Path

from .._device.ssh import ssh_environment
from .._device.stream import SSH_FAILED
from .._device.sudo import root_command
from .failed_boot import await_dead_end, failed_boot_error
from .host import run
from .machine import Machine

USER = "lab"
HOST_KEY_ALIAS = "edgelab-guest"
#: Waits for the end of a boot, and prints its id. Offline, a unit may never finish. Exit code 255 asks for a retry.
WAIT_FOR_BOOT = shlex.join(
    [
        "sh",
        "-c",
        """[ ! -e /run/cloud-init/enabled ] || timeout 900 cloud-init status --wait >/dev/null
[ "$(timeout 180 systemctl is-system-running --wait)" != stopping ] || exit 255
sync && cat /proc/sys/kernel/random/boot_id""",
    ]
)
#: How long a running sshd may refuse the inventory's login, while a first boot creates that account.
_REFUSAL_SECONDS = 300
_ROOT_SECONDS = 60
_FIX_THE_BOOT = "Mend what the console names, such as a line of /etc/fstab or the root= of cmdline.txt."


@dataclass(frozen=True)
class Account:
    """A login to a user's own image: the inventory's, or one that the lab has added. ssh has defaults for the rest."""

    user: str | None = None
    key: str | None = None
    password: str | None = field(default=None, repr=False)
    added_by_lab: bool = False

    @property
    def is_empty(self) -> bool:
        return self == Account()


@dataclass(frozen=True)
class GuestLogin:
    """A login to a guest. With no account the guest is a built-in one, whose secrets are in the folder `image`."""

    image: Path
    account: Account | None = None

    def variables(self) -> dict[str, str]:
        """The connection variables that replace the inventory's."""
        if self._is_from_inventory:
            return {}
        if self.account:
            return {
                "ansible_user": str(self.account.user),
                "ansible_ssh_private_key_file": str(self.account.key),
                "ansible_become_password": "",
            }
        return {
            "ansible_user": USER,
            "ansible_ssh_private_key_file": str(self.image / "key"),
            "ansible_become_password": (self.image / "password").read_text(),
            "ansible_python_interpreter": "/usr/bin/python3",
        }

    @property
    def _is_from_inventory(self) -> bool:
        return self.account is not None and not self.account.added_by_lab

    def trust_host_key(self) -> None:
        (self.image / "known_hosts").write_text(f"{HOST_KEY_ALIAS} {(self.image / 'host_key.pub').read_text()}")

    def ssh_options(self, checking: str = "yes") -> list[str]:
        known_hosts = str(self.image / "known_hosts").replace("%", "%%")
        return [
            # The user's own settings, such as a jump host for every address, are not meant for the lab.
            *("-F", "/dev/null"),
            *("-o", f'UserKnownHostsFile="{known_hosts}"'),
            *("-o", f"HostKeyAlias={HOST_KEY_ALIAS}"),
            *("-o", f"StrictHostKeyChecking={checking}"),
            *("-o", "UpdateHostKeys=no"),
            *(() if self._is_from_inventory else ("-o", "IdentitiesOnly=yes", "-o", "KexAlgorithms=curve25519-sha256")),
        ]

    async def wait(
        self, machine: Machine, command: str = "true", seconds: float = 300, *, is_first_boot: bool = False
    ) -> str:
        """Repeats the command until it succeeds in the guest, and returns its output.

        During a first boot, each attempt accepts a new host key, and the account may have no shell yet.
        """
        login = asyncio.create_task(self._repeat(machine, command, seconds, is_first_boot))
        dead_end = asyncio.create_task(await_dead_end(machine.console))
        try:
            await asyncio.wait([login, dead_end], return_when=asyncio.FIRST_COMPLETED)
            if login.done():
                return login.result()
            raise failed_boot_error(machine.console, f"The guest cannot boot: {dead_end.result()}. {_FIX_THE_BOOT}")
        finally:
            login.cancel()
            dead_end.cancel()
            await asyncio.wait([login, dead_end])

    async def run_as_root(self, machine: Machine, command: str) -> bool:
        """Returns False if the command fails, or root needs a password. The guest must be up."""
        ssh = self._ssh_command(machine, root_command(command, ["sudo", "-n"]), _ROOT_SECONDS)
        return (await run(*ssh, timeout=_ROOT_SECONDS, env=self._environment)).returncode == 0

    @property
    def _environment(self) -> dict[str, str]:
        return ssh_environment(self.account.password if self.account else None)

    def _ssh_command(self, machine: Machine, command: str, connect_seconds: int, checking: str = "yes") -> list[str]:
        account = self.account or Account(USER, str(self.image / "key"))
        return [
            *("ssh", *self.ssh_options(checking), "-o", f"ConnectTimeout={connect_seconds}"),
            *("-o", "LogLevel=ERROR"),
            *("-o", "NumberOfPasswordPrompts=1" if account.password else "BatchMode=yes"),
            *(("-l", account.user) if account.user else ()),
            *(("-i", account.key) if account.key else ()),
            *("-p", str(machine.ssh_port), "127.0.0.1", command),
        ]

    async def _repeat(self, machine: Machine, command: str, seconds: float, is_first_boot: bool) -> str:
        started = time.monotonic()
        deadline = started + seconds
        while True:
            # QEMU is slow to repeat a connection that came too early. A slow guest gets more time as it goes.
            connect_seconds = 3 + int(time.monotonic() - started) // 30
            ssh = self._ssh_command(machine, command, connect_seconds, "accept-new" if is_first_boot else "yes")
            if is_first_boot:
                (self.image / "known_hosts").unlink(missing_ok=True)
            attempt = await run(*ssh, timeout=seconds, env=self._environment)
            if attempt.returncode == 0:
                return attempt.stdout
            if "Permission denied" in attempt.stdout and self._is_from_inventory:
                deadline = min(deadline, time.monotonic() + _REFUSAL_SECONDS)
            can_retry = is_first_boot or attempt.returncode == SSH_FAILED
            if not can_retry or not machine.is_running or time.monotonic() > deadline:
                raise failed_boot_error(machine.console, self._explain(machine, attempt.stdout))
            # The first boot may still be creating the account, and sshd blocks an address that fails often.
            await asyncio.sleep(10 if "Permission denied" in attempt.stdout else 0.5)

    def _explain(self, machine: Machine, output: str) -> str:
        last_line = output.rpartition("\n")[2]
        if not self.account:
            return f"The lab's guest did not come up ({last_line}). If this machine is busy, try again later."
        if not machine.is_running:
            return "The image stopped before anyone could log in. Check its boot files, and testbed_lab.board."
        if "Permission denied" in output and not self._is_from_inventory:
            return (
                f"The image refused the key that the lab added for {self.account.user}, perhaps by AllowUsers. "
                "Name a login of its own in an inventory."
            )
        if "Permission denied" in output:
            return (
                f"The image refused the login ({last_line}). Set ansible_user, with ansible_ssh_private_key_file or "
                "ansible_password, to a login that is in the image."
            )
        return (
            f"The image gave no login in time ({last_line}). "
            "The image must boot on this board, take an address by DHCP, and start an SSH server on port 22."
        )
