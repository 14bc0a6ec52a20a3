"""A lab guest's trials on copies that have too few cores, through a killed controller."""

import json
import os

import pytest
from support.lab import needs_lab
from support.playbooks import play, start, valid_records

pytestmark = needs_lab
ROLE = """
- name: Count the preparations
  ansible.builtin.shell: echo prepared >>{file}
  delegate_to: localhost
- name: Leave a mark
  ansible.builtin.raw: touch /var/tmp/prepared
"""


def test_crowded_copies_are_one_device_that_is_prepared_once_and_resumes(tmp_path):
    (tmp_path / "mark/tasks").mkdir(parents=True)
    (tmp_path / "mark/tasks/main.yml").write_text(ROLE.format(file=tmp_path / "count"))
    host = {
        "testbed_lab": {"copies": 2},
        "testbed_allow_power_cut": True,
        "testbed_run": "run",
        "testbed_prepare": [str(tmp_path / "mark")],
        "testbed_checks": ["test -e /var/tmp/prepared"],
        "resilience_trials": 2,
        "resilience_seed": 1,
        "resilience_phase": "install",
    }
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        with start(tmp_path, "resilience", {"pi": host}) as process:
            planned = (line for line in process.stdout if "the cut is planned" in line)
            assert {next(planned).split()[2] for _ in range(2)} == {"1/2:", "2/2:"}
            process.kill()
        assert (tmp_path / "count").read_text() == "prepared\n"
        result = play(tmp_path, "resilience", {"pi": host}, "-e", "resilience_resume=true")
    finally:
        os.sched_setaffinity(0, cores)
    print(result.stdout)
    assert result.returncode == 0
    assert (tmp_path / "count").read_text() == "prepared\n" * 2
    records = valid_records(tmp_path / "results/run")
    assert [record["kind"] for record in records].count("control") == 1
    trials = [record for record in records if record["kind"] == "trial" and not record.get("resumed")]
    assert sorted(trial["trial"] for trial in trials) == [1, 2]
    for trial in trials:
        assert trial["outcome"] in ("clean", "needs_repair")
        assert (trial["host"], trial["cut"]["phase"], trial["boot"]["attempts"]) == ("pi", "install", 1)


def test_copies_start_no_more_trials_once_the_gate_is_out_of_reach(tmp_path):
    # A cut while packages are unpacked leaves dpkg interrupted, so most of these trials need a repair.
    host = {"testbed_lab": {"copies": 2}, "testbed_allow_power_cut": True, "testbed_run": "run"}
    host |= {"resilience_trials": 10, "resilience_seed": 1, "resilience_min_clean_rate": 1}
    result = play(tmp_path, "resilience", {"pi": host})
    summary = json.loads((tmp_path / "results/run/summary.json").read_text())
    assert (summary["status"], summary["unfinished"]) == ("gate_failed", []), result.stdout
    assert result.stdout.count("starting no more trials") == 1
    (rates,) = summary["resilience"].values()
    assert rates["trials"] < 10
    assert set(rates["phases_cut"]) <= {"install", "finish"}


def test_a_trial_beside_a_control_that_fails_is_not_recorded(tmp_path):
    if len(os.sched_getaffinity(0)) < 2:
        pytest.skip("a trial starts beside the control only with a core of its own")
    host = {"testbed_lab": {"copies": 1}, "testbed_allow_power_cut": True, "testbed_run": "run", "resilience_trials": 2}
    host |= {"testbed_checks": [{"name": "not updated", "command": "! grep -q ' upgrade libc6' /var/log/dpkg.log"}]}
    result = play(tmp_path, "resilience", {"pi": host})
    print(result.stdout)
    assert result.returncode != 0
    assert "trial 1/2: watching the boot" in result.stdout
    assert "trial 1/2: examining" not in result.stdout
    assert "The control, with no cut, came out broken" in " ".join(result.stdout.split())
    assert [record["kind"] for record in valid_records(tmp_path / "results/run")] == ["plan", "control", "stop"]
