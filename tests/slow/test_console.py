"""Each way in which a real guest can fail to give a login, told apart over its serial console."""

from contextlib import closing

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power
from ansible_collections.edgelab.testbed.plugins.module_utils._power.supply import Supply
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.console import recording
from support.lab import Run, needs_lab, wait_until

pytestmark = needs_lab
DAMAGE = {
    "no_boot": (": >/boot/firmware/vmlinuz", "[lab] no boot"),
    "kernel_panic": ("truncate -s 4096 /boot/firmware/initrd.img", "Kernel Offset"),
    "emergency_mode": ("sed -i 's/$/ systemd.unit=emergency.target/' /boot/firmware/cmdline.txt", "emergency mode"),
    "booted_unreachable": ("rm /etc/ssh/ssh_host_ed25519_key", "Reached target multi-user"),
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})) as run:
        yield run.site("one")


@pytest.mark.parametrize("code", DAMAGE)
def test_the_console_says_why(site, tmp_path, code):
    damage, last_words = DAMAGE[code]
    site.restore()
    log = tmp_path / "console.log"
    with (
        recording(site.vars["testbed_console"], log) as console,
        Supply(parse_power(site.vars["testbed_power"])) as plug,
    ):
        assert site.sudo(f"{damage} && sync").returncode == 0
        plug.cycle()
        wait_until(lambda: last_words in log.read_text(errors="replace"), 300)
        assert console.diagnose(0).code == code
    assert site.ssh("true").returncode == 255
