"""Which of a device's records a new start of the same run replaces."""

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import checks, restart
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.experiment import Experiment

STOP = {"fault": "rig", "reason": "No plug."}


def start(folder, for_sweep=False, **variables):
    run = RunFolder.create(folder, "night")
    return Experiment(read_bench("pi", variables), read_design(variables, 1), None, run, print, for_sweep=for_sweep)


def test_only_the_last_of_several_starts_is_read_and_resumed(tmp_path):
    for trials in (9, 5, 2):
        checks.write_plan(experiment := start(tmp_path, resilience_trials=trials), [])
        experiment.write_stop(STOP)
    assert [record["kind"] for record in experiment.folder.records()] == ["plan", "stop"]
    assert start(tmp_path, resilience_resume=True).design.trials == 2


def test_new_plan_has_nothing_of_the_earlier_control(tmp_path):
    checks.write_plan(earlier := start(tmp_path), [])
    earlier.state.updater, earlier.state.cuts, earlier.state.common = "apt", [0.5], {"conditions": {"fault": "kill"}}
    earlier.save()
    checks.write_plan(start(tmp_path), [])
    assert "conditions" not in start(tmp_path).first_plan()
    assert start(tmp_path).state.cuts == []


def test_unrecorded_cut_of_a_real_device_must_be_resumed_and_that_of_a_guest_is_dropped(tmp_path):
    checks.write_plan(earlier := start(tmp_path), [])
    earlier.number = 1
    earlier.note_intent({})
    with pytest.raises(InputError, match="resilience_resume"):
        checks.write_plan(start(tmp_path), [])
    checks.write_plan(start(tmp_path, testbed_lab={}), [])
    assert not (earlier.trial_logs / "intent.json").exists()


def test_sweep_replaces_its_failed_start(tmp_path):
    start(tmp_path, for_sweep=True).write_stop(STOP)
    restart.restart_sweep(again := start(tmp_path, for_sweep=True))
    again.write_stop(STOP | {"reason": "New."})
    assert [record["reason"] for record in again.folder.records()] == ["New."]
