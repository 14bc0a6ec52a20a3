"""Recovery and rewinding on a real guest, through sudo with a password."""

import json
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.partitions import partitions_of
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import assemble
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.playbooks import only_run, play, start, valid_records

pytestmark = needs_lab
BYSTANDER = "/usr/bin/sdiff"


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


def test_a_rewind_leaves_the_caches_as_cold_as_a_boot_does(site):
    def megabytes_from_the_disk():
        return int(site.sudo("cat /var/tmp/zeros >/dev/null; sed -n 's/^read_bytes: //p' /proc/$$/io").stdout) / 1e6

    site.as_root(assemble("apt", {}, "stage rewind")).check_returncode()
    site.sudo("head -c 20MB /dev/zero >/var/tmp/zeros").check_returncode()
    assert megabytes_from_the_disk() < 10
    site.as_root(assemble("apt", {}, "rewind")).check_returncode()
    assert megabytes_from_the_disk() >= 20


def test_a_trial_finds_a_file_that_the_card_has_garbled_and_the_update_has_not_touched(tmp_path):
    (tmp_path / "lab").mkdir()
    with closing(Run(tmp_path / "lab", {"one": {"testbed_lab": {}}})) as run:
        site = run.site("one")
        variables = site.vars | {"testbed_allow_power_cut": True, "resilience_trials": 1}
        with start(tmp_path, "resilience", {"pi": variables}) as process:
            next(line for line in process.stdout if "the cut is planned" in line)
            garble(run.device_folders()[0] / "disk", BYSTANDER)
            output, _ = process.communicate()
    print(output)
    trial = valid_records(only_run(tmp_path))[-1]
    assert {"code": "file_changed", "detail": BYSTANDER, "step": "boot"} in trial["findings"]
    assert (process.returncode, "reinstall" in trial["repairs"]) == (0, True)


def garble(disk, path):
    """Changes a file's data under the running guest, and leaves its inode as it is."""
    root = partitions_of(disk)[1].start
    block = subprocess.check_output(["/usr/sbin/debugfs", "-c", "-R", f"bmap {path} 1", f"{disk}?offset={root}"])
    with disk.open("r+b") as file:
        file.seek(root + 4096 * int(block))
        file.write(b"garbled")
