"""A rollout leaves what its owner has done to a device as it is: stopped services, edits, data and capabilities."""

from contextlib import ExitStack

import pytest
from support.fleet import STATE, Fleet
from support.playbooks import start
from support.provision import needs_podman
from support.rollouts import last_words, passed_run

pytestmark = needs_podman
ALL_NEW = "publish foo_2 bar_2 other_2"
STILL_OLD = "grep -qx 'foo 1' /usr/lib/foo/code"
WITH_PROGRAM = """
for version in 1 2; do INSTALL='cp /bin/sleep usr/lib/foo/daemon' package foo $version; done
dpkg -i /srv/pool/foo_1.deb
"""


@pytest.fixture
def fleet(tmp_path):
    passed_run(tmp_path)
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack, systemd=True)


def test_a_rollback_keeps_a_services_data_in_etc_and_a_programs_capabilities(fleet):
    script = f"""
    setcap cap_net_bind_service=ep /usr/lib/foo/program
    mkdir /etc/meter; install -o nobody /dev/null /etc/meter/count
    unit /etc/systemd/system/meter.service User=nobody 'ExecStart=/bin/sleep 9999'
    unit /etc/systemd/system/logger.service StandardOutput=append:/etc/meter/log 'ExecStart=/bin/sleep 9999'
    systemctl start meter logger
    add_to foo_2 postinst 'echo reading | tee /etc/meter/count /etc/meter/log /etc/meter/log-wal /etc/meter/setting'
    {ALL_NEW}
    """
    pi = fleet.add("pi", script, testbed_checks=[STILL_OLD])
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    assert pi.sh("cd /etc/meter; grep -l reading *").split() == ["count", "log", "log-wal"]
    assert pi.sh("getcap /usr/lib/foo/program").endswith("cap_net_bind_service=ep")


def test_what_a_restart_would_break_or_miss_is_left_for_a_reboot_to_prove(fleet, tmp_path):
    script = f"""{WITH_PROGRAM}
    cd /etc/systemd/system; echo peer >/etc/tunnel.conf; daemon='/usr/lib/foo/daemon 9999'
    unit ./tunnel.service 'ExecStartPre=/bin/grep -q peer /etc/tunnel.conf' "ExecStart=$daemon"
    echo "[ -e /run/launched ] || {{ touch /run/launched; $daemon & }}; exec /usr/lib/foo/daemon 9998" >/srv/launcher
    unit ./launcher.service KillMode=process 'ExecStart=/bin/sh /srv/launcher'
    unit ./delayed.service "ExecStart=$daemon"; printf '[Timer]\\nOnActiveSec=1h\\n' >delayed.timer
    systemctl start tunnel launcher delayed.timer delayed; sleep 4; echo pear >/etc/tunnel.conf; {ALL_NEW}
    """
    pi = fleet.add("pi", script)
    result = fleet.roll_out()
    assert (result.statuses, pi.sh("systemctl is-active tunnel")) == ({"pi": "updated"}, "active")
    assert "it has not loaded the last change to /etc/tunnel.conf" in result.stdout
    assert last_words(tmp_path)["pi"]["reboot_pending"].endswith("delayed.service tunnel.service launcher.service")


def test_a_stopped_service_stays_stopped_and_neither_a_stop_nor_a_pause_between_runs_fails_the_soak(fleet, tmp_path):
    script = f"""
    cd /etc/systemd/system; for name in pump valve; do unit ./$name.service 'ExecStart=/bin/sleep 9999'; done
    unit ./poller.service Restart=always RestartSec=0 \\
        'ExecStart=/bin/sh -c "until rm /run/poll; do sleep 0.2; done"' StandardError=null
    systemctl enable -q --now pump valve poller; systemctl stop pump
    touch /run/poll
    until [ $(systemctl show -p NRestarts --value poller) != 0 ]; do sleep 0.2; done
    sed -i s/Sec=0/Sec=600/ poller.service; systemctl daemon-reload
    add_to foo_2 postinst 'systemctl restart pump'; {ALL_NEW}
    """
    pi = fleet.add("pi", script)
    with start(tmp_path, "update", fleet.hosts, "-e", "update_from=tested update_soak=15") as process:
        fleet.await_step("pi", "installed")
        pi.sh("systemctl stop valve; touch /run/poll")
        said = process.stdout.read()
    assert last_words(tmp_path)["pi"]["status"] == "updated", said
    assert pi.sh("systemctl show -p SubState --value pump valve poller").split() == ["dead", "dead", "auto-restart"]
    assert pi.sh(f"systemctl start pump; systemctl is-active pump; ls {STATE}") == "active\ntested-run"
