"""Workloads and the second cut, on a simulated device. The workload's data is a file on the controller."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import EdgelabError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Link, Login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.index import RecordIndex
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.junit import junit_lines
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.table import closing_table
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import baseline, checks, control, trial
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.experiment import Experiment
from support.playbooks import valid_records
from support.simulated import SimulatedDevice

SOUND = "awk '$1 > 9999'"
AFTER_A_CUT = "if [ -e FOLDER/state-cuts ]; then {}; else " + SOUND + "; fi"
ALONE = {"resilience_during": "workload", "testbed_restore": "rewind"}
# The fate, the workload's verify, and the variables.
CASES = {
    "kept": ({}, SOUND, {}),
    "lost": ({}, AFTER_A_CUT.format("tail -n 2"), {"resilience_min_clean_rate": 1}),
    "unreadable": ({}, AFTER_A_CUT.format("echo '<b>malformed' >&2; exit 1"), {}),
    "lost at the reboot": ({}, AFTER_A_CUT.replace("state-cuts", "state-rebooted").format("tail -n 1"), {}),
    "spoilt": ({}, AFTER_A_CUT.format("exit 1"), ALONE | {"resilience_trials": 2}),
    "dead": ({"dead_boots": 2}, SOUND, {}),
    "blind": ({}, "true", {}),
    "alone": ({"up_to_date": True, "obstacles": ["The device's root is an overlay, so"]}, SOUND, ALONE),
    "alone and damaged": ({"damage": ["finding file_empty /usr/bin/app"]}, SOUND, ALONE),
    "twice": ({"quirks": ["note under_voltage since the boot"]}, None, {"resilience_fault": "power_twice"}),
    "plain": ({}, None, {}),
}


def junit_of(records):
    return "".join(junit_lines(RecordIndex(records), summarise(records)))


def run_case(name, folder):
    fate, verify, more = CASES[name]
    with SimulatedDevice(folder / "device", **fate) as device:
        variables = device.variables | more
        if verify:
            command = "for n in $(seq 9999); do echo $n; sleep 0.02; done"
            verify = verify.replace("FOLDER", str(device.folder))
            variables["testbed_workload"] = {"command": command, "verify": verify, "runs_on": "controller"}
        link, run = Link(Login(str(device.ssh), ("--", str(device.folder)))), RunFolder.create(folder, folder.name)
        experiment = Experiment(read_bench("pi", variables), read_design(variables, 1), link, run, lambda _: None)
        try:
            checks.write_plan(experiment, [])
            baseline.run_baseline(experiment)
            control.run_control(experiment)
            for number in range(1, experiment.design.trials + 1):
                experiment.number = number
                while trial.restore_before_trial(experiment) or trial.run_trial(experiment):
                    pass
        except EdgelabError as error:
            return str(error), device.folder
        return valid_records(run.path), device.folder


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("run") for _ in CASES]
    with ThreadPoolExecutor(3) as pool:
        return dict(zip(CASES, pool.map(run_case, CASES, folders), strict=True))


@pytest.mark.parametrize(
    ("name", "outcome", "lost"),
    [
        ("kept", "clean", 0),
        ("lost", "data_lost", 2),
        ("unreadable", "data_lost", None),
        ("lost at the reboot", "data_lost", 1),
        ("dead", "lost", None),
        ("alone", "clean", 0),
        ("alone and damaged", "needs_repair", 0),
    ],
)
def test_the_outcome(runs, name, outcome, lost):
    record = runs[name][0][-1]
    assert (record["outcome"], record["data"]["lost"], record["data"]["acknowledged"] > 2) == (outcome, lost, True)


def test_a_loss_is_in_the_table_the_gate_and_junit(runs):
    records = runs["lost"][0]
    summary = summarise(records)
    assert (summary["status"], summary["resilience"]["debian"]["data"]["lost"]) == ("gate_failed", 2)
    assert "1 lost data" in summary["answer"][0]
    for text in (closing_table(records, summary), junit_of(records)):
        assert "Lost 2 of" in " ".join(text.split())
    assert "&lt;b&gt;malformed" in junit_of(runs["unreadable"][0])


def test_a_verify_that_cannot_fail_stops_the_run_before_the_update_is_spent(runs):
    message, device = runs["blind"]
    assert ("cannot fail" in message, (device / "updates").exists()) == (True, False)


def test_one_trials_damage_to_the_data_is_not_counted_again(runs):
    assert "has left its data unfit for another" in runs["spoilt"][0]


def test_alone_it_neither_updates_nor_rewinds(runs):
    records, device = runs["alone"]
    assert (records[-1]["cut"]["phase"], records[-1]["conditions"]["during"]) == ("workload", "workload")
    assert [name for name in ("frozen", "updates", "rewound") if (device / name).exists()] == []


def test_a_second_cut_and_a_weak_supply_are_recorded(runs):
    records, device = runs["twice"]
    assert (records[-1]["cut"]["second"]["during"], (device / "power-ons").read_text()) == ("start", "xx")
    assert (records[-1]["under_voltage"], "weak supply" in summarise(records)["warnings"][0]) == (True, True)


def test_faults_are_never_pooled_and_a_plain_run_has_no_new_field(runs):
    summary = summarise(runs["plain"][0] + runs["twice"][0])
    assert {label: own["trials"] for label, own in summary["resilience"].items()} == {
        "debian": 1,
        "debian (power_twice)": 1,
    }
    assert "no ranking" in summary["answer"][0]
    assert [word for word in ('"fault"', '"data"', '"workload"') if word in json.dumps(runs["plain"][0])] == []
