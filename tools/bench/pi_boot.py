"""Seconds from power-on to an SSH login on the board pi3, beside a plain raspi3b with the same card."""

from __future__ import annotations

import asyncio
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.cache import Cache
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import BootFiles
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import PI3, Hardware
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.image import Image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.login import Account, GuestLogin
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.machine import Machine
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import LabOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.own_image import ensure_own_image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import cache_root
from support.pi_debian import pi_debian


class Plain(Hardware):
    """Four cores in one thread, and no kernel option but quiet."""

    def _cmdline(self, boot: BootFiles) -> str:
        return f"{boot.cmdline} console=ttyS1,115200 quiet"


async def boot_seconds(image: Image, hardware: Hardware) -> float:
    with tempfile.TemporaryDirectory() as folder:
        machine = Machine(hardware, Path(folder))
        try:
            await machine.restore(image.folder)
            started = time.monotonic()
            await GuestLogin(image.folder, image.account).wait(machine, seconds=900)
            return time.monotonic() - started
        finally:
            await machine.close()


async def main(source: Path) -> None:
    with Cache(cache_root(), print) as cache:
        image = await ensure_own_image(LabOptions(image=str(source), capture_update=True), Account(), cache, print)
        four_cores = replace(PI3, machine=("-machine", "raspi3b", "-serial", "chardev:console"))
        plain = Plain(image.hardware.arch, "tcg,thread=single", "pi", is_own=True, board=four_cores)
        ours, theirs = [await boot_seconds(image, hardware) for hardware in (image.hardware, plain)]
    print(f"pi3: {ours:.0f} s against {theirs:.0f} s, or {ours / theirs:.2f}; the target is 0.5")


if __name__ == "__main__":
    asyncio.run(main(pi_debian()))
