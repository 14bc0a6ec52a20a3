"""The full update has a moment at which a real cut leaves the guest unable to boot."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import UnbootableError, load_boot_files
from support.lab import Run, needs_lab, wait_until

pytestmark = needs_lab
FAILURES = ("[lab] no boot", "[lab] reboot", "System halted")


def kernel_on_disk(disk, scratch):
    try:
        return asyncio.run(load_boot_files(disk, scratch)).kernel.read_bytes()
    except UnbootableError:
        return b""


def test_a_cut_while_the_boot_partition_is_written_back_leaves_no_kernel(tmp_path):
    run = Run(tmp_path, {"full": {"testbed_lab": {"update": "full"}}})
    try:
        site = run.site("full")
        disk = run.device_folders()[0] / "disk"
        sound = kernel_on_disk(disk, tmp_path)
        with ThreadPoolExecutor() as pool, site.console() as shows:
            pool.submit(site.sudo, "apt-get update && DEBIAN_FRONTEND=noninteractive apt-get -y full-upgrade")
            # The new kernel has the same bytes as the old, so any others are half-written.
            wait_until(lambda: kernel_on_disk(disk, tmp_path) != sound, 1800)
            site.plug("turn_off")
            site.plug("turn_on")
            assert shows("[lab] power on")
            assert shows(*FAILURES, "multi-user.target") in FAILURES
    finally:
        run.close()
