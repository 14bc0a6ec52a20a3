"""The playbook, on simulated devices: input checks, results, the gate, callbacks and signals."""

import json
import os
import re
import signal

import pytest
from support.playbooks import environment, only_run, play, start, valid_records
from support.plugs import PASSWORD, wait_until
from support.simulated import SimulatedDevice

INTERRUPTED = {"damage": ["finding dpkg_interrupted dpkg was interrupted"], "retry": "fails"}


@pytest.fixture
def device(tmp_path):
    with SimulatedDevice(tmp_path / "device") as device:
        yield device


@pytest.mark.parametrize(
    ("other", "arguments", "message"),
    [
        ({"resilience_phase": "unpack"}, [], "one of: refresh"),
        ({"resilience_window": [0.6, 0.3]}, [], "the start comes first"),
        ({"testbed_power": None}, [], "has no plug"),
        ({"resilience_min_clean_rat": 0.9}, [], "Did you mean resilience_min_clean_rate?"),
        ({}, ["--limit", "good", "--check", "-e", "testbed_results_dir=/proc/results"], "Set testbed_results_dir"),
        ({"testbed_allow_power_cut": False}, [], "has not consented"),
        ({"ansible_connection": "local"}, [], "only over ssh"),
        ({"ansible_become_method": "su"}, [], "only with sudo"),
        ({}, ["-e", "testbed_hosts=nobody"], "No host matches 'nobody'"),
        ({}, ["-e", "testbed_hosts=good", "--limit", "other"], "No host matches 'good' within --limit other"),
        ({}, [], "The device has the same outlet as"),
        ({}, ["--limit", "good", "-e", "testbed_results_dir=/dev/null/results"], "Set testbed_results_dir"),
        ({}, ["--limit", "good", "-e", "resilience_resume=true"], "To resume, set testbed_run"),
    ],
)
def test_bad_input_on_one_host_is_refused_before_any_is_touched(tmp_path, device, other, arguments, message):
    result = play(tmp_path, "resilience", {"good": device.variables, "other": device.variables | other}, *arguments)
    assert result.returncode != 0
    assert message in result.stdout
    assert not device.was_touched
    assert not (tmp_path / "results").exists()


@pytest.mark.parametrize(
    ("bad", "message"), [({"testbed_allow_power_cut": False}, "has not consented"), ({"pqc_profile": "x"}, "one of")]
)
def test_a_study_checks_every_parts_input_first(tmp_path, device, bad, message):
    result = play(tmp_path, "study", {"pi": device.variables | {"benchmark_profile": "quick"} | bad})
    assert (result.returncode > 0, message in result.stdout, device.was_touched) == (True, True, False), result.stdout
    assert not (tmp_path / "results").exists()


def test_the_free_strategy_does_not_let_a_host_run_ahead_of_the_checks(tmp_path, device):
    hosts = {"good": device.variables, "other": device.variables | {"testbed_power": None}}
    result = play(tmp_path, "resilience", hosts, env=environment(ANSIBLE_STRATEGY="free"))
    assert (result.returncode > 0, device.was_touched, (tmp_path / "results").exists()) == (True, False, False)


def test_check_mode_touches_nothing_and_other_jobs_variables_get_a_warning_at_most(tmp_path, device):
    others = {"report_dir": "{{ app_root }}/reports", "report_input": "x"}
    result = play(tmp_path, "resilience", {"pi": device.variables | others}, "--check")
    assert (result.returncode, device.was_touched) == (0, False)
    assert "would run one control" in result.stdout
    assert "Did you mean report_inputs?" in result.stdout


def test_cuts_that_come_after_the_update_pass_no_gate_and_can_be_run_again(tmp_path, device):
    arguments = ("-e", "testbed_run=night resilience_min_clean_rate=0.9")
    slow = device.variables | {"testbed_power": device.commands(before_off="sleep 3")}
    result = play(tmp_path, "resilience", {"pi": slow}, *arguments)
    trials = [record for record in valid_records(only_run(tmp_path)) if record["kind"] == "trial"]
    assert {(record["outcome"], record["cut"]["phase"]) for record in trials} == {("missed", "settle")}
    assert (result.returncode > 0, "s late" in result.stdout, "Gate:" in result.stdout) == (True, True, True)
    quick = slow | {"testbed_power": device.commands()}
    again = play(tmp_path, "resilience", {"pi": quick}, *arguments, "-e", "resilience_resume=true")
    assert again.returncode == 0, again.stdout
    assert json.loads((only_run(tmp_path) / "summary.json").read_text())["status"] == "passed"


def test_a_gate_that_is_out_of_reach_ends_the_trials_even_in_a_resumed_run(tmp_path):
    def run(more=""):
        settings = f"testbed_run=night resilience_trials=3 resilience_min_clean_rate=0.9 {more}"
        result = play(tmp_path, "resilience", {"pi": device.variables}, "-e", settings)
        summary = json.loads((only_run(tmp_path) / "summary.json").read_text())
        assert result.returncode != 0
        assert (summary["status"], summary["unfinished"]) == ("gate_failed", []), result.stdout
        return result.stdout, summary["resilience"]["debian"]["trials"]

    with SimulatedDevice(tmp_path / "device", **INTERRUPTED) as device:
        for more in ("", "resilience_resume=true"):
            output, trials = run(more)
            assert trials == 1
            assert output.count("pi: starting no more trials. The gate needs 90.0% clean, and at most 2 of the 3") == 1
            assert "could no longer reach resilience_min_clean_rate" in output
            assert ("trials done; restoring the starting state" in output) == (not more)
            assert device.plug.outlets[0].on
        records = valid_records(only_run(tmp_path))
        assert [record["kind"] for record in records] == ["plan", "control", "trial", "stop", "plan", "stop"]
        assert {record.get("conditions", record)["window_from"] for record in records} == {"install"}
        assert run("resilience_resume=true resilience_stop_early=false")[1] == 3


def test_a_device_that_is_left_off_is_said_last(tmp_path, device):
    power = device.commands(before_on="test ! -e off") | {"timeout": 1}
    result = play(tmp_path, "resilience", {"pi": device.variables | {"testbed_power": power}})
    (device.folder / "off").unlink()
    summary = json.loads((only_run(tmp_path) / "summary.json").read_text())
    assert summary["left_off"] == [{"site": "default", "host": "pi", "power": "off"}]
    assert result.stdout.strip().endswith("THE POWER IS OFF for pi. Switch it on by hand."), result.stdout


@pytest.mark.parametrize("configured", [True, False], ids=["with callbacks", "without callbacks"])
def test_results_are_written_once_and_a_failed_gate_fails_the_run(tmp_path, device, configured):
    with SimulatedDevice(tmp_path / "other", kind="tapo", **INTERRUPTED) as other:
        hosts = {"good": device.variables, "bad": other.variables | {"testbed_label": "old"}, "unused": {}}
        arguments = ["--limit", "good,bad", "-e", "resilience_min_clean_rate=0.9"]
        result = play(
            tmp_path, "resilience", hosts, *arguments, *["-vvv"] * (not configured), env=environment(configured)
        )
    run = only_run(tmp_path)
    records, summary = valid_records(run), json.loads((run / "summary.json").read_text())
    assert result.returncode != 0
    assert sorted(record["kind"] for record in records) == ["control"] * 2 + ["plan"] * 2 + ["trial"] * 2
    assert len({record["seed"] for record in records if record["kind"] == "plan"}) == 1
    assert summary["status"] == "gate_failed"
    assert {label: rates["clean_rate"] for label, rates in summary["resilience"].items()} == {"debian": 1, "old": 0}
    facts = json.loads((run / "facts/bad.json").read_text())
    assert facts["testbed_records"] == [record for record in records if record["host"] == "bad"]
    assert result.stdout.count("Resilience to power failure: old") == 1
    assert "lower bound 20.7%" in result.stdout
    assert "-i inventory.json --limit=bad" in (run / "report.html").read_text()
    assert re.search(r"bad: trial 1/1: watching the boot \((about .* left|no trial follows)\)", result.stdout)
    assert result.stdout.index("bad: its trial should take about") < result.stdout.index("bad: trial 1/1")
    steps = next(record["steps"] for record in facts["testbed_records"] if record["kind"] == "trial")
    assert list(steps) == ["restore", "check", "update", "boot", "examine", "retry", "repair", "reboot", "verify"]
    assert ("skipping" in result.stdout) != configured
    assert PASSWORD not in result.stdout + "".join(path.read_text() for path in run.rglob("*") if path.is_file())


def test_a_failing_device_stops_alone_and_prepare_runs_after_each_restore(tmp_path, device):
    tasks = tmp_path / "roles/note/tasks"
    tasks.mkdir(parents=True)
    (tasks / "main.yml").write_text(
        "- debug: {msg: 'prepared after {{ ansible_facts.testbed_records | length }} records'}\n"
        "- fail: {msg: no room}\n  when: inventory_hostname == 'bad'\n"
    )
    variables = device.variables | {"testbed_prepare": [str(tasks.parent)]}
    with SimulatedDevice(tmp_path / "other") as other:
        hosts = {"good": variables, "bad": variables | other.variables}
        result = play(tmp_path, "resilience", hosts, "-e", "testbed_run=night")
    summary = json.loads((tmp_path / "results/night/summary.json").read_text())
    assert result.returncode != 0
    assert (summary["status"], summary["resilience"]["debian"]["trials"]) == ("refused", 1)
    assert summary["refusals"] == [{"site": "default", "host": "bad", "reason": "no room"}]
    assert "good: prepared after 1 records" in result.stdout
    assert "good: prepared after 2 records" in result.stdout
    again = play(tmp_path, "resilience", {"good": variables}, "-e", "testbed_run=night")
    assert "Give testbed_run a new name" in again.stdout


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP", "SIGKILL"])
def test_power_returns_when_the_controller_ends_during_a_cut(tmp_path, device, name):
    variables = device.variables | {"testbed_power": device.plug.options | {"off_seconds": 600}}
    outlet = device.plug.outlets[0]
    with start(tmp_path, "resilience", {"pi": variables}) as process:
        wait_until(lambda: not outlet.on, 120)
        os.killpg(process.pid, getattr(signal, name))
        wait_until(lambda: outlet.on)
    run = only_run(tmp_path)
    assert [record["kind"] for record in valid_records(run)] == ["plan", "control"]
    assert (run / "logs/pi/trial-001/intent.json").exists()
    assert json.loads((run / "summary.json").read_text())["status"] == "unfinished"


def test_no_cut_happens_after_the_controller_has_gone(tmp_path):
    with SimulatedDevice(tmp_path / "device", package_seconds=2) as device:
        updates = device.folder / "updates"
        with start(tmp_path, "resilience", {"pi": device.variables}) as process:
            wait_until(lambda: updates.exists() and updates.stat().st_size == 2, 120)
            process.kill()
            # The pipe closes when the last worker has gone too.
            process.stdout.read()
        assert device.plug.switched.count(False) == 0


def test_no_result_holds_the_command_of_a_check_or_a_restore(tmp_path, device):
    secrets = {"testbed_checks": ["TOKEN=S3CRET true"], "testbed_restore": {"command": "set -x; TOKEN=S3CRET false"}}
    result = play(tmp_path, "resilience", {"pi": device.variables | secrets})
    stored = "".join(file.read_text(errors="replace") for file in only_run(tmp_path).rglob("*") if file.is_file())
    assert "+ TOKEN=********" in stored
    assert "S3CRET" not in stored + result.stdout
