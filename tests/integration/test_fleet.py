"""Several devices on a strip, the example site, and jobs that go through ansible-runner."""

import json
import subprocess

import pytest
from support.playbooks import CHECKOUT, TOOLS, environment, only_run, play, start, valid_records
from support.plugs import EmulatedPlug, wait_until
from support.simulated import SimulatedDevice

INTERRUPTED = {"damage": ["finding dpkg_interrupted dpkg was interrupted"], "retry": "fails"}
READ = """
- hosts: testbed
  gather_facts: false
  tasks:
    - debug:
        msg: "{{ [testbed_site, testbed_power.outlet | default(testbed_power.off_command), ansible_become_password] }}"
"""


def trials(run):
    return sorted((it["host"], it["trial"], it["outcome"]) for it in valid_records(run) if it["kind"] == "trial")


def test_devices_share_a_strip_and_a_lost_one_stops_alone(tmp_path):
    with EmulatedPlug(aliases=("one", "two", "lost", "router")) as strip:
        fates = {"one": {}, "two": {}, "lost": {"dead_boots": 9}}
        hosts = {name: SimulatedDevice(tmp_path / name, strip=strip, **fate).variables for name, fate in fates.items()}
        result = play(tmp_path, "resilience", hosts, "-e", "resilience_trials=2 testbed_restore=rewind")
        cuts = [command.alias for command in strip.log if not command.on]
        assert all(outlet.on for outlet in strip.outlets)
    assert result.returncode == 0, result.stdout
    clean = [(host, number, "clean") for host in ("one", "two") for number in (1, 2)]
    assert trials(only_run(tmp_path)) == [("lost", 1, "lost"), *clean]
    assert sorted(cuts) == ["lost", "lost", "one", "one", "two", "two"]
    assert "Stopped early, lost" in result.stdout


def test_prompt_waits_until_the_device_has_been_flashed(tmp_path):
    with SimulatedDevice(tmp_path / "device") as device:
        hosts = {"pi": device.variables | {"testbed_restore": "prompt"}}
        with start(tmp_path, "resilience", hosts) as process:
            for said, erased in (("flash it with", []), ("has not been flashed", ["frozen", "state-installed"])):
                assert any(said in line for line in process.stdout)
                assert False not in device.plug.switched
                for name in erased:
                    (device.folder / name).unlink()
                with (device.folder / "reboots").open("a") as reboots:
                    reboots.write("x")
            assert "flash it before the next run" in process.stdout.read()
    trial = valid_records(only_run(tmp_path))[-1]
    assert (process.returncode, trial["outcome"], trial["conditions"]["restore"]) == (0, "clean", "prompt")


def test_a_network_that_fails_during_the_boot_is_no_verdict(tmp_path):
    with SimulatedDevice(tmp_path / "device") as device:
        network, outlet = device.folder / "no-network", device.plug.outlets[0]
        with start(tmp_path, "resilience", {"pi": device.variables}) as process:
            wait_until(lambda: not outlet.on, 120)
            network.touch()
            assert any("watching the boot" in line for line in process.stdout)
            device.plug.go_offline()
            assert any("rig_error" in line for line in process.stdout)
            network.unlink()
            device.plug.come_online()
            process.stdout.read()
    outcomes = [outcome for *_, outcome in trials(only_run(tmp_path))]
    assert (process.returncode, outcomes[0], set(outcomes[1:])) == (0, "clean", {"rig_error"})


def test_the_example_site_reads_with_its_vault(tmp_path):
    """Only its variables are shown. No playbook of ours runs on it."""
    (tmp_path / "password").write_text("example")
    (tmp_path / "read.yml").write_text(READ)
    arguments = ["-i", CHECKOUT / "inventories/example-site", "--vault-password-file", "password"]
    output = play(tmp_path, tmp_path / "read.yml", {}, *arguments).stdout
    assert "harbour-pi-02: ['harbour', 'harbour-pi-02', 'change-me']" in output
    assert "['quarry', 'snmpset switch.quarry.example .1.3.6.1.2.1.105.1.1.1.3.1.2 i 2', 'change-me']" in output


def through_runner(folder, hosts):
    """Returns the folder of artifacts that came back."""
    for part, name, content in (
        ("project", "job.yml", [{"import_playbook": "edgelab.testbed.resilience"}]),
        ("inventory", "hosts.json", {"testbed": {"hosts": hosts}}),
    ):
        (folder / part).mkdir(parents=True)
        (folder / part / name).write_text(json.dumps(content))
    pipeline = "ansible-runner transmit . -p job.yml | ansible-runner worker | ansible-runner process ."
    subprocess.run(pipeline, shell=True, cwd=folder, env=environment(False), capture_output=True, timeout=600)
    return folder / "artifacts"


@pytest.mark.skipif(not (TOOLS / "ansible-runner").exists(), reason="ansible-runner is missing")
def test_two_sites_return_their_records_through_ansible_runner_and_merge(tmp_path):
    runs = []
    for site, fate, status in (("harbour", {}, "successful"), ("quarry", INTERRUPTED, "failed")):
        with SimulatedDevice(tmp_path / f"{site}-pi", **fate) as device:
            gate = {"testbed_site": site, "resilience_min_clean_rate": 1}
            artifacts = through_runner(tmp_path / site, {"pi": device.variables | gate})
        (records,) = artifacts.glob("**/results/*/records.jsonl")
        events = [json.loads(file.read_text()) for file in artifacts.glob("**/job_events/*.json")]
        (stats,) = (event["event_data"] for event in events if event["event"] == "playbook_on_stats")
        assert stats["artifact_data"]["testbed_records"] == valid_records(records.parent)
        assert next(artifacts.glob("**/status")).read_text() == status
        runs.append(str(artifacts))
    result = play(tmp_path, "report", {}, "-e", json.dumps({"report_inputs": runs, "report_dir": "fleet"}))
    assert result.returncode == 0, result.stdout
    rows = (tmp_path / "fleet/trials.csv").read_text()
    assert all(f"debian,{site},pi" in rows for site in ("harbour", "quarry"))
    assert json.loads((tmp_path / "fleet/summary.json").read_text())["resilience"]["debian"]["clean_rate"] == 0.5
