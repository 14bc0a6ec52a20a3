"""preflight, claims and resuming, through the playbooks, on simulated devices."""

import json
import os
import signal

import pytest
from support.playbooks import only_run, play, start, valid_records
from support.plugs import wait_until
from support.simulated import SimulatedDevice

INTERRUPTED = {"damage": ["finding dpkg_interrupted dpkg was interrupted"], "retry": "fails"}
RESUME = ("-e", "testbed_run=night resilience_resume=true")


def test_preflight_prints_a_line_for_each_device_and_switches_no_shared_outlet(tmp_path):
    with SimulatedDevice(tmp_path / "a") as shared, SimulatedDevice(tmp_path / "b") as other:
        commands = {"on_command": "true", "off_command": "false", "state_command": "echo on"}
        good = other.variables | {"testbed_power": commands, "testbed_allow_power_cut": False}
        result = play(tmp_path, "preflight", {"one": shared.variables, "two": shared.variables, "good": good})
        assert (result.returncode > 0, shared.plug.switched) == (True, [])
    lines = dict(line.split(": ", 1) for line in result.stdout.partition("PLAY RECAP")[0].strip().splitlines())
    assert lines["good"].startswith("ok: power commands; SSH; sudo")
    assert "same outlet as two" in lines["one"]
    assert "same outlet as one" in lines["two"]


@pytest.mark.parametrize(
    ("verb", "cuts", "restore", "outcomes"),
    [
        ("update", 0, "rewind", ["needs_repair"] * 2),
        ("await", 1, "rewind", ["needs_repair"] * 2),
        ("repair", 1, None, ["rig_error", "needs_repair", "needs_repair"]),
    ],
    ids=["in the control", "at the boot after a cut", "in the repair"],
)
def test_a_killed_run_is_finished_with_no_trial_lost_or_doubled(tmp_path, verb, cuts, restore, outcomes):
    with SimulatedDevice(tmp_path / "device", **INTERRUPTED) as device:
        hosts = {"pi": device.variables | ({"testbed_restore": restore} if restore else {})}
        hold = device.folder / f"hold-{verb}"
        hold.write_text(str(cuts))
        with start(tmp_path, "resilience", hosts, "-e", "testbed_run=night resilience_trials=2") as process:
            try:
                wait_until((device.folder / "held").exists, 300)
                assert cuts or "Another run (process" in play(tmp_path, "resilience", hosts).stdout
            finally:
                os.killpg(process.pid, signal.SIGKILL)
                hold.unlink()
        if verb == "await":
            (device.folder / "no-key").touch()
            assert "refuses the login" in play(tmp_path, "resilience", hosts, *RESUME).stdout
            (device.folder / "no-key").unlink()
        if verb == "repair":
            changed = play(tmp_path, "resilience", hosts, *RESUME, "-e", "testbed_restore=rewind")
            assert "testbed_restore was command" in changed.stdout
            assert "had no trials in the run" in play(tmp_path, "resilience", {"new": hosts["pi"]}, *RESUME).stdout
        result = play(tmp_path, "resilience", hosts, *RESUME)
        assert result.returncode == 0, result.stdout
        trials = [record for record in valid_records(only_run(tmp_path)) if record["kind"] == "trial"]
        assert [record["outcome"] for record in trials] == outcomes
        assert [record["trial"] for record in trials][-2:] == [1, 2]
        assert device.plug.switched.count(False) == len(outcomes)
        assert all(record["findings"][0]["code"] == "dpkg_interrupted" for record in trials)
        assert "Boot success:         2 yes" in result.stdout
        if verb == "await":
            again = play(tmp_path, "resilience", hosts, *RESUME)
            assert (again.returncode, device.plug.switched.count(False)) == (0, 2)
    assert json.loads((only_run(tmp_path) / "summary.json").read_text())["resilience"]["debian"]["trials"] == 2


def test_a_full_disk_on_the_controller_stops_the_run_with_the_power_on(tmp_path):
    logs = tmp_path / "results/night/logs/pi/trial-001"
    logs.mkdir(parents=True)
    (logs / "update.log").symlink_to("/dev/full")
    with SimulatedDevice(tmp_path / "device") as device:
        result = play(tmp_path, "resilience", {"pi": device.variables}, "-e", "testbed_run=night")
        assert (result.returncode > 0, device.plug.outlets[0].on) == (True, True)
    assert "No space left on device. Make room" in result.stdout
