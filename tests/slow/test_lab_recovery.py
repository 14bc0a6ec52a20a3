"""Recovery and rewinding on a real guest, through sudo with a password."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.playbooks import only_run, play, valid_records

pytestmark = needs_lab


@pytest.fixture
def site(tmp_path_factory):
    run = Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})
    yield run.site("one")
    run.close()


def is_running(site, pattern):
    return site.ssh(f"pgrep -f '{pattern}'").returncode == 0


def test_recover_repairs_a_real_cut_through_a_dropped_connection_and_reboots(site, tmp_path):
    configuring = "[o]penssh-server.postinst"
    with ThreadPoolExecutor() as pool:
        pool.submit(site.sudo, ": >/usr/bin/python3.13; sync; apt-get -y full-upgrade")
        wait_until(lambda: is_running(site, configuring), 900)
        site.plug("turn_off")
        site.plug("turn_on")
        wait_until(lambda: site.ssh("true").returncode == 0, 900)
        boot_id = site.ssh(BOOT_ID).stdout
        # Enough to stop the next boot, which recover itself orders.
        site.sudo("truncate -s 4096 /boot/firmware/vmlinuz")
        recovery = pool.submit(play, tmp_path, "recover", {"pi": site.vars}, "-e", "recover_reboot=true")
        wait_until(lambda: recovery.done() or is_running(site, configuring), 900)
        site.sudo("pkill -KILL sshd-session")
        result = recovery.result()
    health = valid_records(only_run(tmp_path))[-1]
    assert (result.returncode, health["status"]) == (0, "repaired"), result.stdout
    assert {"dpkg_interrupted", "file_empty", "boot_file"} <= {finding["code"] for finding in health["repaired"]}
    assert {"check_boot_partition", "dpkg_configure", "reboot"} <= set(health["repairs"])
    assert site.ssh(BOOT_ID).stdout != boot_id
    assert site.sudo("apt-get -qq check && python3 -c 'print(1)'").stdout == "1\n"


def test_rewind_makes_the_same_update_pending_for_each_trial_and_afterwards(site, tmp_path):
    pending = "apt-get --simulate full-upgrade | grep ^Inst"
    before = site.sudo(pending).stdout
    variables = site.vars | {"testbed_restore": "rewind", "testbed_allow_power_cut": True, "resilience_trials": 1}
    result = play(tmp_path, "resilience", {"pi": variables})
    summary = json.loads((only_run(tmp_path) / "summary.json").read_text())
    assert (result.returncode, summary["resilience"]["debian"]["trials"]) == (0, 1), result.stdout
    assert valid_records(only_run(tmp_path))[-1]["conditions"]["restore"] == "rewind"
    assert site.sudo(pending).stdout == before != ""
