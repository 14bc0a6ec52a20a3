"""The way into a guest over SSH."""

from __future__ import annotations

import asyncio
import time
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import RigError
from .host import run
from .machine import Machine

USER = "lab"
HOST_KEY_ALIAS = "edgelab-guest"


@dataclass(frozen=True)
class Login:
    """Its secrets are made with the image, and kept in the image's folder."""

    image: Path

    @property
    def key(self) -> Path:
        return self.image / "key"

    @property
    def password(self) -> str:
        return (self.image / "password").read_text()

    def trust_host_key(self) -> None:
        (self.image / "known_hosts").write_text(f"{HOST_KEY_ALIAS} {(self.image / 'host_key.pub').read_text()}")

    def ssh_options(self) -> list[str]:
        known_hosts = str(self.image / "known_hosts").replace("%", "%%")
        return [
            # The user's own settings, such as a jump host for every address, are not meant for the lab.
            *("-F", "/dev/null"),
            *("-o", f'UserKnownHostsFile="{known_hosts}"'),
            *("-o", f"HostKeyAlias={HOST_KEY_ALIAS}"),
            *("-o", "StrictHostKeyChecking=yes"),
            *("-o", "UpdateHostKeys=no"),
            *("-o", "IdentitiesOnly=yes"),
            *("-o", "KexAlgorithms=curve25519-sha256"),
        ]

    async def wait(self, machine: Machine, command: str = "true", seconds: float = 300) -> None:
        """Returns once the command has succeeded in the guest."""
        ssh = ["ssh", *self.ssh_options(), "-o", "BatchMode=yes", "-o", "ConnectTimeout=5", "-i", str(self.key)]
        deadline = time.monotonic() + seconds
        while True:
            attempt = await run(*ssh, "-p", str(machine.ssh_port), f"{USER}@127.0.0.1", command, timeout=seconds)
            if attempt.returncode == 0:
                return
            if attempt.returncode != 255 or time.monotonic() > deadline:
                raise RigError(
                    f"The lab's guest did not come up ({attempt.stdout}). If this machine is busy, try again later. "
                    f"The guest's console ends:\n{machine.console.tail}"
                )
            await asyncio.sleep(0.5)
