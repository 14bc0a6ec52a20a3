"""examples/check_first_pi.yml on a simulated device, which cannot be hardened. tests/slow has a real guest."""

import json
import shutil

from support.playbooks import CHECKOUT, play, valid_records
from support.simulated import SimulatedDevice

PLAYBOOK = CHECKOUT / "examples/check_first_pi.yml"
HOST = "kitchen-pi"


def shared(folder):
    (run,) = (folder / "results/shareable").iterdir()
    records = valid_records(run)
    assert [word for word in (HOST, str(folder), "127.0.0.1") if word in json.dumps(records)] == []
    return records


def test_two_hosts_no_consent_and_check_mode_touch_nothing(tmp_path):
    with SimulatedDevice(tmp_path / "pi") as device:
        two = play(tmp_path, PLAYBOOK, {HOST: device.variables, "other": device.variables})
        unasked = play(tmp_path, PLAYBOOK, {HOST: device.variables | {"testbed_allow_power_cut": False}})
        checked = play(tmp_path, PLAYBOOK, {HOST: device.variables}, "--check")
        assert not device.was_touched
    assert [two.returncode, unasked.returncode, checked.returncode] == [2, 2, 0]
    assert "Name one with --limit" in two.stdout
    assert "has not consented" in unasked.stdout
    assert not (tmp_path / "results").exists()


def test_a_plug_that_does_not_answer_is_shared(tmp_path):
    with SimulatedDevice(tmp_path / "pi") as device:
        variables = device.variables | {"testbed_power": device.commands() | {"state_command": "exit 7"}}
        result = play(tmp_path, PLAYBOOK, {HOST: variables})
    assert result.returncode == 2, result.stdout
    assert [record["kind"] for record in shared(tmp_path)] == ["stop"]


def test_a_failed_preflight_is_shared_and_the_tag_share_writes_it_again(tmp_path):
    with SimulatedDevice(tmp_path / "pi", up_to_date=True) as device:
        result = play(tmp_path, PLAYBOOK, {HOST: device.variables})
    assert result.returncode == 2, result.stdout
    records = shared(tmp_path)
    assert records[-1]["reason"] == "[device] ... No update is pending ... (withheld)"
    shutil.rmtree(tmp_path / "results/shareable")
    again = play(tmp_path, PLAYBOOK, {HOST: device.variables}, "--tags", "share")
    assert again.returncode == 0, again.stdout
    assert shared(tmp_path) == records


def test_a_device_that_ansible_cannot_reach_for_hardening_gets_no_trial_and_is_shared(tmp_path):
    with SimulatedDevice(tmp_path / "pi") as device:
        result = play(tmp_path, PLAYBOOK, {HOST: device.variables | {"testbed_power": device.commands()}})
    assert result.returncode == 2, result.stdout
    assert [record["kind"] for record in shared(tmp_path)] == ["plan", "stop", "health"]
