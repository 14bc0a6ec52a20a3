"""What a user would script around QEMU: cuts one after another, dpkg's repair and a reboot, with no examination.

It borrows the lab's board and login, so that the two differ only in what they do. Each cut starts from a boot.
"""

from __future__ import annotations

import asyncio
import contextlib
import shlex
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.sudo import root_command
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import host_arch
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.device import LabDevice
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.host import run
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.image import Image, ensure_image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.login import Account, GuestLogin
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.machine import Machine
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import LabOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.own_image import ensure_own_image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import cache_root

APT = "DEBIAN_FRONTEND=noninteractive apt-get -q -y"
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
FIRST_PACKAGE = "the first package"


class Guest:
    def __init__(self, image: Image, machine: Machine) -> None:
        self.machine, self.login = machine, GuestLogin(image.folder, image.account)

    async def as_root(self, script: str) -> None:
        settings = self.login.variables()
        ssh = ["ssh", *self.login.ssh_options(), "-i", settings["ansible_ssh_private_key_file"]]
        ssh += ["-p", str(self.machine.ssh_port), f"{settings['ansible_user']}@127.0.0.1"]
        command = f"echo {settings['ansible_become_password']} | {root_command(script, ['sudo'])}"
        done = await run(*ssh, command, timeout=3600)
        print(f"exit code {done.returncode}: {script[:40]}", flush=True)

    async def cut_and_repair(self, start: Path, seconds: float) -> None:
        """Cuts the power so long after dpkg has begun with the first package."""
        await self.machine.restore(start)
        await self.login.wait(self.machine, seconds=900)
        signal = f"grep -q '^Preparing to unpack' && echo {FIRST_PACKAGE} >/dev/console; cat >/dev/null"
        update = asyncio.create_task(self.as_root(f"{APT} full-upgrade | sh -c {shlex.quote(signal)}"))
        while FIRST_PACKAGE not in self.machine.console.tail and not update.done():
            await asyncio.sleep(0.1)
        await asyncio.sleep(seconds)
        self.machine.switch(False)
        update.cancel()
        self.machine.switch(True)
        boot = await self.login.wait(self.machine, BOOT_ID, 900)
        await self.as_root(f"dpkg --configure -a; {APT} --fix-broken install; {APT} full-upgrade")
        await self.as_root("systemctl --no-block reboot")
        await self.login.wait(self.machine, f'[ "$({BOOT_ID})" != {boot} ] || exit 255', 900)


async def plain_seconds(options: LabOptions, cuts: Sequence[float]) -> float:
    """The image must be in the cache. The time includes the download of the update."""
    async with contextlib.AsyncExitStack() as stack:
        cache = stack.enter_context(Cache(cache_root(), print))
        if options.image:
            image = await ensure_own_image(options, Account(), cache, print)
        else:
            image = await ensure_image(options, host_arch(), cache, print)
        stack.enter_context(contextlib.chdir(stack.enter_context(tempfile.TemporaryDirectory())))
        started = time.monotonic()
        device = LabDevice("plain", options, image, image.folder, Path.cwd())
        await device.start_servers(stack)
        await device.restore()
        guest, start = Guest(image, device.machine), Path.cwd() / "start"
        await guest.as_root(f"{APT} update && {APT} --download-only full-upgrade; sync")
        await device.machine.save_disk(start)
        for number, seconds in enumerate(cuts, 1):
            await guest.cut_and_repair(start, seconds)
            print(f"plain cut {number} has ended after {time.monotonic() - started:.0f} s", flush=True)
        return time.monotonic() - started
