"""Trials, recover and harden on the guest that runs the real dnf5. It is a stand-in: Debian testing, not Fedora."""

from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script
from support.dnf import STATE_5
from support.lab import Run, needs_lab, wait_until
from support.playbooks import only_run, play, valid_records

pytestmark = needs_lab
GUEST = {"testbed_lab": {"updater": "dnf5"}}
ONE_CUT = {
    "testbed_allow_power_cut": True,
    "resilience_trials": 1,
    "resilience_phase": "install",
    "resilience_seed": 5,
    "resilience_boot_timeout": 600,
}


@pytest.fixture
def site(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": GUEST})) as run:
        yield run.site("one")


def control_and_trial(folder, **variables):
    result = play(folder, "resilience", {"lab-dnf5": GUEST | ONE_CUT | variables})
    print(result.stdout)
    assert result.returncode == 0
    records = valid_records(only_run(folder))
    control = next(record for record in records if record["kind"] == "control")
    assert (control["outcome"], control["label"], control["updater"]) == ("clean", "lab-dnf5", "dnf")
    assert records[-1]["cut"]["phase"] == "install"
    return records[-1]


def test_a_cut_in_the_transaction_is_seen_and_leaves_a_device_that_can_be_mended(tmp_path):
    trial = control_and_trial(tmp_path)
    assert trial["outcome"] in ("clean", "needs_repair", "silent_damage")
    assert "transaction_unfinished" in {finding["code"] for finding in trial["findings"]}


def test_hardened_it_repairs_itself(tmp_path):
    trial = control_and_trial(tmp_path, testbed_prepare=["edgelab.testbed.harden"])
    assert (trial["outcome"], trial["repairs"]) == ("clean", [])
    assert "finish_transaction" in trial["self_repair"]["repairs"]


def test_recover_repairs_a_real_cut_and_a_torn_state(site, tmp_path):
    with ThreadPoolExecutor() as pool:
        pool.submit(site.sudo, "dnf -y upgrade")
        in_mid_transaction = "until grep -qs ' 2 ' /usr/share/edge/*/part000; do sleep 0.1; done"
        wait_until(lambda: site.ssh(in_mid_transaction).returncode == 0)
        site.plug("turn_off")
    site.plug("turn_on")
    wait_until(lambda: site.ssh("true").returncode == 0, 900)
    # A cut does this only in a moment too short to aim at.
    assert site.sudo(f": >{STATE_5}/packages.toml").returncode == 0
    result = play(tmp_path, "recover", {"pi": site.vars | {"testbed_updater": "dnf"}})
    print(result.stdout)
    health = valid_records(only_run(tmp_path))[-1]
    assert (result.returncode, health["status"]) == (0, "repaired")
    assert {"set_history_aside", "finish_transaction"} <= set(health["repairs"])
    assert site.sudo("dnf -q check && edge-agent").stdout.split() == ["2", "2", "ready"]


def test_rewind_puts_the_boot_files_back_on_a_real_fat_partition(site):
    def run(verb):
        reply = site.as_root(script.assemble("dnf", {}, verb))
        assert reply.returncode == 0, reply.stdout + reply.stderr

    sums = "find /boot -type f -exec cksum {} + | sort"
    before = site.sudo(sums).stdout
    run("stage rewind")
    change = "cd /boot/firmware && echo newer >vmlinuz && rm cmdline.txt && mkdir more && echo x >more/board.dtb"
    assert site.sudo(change).returncode == 0
    run("rewind")
    assert site.sudo(sums).stdout == before != ""
