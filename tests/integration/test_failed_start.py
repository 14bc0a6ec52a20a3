"""A run that stops before its first trial: whose fault that is called, and the next run of the same name."""

import json
import os

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.claim import claim_results
from support.playbooks import play, valid_records
from support.simulated import SimulatedDevice

NAME = ("-e", "testbed_run=night")


@pytest.fixture
def device(tmp_path):
    with SimulatedDevice(tmp_path / "device") as device:
        yield device


def role(folder, tasks):
    (folder / "role/tasks").mkdir(parents=True)
    (folder / "role/tasks/main.yml").write_text(tasks)
    return {"testbed_prepare": [str(folder / "role")]}


def summary_of(folder):
    return json.loads((folder / "results/night/summary.json").read_text())


def test_a_failed_host_starts_again_with_new_settings_and_the_others_keep_their_trials(tmp_path, device):
    with SimulatedDevice(tmp_path / "other") as other:
        failing = other.variables | role(tmp_path, "- fail: {msg: no room}") | {"resilience_trials": 3}
        assert play(tmp_path, "resilience", {"good": device.variables, "bad": failing}, *NAME).returncode
        again = play(tmp_path, "resilience", {"bad": other.variables}, *NAME)
    assert again.returncode == 0, again.stdout
    assert "no room" not in again.stdout
    assert summary_of(tmp_path)["resilience"]["debian"]["trials"] == 2
    assert "stop" in [record["kind"] for record in valid_records(tmp_path / "results/night")]


def test_the_update_that_a_failed_control_has_spent_is_rewound(tmp_path):
    with SimulatedDevice(tmp_path / "device", failing_updates=[1]) as device:
        hosts = {"pi": device.variables | {"testbed_restore": "rewind"}}
        assert play(tmp_path, "resilience", hosts, *NAME).returncode
        again = play(tmp_path, "resilience", hosts, *NAME)
    assert again.returncode == 0, again.stdout
    assert "restoring the starting state" in again.stdout.partition("freezing")[0]
    assert again.stdout.count("\ncontrol ") == 1


def test_a_run_that_is_still_starting_keeps_its_name(tmp_path, device):
    claim_results(tmp_path / "results/night/logs/pi", "pi", os.getpid())
    result = play(tmp_path, "resilience", {"pi": device.variables}, *NAME)
    assert "Another run of this name" in result.stdout
    assert not valid_records(tmp_path / "results/night")


@pytest.mark.parametrize(
    ("tasks", "message"),
    [
        ("- include_role: {name: edgelab.testbed.harden}\n  vars: {harden_state: gone}", "harden_state"),
        ("- edgelab.testbed._run: {step: none}", "has no step"),
        ("- fail: {msg: no room}", "no room"),
        ("- assert: {that: item < 2, fail_msg: too many}\n  loop: [1, 2]", "too many"),
    ],
    ids=["argument spec", "our action", "fail", "assert in a loop"],
)
def test_a_refusal_in_a_preparation_role_is_no_failure_of_the_rig(tmp_path, device, tasks, message):
    result = play(tmp_path, "resilience", {"pi": device.variables | role(tmp_path, tasks)}, *NAME)
    summary = summary_of(tmp_path)
    assert result.returncode
    assert (summary["status"], summary["rig_faults"]) == ("refused", []), result.stdout
    assert message in summary["refusals"][0]["reason"]
    assert "Refused, pi: " in result.stdout
    assert "rig failed" not in (result.stdout + (tmp_path / "results/night/report.html").read_text()).lower()
    assert valid_records(tmp_path / "results/night")[-1]["fault"] == "input"


@pytest.mark.parametrize("playbook", ["resilience", "sweep", "benchmark"])
def test_a_refused_image_is_no_failure_of_the_rig(tmp_path, playbook):
    (tmp_path / "page.img").write_text("<html>404</html>")
    host = {"testbed_lab": {"image": str(tmp_path / "page.img")}, "testbed_allow_power_cut": True}
    result = play(tmp_path, playbook, {"pi": host | {"benchmark_engine": "packages"}}, *NAME)
    summary = summary_of(tmp_path)
    assert (summary["status"], summary["rig_faults"]) == ("refused", []), result.stdout
    assert "unknown format" in summary["refusals"][0]["reason"]


def test_a_failed_installation_is_still_a_failure_of_the_rig(tmp_path, device):
    tasks = "- fail: {msg: no mirror}\n  vars: {__testbed_is_rig_fault: true}"
    play(tmp_path, "resilience", {"pi": device.variables | role(tmp_path, tasks)}, *NAME)
    assert (summary_of(tmp_path)["status"], summary_of(tmp_path)["refusals"]) == ("rig_failed", [])
