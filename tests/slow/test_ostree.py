"""The ostree updater on a guest that boots from OSTree."""

import json
from contextlib import closing

import pytest
from support.lab import Run, needs_lab
from support.playbooks import only_run, play, valid_records
from support.rollouts import kept_run, last_words, roll_out

pytestmark = needs_lab
LAB = {"updater": "ostree", "copies": 1}
IS_NEW = "dpkg-query -W libc6 | grep -q +lab1"
REBOOT = ("-e", "update_reboot=true")


@pytest.fixture(scope="module")
def guest(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"pi": {"testbed_lab": LAB}})) as run:
        yield run.site("pi")


@pytest.fixture
def site(guest):
    return guest.restored()


def host(site, **variables):
    """As a real device, whose updater is detected, and which no snapshot restores."""
    return {"pi": {name: value for name, value in site.vars.items() if name != "testbed_restore"} | variables}


def deployments(site):
    """The version of each, the default's first, with a star for the booted one."""
    return site.sudo("ostree admin status | awk '/^\\*/ { printf \"*\" } /Version:/ { print $2 }'").stdout.split()


@pytest.fixture(scope="module")
def tested(guest, tmp_path_factory):
    return kept_run(tmp_path_factory.mktemp("tested"), lambda script: guest.as_root(script).stdout, "ostree")


def test_a_cut_in_the_deployment_is_clean_and_the_update_is_rewound(site, tmp_path):
    trials = {"testbed_allow_power_cut": True, "resilience_trials": 1, "resilience_phase": ["install"]}
    result = play(tmp_path, "resilience", host(site, **trials), seconds=3600)
    assert result.returncode == 0, result.stdout
    trial = [record for record in valid_records(only_run(tmp_path)) if record["kind"] == "trial"][-1]
    assert (trial["updater"], trial["outcome"]) == ("ostree", "clean")
    assert deployments(site) == ["*1", "2"]


def test_a_rollout_is_proved_after_a_reboot_even_with_a_read_only_sysroot(tested, site, tmp_path):
    site.sudo("ostree config --repo=/ostree/repo set sysroot.readonly true; echo mine >/etc/site.conf")
    site.reboot()
    assert site.sudo("test -w /sysroot").returncode == 1
    assert roll_out(tmp_path, host(site), *REBOOT, source=tested).statuses == {"pi": "updated"}
    assert deployments(site) == ["*2", "1"]
    assert site.ssh(f"{IS_NEW} && cat /etc/site.conf").stdout == "mine\n"
    assert play(tmp_path, "status", host(site)).returncode == 0
    assert last_words(tmp_path, "health")["pi"]["patch_level"]["tested_run"] == tested.name


def test_a_device_that_is_cut_off_by_its_new_deployment_rolls_back_by_itself(tested, site, tmp_path):
    lockout = f"if {IS_NEW}; then echo later >/etc/site.conf; echo DenyUsers lab >/etc/ssh/sshd_config.d/a.conf; fi"
    unit = f"[Unit]\nBefore=ssh.service\n[Service]\nType=oneshot\nExecStart=sh -c '{lockout}'\n"
    unit += "[Install]\nWantedBy=multi-user.target\n"
    site.as_root(f"cat >/etc/systemd/system/lockout.service <<'END'\n{unit}END\nsystemctl enable lockout")
    result = roll_out(tmp_path, host(site, update_confirm=60), *REBOOT, source=tested)
    assert result.statuses == {"pi": "rolled_back"}
    assert "/var/lib/edgelab-testbed/aside" in result.reasons["pi"]
    assert deployments(site) == ["*1"]
    assert site.sudo("cat /var/lib/edgelab-testbed/aside/*/etc/site.conf").stdout == "later\n"


def test_recover_deploys_a_damaged_system_again_and_the_roles_do_only_what_fits(site, tmp_path):
    assert "booted from OSTree" in play(tmp_path, "provision", host(site)).stdout
    assert "is hardened: has a watchdog" in play(tmp_path, "harden", host(site)).stdout
    site.sudo(": >$(echo /ostree/deploy/*/deploy/*.0)/usr/bin/sqlite3")
    assert "set recover_reboot: true" in " ".join(play(tmp_path, "recover", host(site)).stdout.split())
    assert "deploy_again" in play(tmp_path, "recover", host(site), "-e", "recover_reboot=true").stdout
    play(tmp_path, "status", host(site))
    assert not last_words(tmp_path, "health")["pi"]["condition"]["reboot_pending"]
    assert site.ssh("ls /etc/systemd/system.conf.d && sqlite3 :memory: 'select 7'").stdout.split() == [
        "00-edgelab-harden.conf",
        "7",
    ]


def test_a_sweep_goes_from_a_sound_old_deployment_to_a_sound_new_one(tmp_path):
    result = play(tmp_path, "sweep", {"pi": {"testbed_lab": LAB}}, "-e", "sweep_seed=1 sweep_states=24 sweep_minutes=2")
    assert result.returncode == 0, result.stdout
    states = [it for it in valid_records(only_run(tmp_path)) if it["kind"] == "state" and it["origin"] != "torn"]
    states.sort(key=lambda state: state["state"])
    assert [(it["versions"], it["findings"]) for it in (states[0], states[-1])] == [("old", []), ("new", [])]
    assert json.loads((only_run(tmp_path) / "summary.json").read_text())["sweeps"][0]["booted"] > 0
