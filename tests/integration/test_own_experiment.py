"""The callback outcomes records the outages in a user's own playbook."""

import json
import sys

import pytest
import yaml
from support.lab import needs_lab
from support.playbooks import CHECKOUT, only_run, play, valid_records
from support.plugs import EmulatedPlug
from support.simulated import SimulatedDevice

EXAMPLE = {"import_playbook": str(CHECKOUT / "examples/own_experiment.yml")}
LAB = {"testbed_lab": {}, "testbed_allow_power_cut": True, "cut_after": 3}
#: Its ssh fails at once, as for a host that is down.
DOWN = {"ansible_ssh_executable": "/bin/false"}
WAIT = {"name": "Wait", "wait_for_connection": {"timeout": 1}}
#: Answers for a host that is up.
ANSWER = {"ping": {}, "vars": {"ansible_connection": "local", "ansible_python_interpreter": sys.executable}}


def run(folder, plays, hosts, *arguments):
    (folder / "play.yml").write_text(yaml.safe_dump(plays))
    return play(folder, folder / "play.yml", hosts, *arguments)


def play_of(*tasks):
    return {"hosts": "testbed", "gather_facts": False, "tasks": list(tasks)}


def switch(plug, state, **keywords):
    options = plug.options | {"state": state, "off_seconds": 1}
    return {"name": f"Switch {state}", "edgelab.testbed.smart_plug": options, **keywords}


@pytest.fixture
def plug():
    with EmulatedPlug() as emulated:
        yield emulated


def status_of(folder):
    return json.loads((folder / "summary.json").read_text())["status"]


@needs_lab
def test_the_example_leaves_records_facts_and_a_report_for_a_lab_guest(tmp_path):
    start = play_of({"include_role": {"name": "edgelab.testbed._lab"}})
    # Wherever the cut has landed, the guest is restored, so that the reboot starts from a sound system.
    restore = {"shell": "{{ testbed_restore.command }}", "delegate_to": "localhost"}
    reboot = play_of(restore, {"name": "Reboot", "reboot": {}, "become": True})
    result = run(tmp_path, [start, reboot, play_of(restore), EXAMPLE], {"pi": LAB})
    folder = only_run(tmp_path)
    rebooted, cut = records = valid_records(folder)
    assert (rebooted["cause"], rebooted["power_cycles"], rebooted["answered"]) == ("reboot", 0, True), result.stdout
    assert (cut["cause"], cut["power_cycles"], cut["answered"]) == ("power_cut", 1, True), result.stdout
    assert cut["power_off"] < cut["power_on"] < cut["answered_at"]
    assert cut["downtime"] > 5
    assert (cut["site"], cut["label"]) == ("lab", "lab-apt")
    # The example's last task fails only if the cut has interrupted dpkg.
    assert bool(cut["failed_tasks"]) == bool(result.returncode)
    assert json.loads((folder / "facts/pi.json").read_text())["testbed_records"] == records
    assert "The host answered again after 2 of 2 outages." in result.stdout
    assert "The plug is emulated." in (folder / "report.html").read_text()


@needs_lab
def test_the_example_records_a_lab_guest_that_never_returns(tmp_path):
    start = play_of(
        {"include_role": {"name": "edgelab.testbed._lab"}},
        {"shell": "systemctl mask ssh.service ssh.socket && sync", "become": True},
    )
    result = run(tmp_path, [start, EXAMPLE], {"pi": LAB | {"boot_timeout": 15}})
    (record,) = valid_records(only_run(tmp_path))
    assert (record["answered"], record["answered_at"], record["downtime"]) == (False, None, None)
    assert record["failed_tasks"] == [{"task": "Wait for the host", "result": "failed"}]
    assert result.returncode == 2
    assert "The host answered again after 0 of 1 outage." in result.stdout
    assert "The host did not answer." in (only_run(tmp_path) / "junit.xml").read_text()


def test_the_example_needs_consent(tmp_path, plug):
    result = run(tmp_path, [EXAMPLE], {"pi": DOWN | {"testbed_power": plug.options}})
    assert "Set testbed_allow_power_cut" in result.stdout
    assert plug.switched == []


def test_cuts_until_the_host_answers_are_one_outage_with_the_tasks_that_failed(tmp_path, plug):
    first = [switch(plug, "cycled"), {"block": [WAIT], "rescue": [switch(plug, "cycled"), ANSWER]}]
    check = {"name": "Check", "fail": {}}
    second = [switch(plug, "off", no_log=True), switch(plug, "on", no_log=True), ANSWER, check]
    plays = [play_of(*first, check | {"ignore_errors": True}, *second)]
    result = run(tmp_path, plays, {"pi": DOWN | {"testbed_run": "{{ 'mi' ~ 'ne' }}", "testbed_label": "gateway"}})
    assert "Callback dispatch" not in result.stdout
    one, two = valid_records(tmp_path / "results/mine")
    assert [(it["power_cycles"], it["answered"], it["label"]) for it in (one, two)] == [
        (2, True, "gateway"),
        (1, True, "gateway"),
    ]
    assert one["failed_tasks"] == [{"task": "Wait", "result": "rescued"}, {"task": "Check", "result": "ignored"}]
    assert two["failed_tasks"] == [{"task": "Check", "result": "failed"}]
    assert "After 1 of those answers, a task failed." in result.stdout
    assert status_of(tmp_path / "results/mine") == "gate_failed"


def test_only_a_task_that_reached_the_host_counts_as_its_answer(tmp_path, plug):
    elsewhere = {"ping": {}, "delegate_to": "localhost"}
    tasks = [switch(plug, "cycled"), WAIT | {"failed_when": False}, elsewhere, {"debug": {}}]
    run(tmp_path, [play_of(*tasks)], {"pi": DOWN})
    assert [record["answered"] for record in valid_records(only_run(tmp_path))] == [False]
    assert status_of(only_run(tmp_path)) == "gate_failed"


def test_a_host_that_is_left_without_power_is_not_blamed(tmp_path, plug):
    result = run(tmp_path, [play_of(switch(plug, "off"), WAIT)], {"pi": DOWN})
    (record,) = valid_records(only_run(tmp_path))
    assert (record["power_on"], record["answered"]) == (None, None)
    assert "The power was not switched on again." in result.stdout
    assert status_of(only_run(tmp_path)) == "unfinished"


def test_a_playbook_without_an_outage_leaves_no_results(tmp_path, plug):
    tasks = [switch(plug, "on"), switch(plug, "cycled", check_mode=True), WAIT]
    result = run(tmp_path, [play_of(*tasks)], {"pi": DOWN})
    assert "timed out" in result.stdout
    assert not (tmp_path / "results").exists()


def test_our_own_run_gains_no_boot_record_and_a_users_record_is_stored_once(tmp_path, plug):
    mine = {"schema": 1, "id": "mine", "kind": "note", "host": "pi"}
    add = {"set_fact": {"testbed_records": "{{ ansible_facts.testbed_records + [mine] }}"}, "vars": {"mine": mine}}
    (tmp_path / "roles/cycle/tasks").mkdir(parents=True)
    (tmp_path / "roles/cycle/tasks/main.yml").write_text(yaml.safe_dump([switch(plug, "cycled")]))
    plays = [{"import_playbook": "edgelab.testbed.resilience"}, play_of(add, add)]
    with SimulatedDevice(tmp_path / "pi") as device:
        settings = {"resilience_trials": 1, "testbed_prepare": [str(tmp_path / "roles/cycle")]}
        result = run(tmp_path, plays, {"pi": device.variables | settings})
    assert False in plug.switched, result.stdout
    lines = (only_run(tmp_path) / "records.jsonl").read_text().splitlines()
    assert [json.loads(line)["kind"] for line in lines] == ["plan", "control", "trial", "note"], result.stdout
