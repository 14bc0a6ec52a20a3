"""A guest undoes an update that cuts it off, with no controller, and through a power cut."""

from contextlib import ExitStack

import pytest
from support.cut_rollouts import PHASES, await_end, cut_in, kill_controller_at, prepare
from support.fleet import TOOLS, Fleet
from support.hardened import device_of
from support.lab import needs_lab
from support.rollouts import passed_run

pytestmark = needs_lab
# The guest's own update is held back, so that the package agent is all there is.
AGENT = """
apt-mark hold $(dpkg-query -W -f '${{Package}} ') >/dev/null
units='unit usr/lib/systemd/system/vpn@.service Type=oneshot RemainAfterExit=yes "ExecStart=/bin/sh /usr/lib/agent/vpn"
    unit usr/lib/systemd/system/agent.service "ExecStart=/bin/sh /usr/lib/agent/main"
    echo true >usr/lib/agent/vpn; echo exec sleep infinity >usr/lib/agent/main'
INSTALL="$units" package agent 1; dpkg -i /srv/pool/agent_1.deb
INSTALL="$units; {files}" package agent 2; add_to agent_2 postinst '{script}'; publish agent_2
touch /run/this-boot
"""
LOCK_OUT = "echo AllowUsers nobody >/etc/ssh/sshd_config.d/agent.conf"
#: The files of version 2 and its script. Those that end in "reboot" work until then.
BREAKS = {
    "sshd": (":", f"{LOCK_OUT}; systemctl reload ssh"),
    "network": (":", "ip link set eth0 down"),
    "vpn": ("echo false >usr/lib/agent/vpn", ":"),
    "service": ("echo false >usr/lib/agent/main", ":"),
    "sshd after the reboot": (":", LOCK_OUT),
    "network after the reboot": (
        "unit usr/lib/systemd/system/offline.service Type=oneshot 'ExecStart=ip link set eth0 down'",
        "systemctl enable offline",
    ),
    "vpn after the reboot": ("echo test -e /run/this-boot >usr/lib/agent/vpn", ":"),
    "service after the reboot": ("sed -i '1i test -e /run/this-boot || exit' usr/lib/agent/main", ":"),
}
STATE = "dpkg-query -W -f '${Version} ' agent; systemctl is-active agent vpn@wg0; ls /etc/ssh/sshd_config.d"


@pytest.mark.parametrize("fault", BREAKS)
def test_an_update_that_breaks_the_device_is_undone_and_reaches_no_other(fault, tmp_path):
    passed_run(tmp_path, ["pending agent:all 1 2"])
    agent = AGENT.format(files=BREAKS[fault][0], script=BREAKS[fault][1])
    options = "update_reboot=true" if "reboot" in fault else ""
    with device_of(tmp_path) as device, ExitStack() as stack:
        made = device.site.as_root(f"set -e\n{TOOLS}{agent}systemctl enable --now agent vpn@wg0; sync")
        assert made.returncode == 0, made.stderr
        before = device.sh(STATE)
        # The second device has only to be left alone, so it is a container.
        fleet = Fleet(tmp_path, stack)
        second = fleet.add("second", agent)
        fleet.hosts = {"pi": device.site.vars, **fleet.hosts}
        kill_controller_at("pi: rebooting" if options else "pi: updating", tmp_path, fleet.hosts, options)
        assert await_end(device.site) == "rolled_back"
        assert device.sh(STATE) == before

        # A timeout has blocked nothing, so the next run tries that device again, and now sees its own logins fail.
        device.sh("touch /run/this-boot")
        result = fleet.roll_out("-e", f"update_confirm=20 {options}", soak=5)
        assert result.statuses == {"pi": "rolled_back", "second": "not_tried"}
        assert "The new versions are now blocked" in result.reasons["pi"]
        assert device.sh(STATE) == before
        assert second.sh("dpkg-query -W -f '${Version}' agent") == "1"


def test_a_cut_in_each_phase_ends_wholly_rolled_back(tmp_path):
    with device_of(tmp_path) as device:
        before = prepare(device)
        for phase in PHASES:
            assert cut_in(device, phase, 8) == ("rolled_back", before), phase
