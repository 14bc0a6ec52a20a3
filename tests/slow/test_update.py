"""Rollouts on real guests, of an update that a real trial has tested."""

import json
import os
import signal
from contextlib import closing

import pytest
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.playbooks import only_run, play, start
from support.rollouts import kept_run, last_words, roll_out

pytestmark = needs_lab
IS_NEW = "dpkg-query -W libc6 | grep -q +lab1"
IN_LIBC = "until pgrep -f '[/]libc6.*postinst configure'; do sleep 0.3; done"


def trial_run(folder, **lab):
    host = {"testbed_lab": {**lab, "copies": 1}, "testbed_allow_power_cut": True, "resilience_trials": 1}
    result = play(folder, "resilience", {"bench": host | {"resilience_phase": ["install"]}})
    assert result.returncode == 0, result.stdout
    return only_run(folder)


@pytest.fixture(scope="module")
def tested(tmp_path_factory):
    return trial_run(tmp_path_factory.mktemp("tested"))


@pytest.fixture
def sites(tmp_path_factory):
    runs = []

    def make(*names):
        runs.append(Run(tmp_path_factory.mktemp("lab"), {name: {"testbed_lab": {}} for name in names}))
        return [runs[-1].site(name) for name in names]

    yield make
    for run in runs:
        run.close()


def rolling_out(folder, hosts, tested):
    return start(folder, "update", hosts, "-e", f"update_from={tested} update_soak=10")


def test_a_good_update_reaches_every_lab_device(tested, tmp_path):
    hosts = {name: {"testbed_lab": {}} for name in ("one", "two")}
    result = roll_out(tmp_path, hosts, "-e", "update_reboot=true", source=tested, soak=10)
    assert (result.returncode, result.statuses) == (0, {"one": "updated", "two": "updated"})
    assert set(result.reasons.values()) == {"5 packages changed, and it was well for 10 s after a reboot."}
    assert result.stdout.index("one: updated") < result.stdout.index("two: updating")


def test_one_that_breaks_a_check_is_rolled_back_on_the_first_and_reaches_no_other(tested, sites, tmp_path):
    one, two = sites("one", "two")
    before = [site.ssh(f"dpkg-query -W; {BOOT_ID}").stdout for site in (one, two)]
    checks = {"testbed_checks": [f"! {IS_NEW}"]}
    result = roll_out(tmp_path, {"one": one.vars | checks, "two": two.vars | checks}, source=tested, soak=10)
    assert (result.returncode > 0, result.statuses) == (True, {"one": "rolled_back", "two": "not_tried"})
    assert [site.ssh(f"dpkg-query -W; {BOOT_ID}").stdout for site in (one, two)] == before
    assert (one.sudo("dpkg --audit").stdout, two.sudo("grep -c +lab1 /var/log/dpkg.log").stdout[:1] in ("", "0")) == (
        "",
        True,
    )


def test_a_second_run_finishes_what_a_killed_controller_began(tested, sites, tmp_path):
    one, two = sites("one", "two")
    hosts = {"one": one.vars, "two": two.vars}
    with rolling_out(tmp_path, hosts, tested) as process:
        wait_until(lambda: one.ssh(IN_LIBC).returncode == 0, 900)
        os.killpg(process.pid, signal.SIGKILL)
    assert {host: it["status"] for host, it in last_words(tmp_path).items()} == {"one": "failed", "two": "not_tried"}
    result = roll_out(tmp_path, hosts, source=tested, soak=10)
    assert (result.returncode, result.statuses["two"]) == (0, "updated")
    assert result.statuses["one"] == "updated"
    assert [site.sudo(f"{IS_NEW} && dpkg --audit && echo ok").stdout for site in (one, two)] == ["ok\n"] * 2


def test_a_hardened_device_loses_power_in_mid_rollout_repairs_itself_and_says_so(tested, sites, tmp_path):
    (site,) = sites("one")
    hosts = {"one": site.vars | {"harden_notify": "test -e /root/network || sleep 999; cat >>/root/heard"}}
    assert play(tmp_path, "harden", hosts).returncode == 0
    with rolling_out(tmp_path, hosts, tested) as process:
        wait_until(lambda: site.ssh(IN_LIBC).returncode == 0, 900)
        site.plug("turn_off")
        site.plug("turn_on")
        said, _ = process.communicate(timeout=1800)
    print(said)
    assert (process.returncode, last_words(tmp_path)["one"]["status"]) == (0, "updated")
    assert "It was interrupted 1 time." in last_words(tmp_path)["one"]["reason"]

    status = play(tmp_path, "recover", hosts, "--check")
    print(status.stdout)
    condition = last_words(tmp_path, "health")["one"]["condition"]
    assert (status.returncode, "Self-repairs: " in status.stdout) == (0, True)
    assert ([repair["sound"] for repair in condition["self_repairs"]], len(condition["unclean_shutdowns"])) == (
        [True],
        1,
    )

    assert site.sudo("ls /root/heard || touch /root/network").stdout == ""
    wait_until(lambda: site.sudo("test -s /root/heard").returncode == 0, 300)
    assert json.loads(site.sudo("cat /root/heard").stdout)["self_repairs"] == condition["self_repairs"]
    boot = site.ssh(BOOT_ID).stdout
    site.sudo("systemctl --no-block reboot")
    wait_until(lambda: site.ssh(f"systemctl -q is-active edgelab-status && {BOOT_ID}").stdout not in ("", boot))
    kept = json.loads(site.sudo("sleep 10; cat /var/lib/edgelab-harden/status.json").stdout)
    assert (kept["unclean_shutdowns"], kept["reboot_pending"]) == (condition["unclean_shutdowns"], False)


def test_a_snapshot_that_fails_after_its_reboot_is_rolled_back_with_another(tmp_path_factory, tmp_path):
    source = trial_run(tmp_path_factory.mktemp("snapshots"), updater="transactional")
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {"updater": "transactional"}}})) as run:
        site = run.site("one")
        booted = "findmnt -n -o FSROOT -T /appliance/usr"
        first = site.ssh(booted).stdout
        host = site.vars | {"testbed_updater": "transactional", "testbed_checks": [f"{booted} | grep -qx {first}"]}
        result = roll_out(tmp_path, {"one": host}, "-e", "update_reboot=true", source=source, soak=10)
        assert (result.statuses, result.stdout.count("one: rebooting")) == ({"one": "rolled_back"}, 2)
        assert site.ssh(booted).stdout == first


def test_a_service_that_crashes_and_is_back_at_once_fails_the_soak(tested, sites, tmp_path):
    (site,) = sites("one")
    unit = f"[Service]\\nRestart=always\\nRestartSec=0\\nExecStart=sh -c 'until {IS_NEW}; do sleep 9; done; sleep 9'\\n"
    assert site.sudo(f'printf "{unit}" >/etc/systemd/system/frail.service; systemctl start frail').returncode == 0
    result = roll_out(tmp_path, {"one": site.vars | {"testbed_services": ["frail"]}}, source=tested, soak=30)
    assert (result.statuses, "service_down frail" in result.reasons["one"]) == ({"one": "rolled_back"}, True)


def test_a_kernel_that_fails_after_its_reboot_is_rolled_back_with_another(tmp_path_factory, tmp_path):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {"update": "full"}}})) as run:
        site = run.site("one")
        state = "uname -r; dpkg -l | grep ^ii | tr -s ' ' | cksum"
        before = site.ssh(state).stdout
        # Its trials would take many minutes.
        source = kept_run(tmp_path, lambda script: site.as_root(script).stdout)
        host = site.vars | {"testbed_checks": [f"test $(uname -r) = {before.split()[0]}"]}
        result = roll_out(tmp_path, {"one": host}, "-e", "update_reboot=true", source=source, soak=10)
        assert (result.statuses, result.stdout.count("one: rebooting")) == ({"one": "rolled_back"}, 2)
        assert site.ssh(state).stdout == before
