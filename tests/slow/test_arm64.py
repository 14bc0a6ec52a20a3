"""The built-in guest for arm64. On any other host it is built and run under emulation."""

import asyncio
from contextlib import closing

from ansible_collections.edgelab.testbed.plugins.plugin_utils import _paths
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import accelerator, image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import BY_NAME
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import Hardware
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.pi_debian import needs_arm64

ARM64 = BY_NAME["arm64"]
HOSTS = {"arm": {"testbed_lab": {"arch": "arm64"}}}


pytestmark = [needs_lab, needs_arm64]


def test_the_guest_boots_again_after_a_cut_and_can_be_restored(tmp_path):
    with closing(Run(tmp_path, HOSTS)) as run:
        site = run.site("arm")
        assert site.ssh("uname -m && systemctl is-active edge-app").stdout.split() == ["aarch64", "active"]
        first = site.ssh(BOOT_ID).stdout
        with site.console() as shows:
            site.plug("turn_off")
            site.plug("turn_on")
            assert shows("multi-user.target")
        wait_until(lambda: site.ssh(BOOT_ID).stdout not in ("", first))
        site.restore()
        assert site.ssh(BOOT_ID).stdout == first
    base = _paths.cache_root() / ("base" if ARM64.is_native else "base-arm64") / image.base_key(ARM64)
    assert asyncio.run(accelerator.runs_a_kernel(Hardware(ARM64, "tcg"), base / "kernel", timeout=180))
