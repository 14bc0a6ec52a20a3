"""Trials, rollouts and repairs on a guest with the real overlayroot and a protected FAT partition."""

import json
from contextlib import closing

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.client import UpdaterClient
from support.lab import Run, needs_lab, wait_until
from support.playbooks import only_run, play, start, valid_records
from support.rollouts import last_words, roll_out

pytestmark = needs_lab
GUEST = {"testbed_lab": {"updater": "overlay", "copies": 1}}
TRIALS = {"testbed_allow_power_cut": True, "resilience_trials": 1, "resilience_phase": ["install"]}
REBOOT = ("-e", "update_reboot=true")
IS_NEW = "dpkg-query -W libc6 | grep -q +lab1"
IN_LIBC = "until pgrep -f '[/]libc6.*postinst configure'; do sleep 0.3; done"
PROTECTION = (
    "findmnt -n -o FSTYPE /; findmnt -n -o VFS-OPTIONS /media/root-ro; findmnt -n -o OPTIONS /boot/firmware; "
    "cat /boot/firmware/cmdline.txt /media/root-ro/etc/fstab"
)
SECTORS_WRITTEN = "awk '{ print $7 }' /sys/block/vda/stat"


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tested")
    result = play(folder, "resilience", {"bench": GUEST | TRIALS})
    assert result.returncode == 0, result.stdout
    return only_run(folder)


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": GUEST})) as run:
        yield run.site("one")


@pytest.fixture
def site(guest):
    return guest.restored()


def sh(site, command):
    done = site.sudo(command)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_a_cut_damages_the_real_root_and_the_trial_repairs_it(tested):
    control, trial = (it for it in valid_records(tested) if it["kind"] in ("control", "trial"))
    assert control["outcome"] == "clean"
    assert control["conditions"]["overlay_root"]
    assert trial["outcome"] == "needs_repair"
    assert "dpkg_interrupted" in [finding["code"] for finding in trial["findings"]]


def test_trials_rewind_the_real_root(site, tmp_path):
    before = sh(site, PROTECTION)
    result = play(tmp_path, "resilience", {"one": site.vars | TRIALS | {"testbed_restore": "rewind"}})
    assert result.returncode == 0, result.stdout
    site.power_cycle()
    assert sh(site, f"! {IS_NEW} && test ! -e /var/lib/edgelab-testbed/new && {PROTECTION}") == before


def test_looking_and_refusing_write_nothing_to_the_disk(site, tested, tmp_path):
    hosts = {"one": site.vars}
    written = sh(site, f"echo 21.5 >/srv/readings.csv && sync && {SECTORS_WRITTEN}")

    refused = roll_out(tmp_path, hosts, source=tested)
    assert refused.statuses == {"one": "not_tried"}
    assert "Set update_reboot: true" in refused.reasons["one"]

    checked = roll_out(tmp_path, hosts, "--check", *REBOOT, source=tested)
    assert "in memory: /srv/readings.csv" in checked.stdout
    assert "its reboot will discard" in checked.reasons["one"]

    assert play(tmp_path, "status", hosts).returncode == 0
    assert play(tmp_path, "recover", hosts).returncode == 0
    assert last_words(tmp_path, "health")["one"]["status"] == "healthy"
    assert "disable_overlayfs" in play(tmp_path, "harden", hosts).stdout
    assert sh(site, f"sync && {SECTORS_WRITTEN}") == written


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ("echo '# a new key' >>/home/lab/.ssh/authorized_keys", "/home/lab/.ssh/authorized_keys only in memory"),
        ("cd /boot/firmware && mount -o remount,rw . && sed -i 's/overlayroot=tmpfs //' cmdline.txt", "turned off"),
        ("cd /boot/firmware && mount -o remount,rw . && sed -i 's/$/ overlayroot=disabled/' cmdline.txt", "turned off"),
        ("mkdir /srv/units && mount --bind /srv/units /usr/share/base-files", "/usr/share/base-files is another"),
    ],
    ids=["login", "switched-off", "disabled", "mount"],
)
def test_a_device_that_the_update_would_harm_is_refused(site, tested, tmp_path, change, words):
    sh(site, change)
    result = roll_out(tmp_path, {"one": site.vars}, *REBOOT, source=tested)
    assert result.statuses == {"one": "not_tried"}
    assert words in result.reasons["one"]


def verb(site, name):
    return site.as_root(UpdaterClient("apt", shell=None).script(name)).stdout


def test_the_advised_copy_keeps_a_secret_file_as_it_is_and_clears_the_refusal(site):
    secret, link = "/etc/wireguard/wg0.conf", "/etc/systemd/system/multi-user.target.wants/vpn.service"
    sh(site, f"install -D -m 600 /etc/hostname {secret} && ln -s /etc/hostname {link}")
    assert f"{secret} {link} only in memory" in verb(site, "obstacles")
    sh(site, f"overlayroot-chroot install -D -m 644 /etc/hostname {secret}")
    assert secret in verb(site, "obstacles")
    sh(site, f"tar -c {secret} {link} | overlayroot-chroot tar -x -C /")
    assert verb(site, "obstacles") == ""


def test_a_full_overlay_is_a_finding(site):
    sh(site, "mount -o remount,size=8M /media/root-rw && ! cat /dev/zero >/srv/log")
    assert "finding disk_full the overlay" in verb(site, "examine")


def test_a_script_waits_for_a_late_boot_partition_and_changes_nothing_without_one(site):
    sh(site, "umount /boot/firmware")
    assert "error the real root cannot be made writable" in verb(site, "update")
    sh(site, "printf '#!/bin/sh\\necho starting' >/usr/local/sbin/systemctl && chmod +x /usr/local/sbin/systemctl")
    sh(site, "setsid sh -c 'sleep 20; mount /boot/firmware' >/dev/null 2>&1 &")
    assert "/boot/firmware/config.txt" in verb(site, "baseline")


def test_an_update_lasts_and_leaves_the_device_read_only(site, tested, tmp_path):
    before = sh(site, f"touch /srv/only-in-memory && {PROTECTION}")
    check = {"testbed_checks": ["findmnt -n -t overlay /"]}
    result = roll_out(tmp_path, {"one": site.vars | check}, *REBOOT, source=tested, soak=10)
    assert result.statuses == {"one": "updated"}
    assert result.reasons["one"].endswith("after a reboot.")
    assert sh(site, PROTECTION) == before
    site.power_cycle()
    sh(site, f"{IS_NEW} && dpkg --audit && ! ls /srv/only-in-memory /etc/systemd/system/edgelab* 2>/dev/null | grep .")
    assert sh(site, "ls /var/lib/edgelab-testbed") == "tested-run\n"


def test_a_rollback_is_verified_after_a_reboot_and_lasts(site, tested, tmp_path):
    state = f"dpkg-query -W; {PROTECTION}"
    before = sh(site, state)
    result = roll_out(tmp_path, {"one": site.vars | {"testbed_checks": [f"! {IS_NEW}"]}}, *REBOOT, source=tested)
    assert result.statuses == {"one": "rolled_back"}
    assert result.stdout.count("one: rebooting") == 2
    site.power_cycle()
    assert sh(site, state) == before
    assert "libc6" in sh(site, "cat /var/lib/edgelab-testbed/failed-versions")


def test_a_rollout_goes_on_after_a_power_cut(site, tested, tmp_path):
    before = sh(site, PROTECTION)
    with start(tmp_path, "update", {"one": site.vars}, "-e", f"update_from={tested} update_soak=0", *REBOOT) as process:
        wait_until(lambda: site.ssh(IN_LIBC).returncode == 0, 900)
        assert sh(site, "findmnt -n -o VFS-OPTIONS /media/root-ro").startswith("ro,")
        site.power_cycle()
        assert sh(site, "findmnt -n -o FSTYPE /") == "overlay\n"
        print(process.communicate(timeout=1800)[0])
    assert last_words(tmp_path)["one"]["status"] == "updated"
    assert "It was interrupted 1 time." in last_words(tmp_path)["one"]["reason"]
    assert sh(site, f"{IS_NEW} && dpkg --audit && {PROTECTION}") == before


def test_recover_repairs_the_real_root(site, tmp_path):
    sh(site, "overlayroot-chroot sh -c ': >/usr/bin/mbw'")
    result = play(tmp_path, "recover", {"one": site.vars})
    assert last_words(tmp_path, "health")["one"]["status"] == "repaired", result.stdout
    assert "the real root has changed" in json.dumps(last_words(tmp_path, "health")["one"]["notes"])
    site.power_cycle()
    sh(site, "test -s /usr/bin/mbw")


def test_a_boot_without_the_overlay_is_reported(site, tmp_path):
    # The initramfs then fails to set the overlay up, and goes on.
    sh(site, "overlayroot-chroot sh -c 'echo false >/etc/overlayroot.conf'")
    site.power_cycle()
    play(tmp_path, "recover", {"one": site.vars}, "--check")
    assert "overlay_off" in [it["code"] for it in last_words(tmp_path, "health")["one"]["findings"]]
