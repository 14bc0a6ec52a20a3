"""Debian for the Raspberry Pi, as an image to flash, with Pi OS's habits and a genuine security update pending."""

import asyncio
import datetime
import shutil
import subprocess
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _paths
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import cache, host
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import BY_NAME

RECIPE = Path(__file__).with_name("pi_debian.sh")
HABITS = RECIPE.with_name("pi_habits.sh")
ARM64 = BY_NAME["arm64"]


def _runs_arm64_programs():
    if ARM64.is_native:
        return True
    return shutil.which("arch-test") and not subprocess.run(["arch-test", "arm64"], check=False).returncode


needs_arm64 = pytest.mark.skipif(
    not (shutil.which(ARM64.qemu) and _runs_arm64_programs()),
    reason=f"{ARM64.qemu} is missing, or qemu-user-static is not registered with binfmt_misc",
)


def pi_debian():
    """The image, in the lab's cache. It is built once a day, since the archive moves on."""

    async def build(out):
        built = await host.run("sh", RECIPE, await host.build_mode(), out, timeout=3600)
        assert built.returncode == 0, built.stdout[-4000:]

    with cache.Cache(_paths.cache_root(), print) as shelves:
        key = _paths.cache_key([RECIPE, HABITS], datetime.date.today())
        return asyncio.run(shelves.entry("test-pi-debian", key, build)) / "pi.img"
