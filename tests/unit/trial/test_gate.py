"""Stopping at a gate that is out of reach, and what a resumed run keeps."""

import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.experiment import Experiment
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.gate import stop_if_out_of_reach
from support.playbooks import CHECKOUT, valid_records
from support.records import record, saved, series, trial

DEFAULT_WINDOW = {"window": [0.3, 0.6], "window_from": "install"}


def device(pattern, planned=10, **fields):
    fields = {"conditions": DEFAULT_WINDOW} | fields
    plan = record("plan", trials=planned, **fields)
    return [plan, trial(0, "clean", kind="control", **fields), *series(pattern, **fields)]


def opened(folder, shown=None, host="pi", site="site", **variables):
    design = read_design({f"resilience_{name}": value for name, value in variables.items()}, 1)
    bench = read_bench(host, {"testbed_site": site, "testbed_label": "image"})
    return Experiment(bench, design, None, RunFolder(folder), (shown if shown is not None else []).append)


def stops(tmp_path, records, **variables):
    return stop_if_out_of_reach(opened(saved(tmp_path / "run/records.jsonl", records).parent, **variables))


def test_a_resumed_run_forecasts_only_the_trials_that_have_not_counted(tmp_path):
    records = [it for it in device("+" * 9, seconds=600) if it.get("trial") != 4]
    experiment = opened(saved(tmp_path / "run/records.jsonl", records).parent, shown := [], resume=True)
    experiment.tell_forecast()
    experiment.number, experiment.state.trial_started = 4, time.time()
    experiment.tell("examining")
    assert shown == ["its 2 trials should take about 20 min", "trial 4/10: examining (about 20 min left)"]


@pytest.mark.parametrize(
    ("gate", "pattern", "is_stopped"),
    [
        (1, "", False),
        (1, "+++", False),
        (1, "+-", True),
        (0.9, "-", False),
        (0.9, "-+-", True),
        (0.7, "---", False),
        (0.7, "----", True),
        (0, "---------", False),
        (None, "---------", False),
    ],
)
def test_trials_stop_once_clean_ones_could_not_meet_the_gate(tmp_path, gate, pattern, is_stopped):
    assert stops(tmp_path, device(pattern), min_clean_rate=gate) == is_stopped


def test_trials_that_did_not_count_may_yet_be_clean(tmp_path):
    assert not stops(tmp_path, [*device(""), trial(1, "missed"), trial(2, "rig_error")], min_clean_rate=1)


def test_stopping_early_can_be_turned_off(tmp_path):
    assert not stops(tmp_path, device("-"), min_clean_rate=1, stop_early=False)


@pytest.mark.parametrize(
    ("other", "is_stopped"),
    [
        (device("", host="two"), False),
        (device("-", host="two"), True),
        ([record("plan", trials=10, host="two", label="two")], False),
        (device("", host="two", label="another"), True),
        (device("", host="two", conditions=DEFAULT_WINDOW | {"fault": "kill"}), True),
        (device("", host="two", for_sweep=True), True),
        (device("-", host="two", conditions={"window": [0.3, 0.6]}), False),
    ],
    ids=["18 of 20", "17 of 20", "label not known yet", "other label", "other fault", "a sweep", "other window"],
)
def test_devices_that_may_share_the_gate_may_rescue_it(tmp_path, other, is_stopped):
    assert stops(tmp_path, [*device("--"), *other], min_clean_rate=0.9) == is_stopped


def test_a_clean_device_stops_once_another_has_lost_their_gate(tmp_path):
    assert stops(tmp_path, [*device("+"), *device("-", host="two")], min_clean_rate=1)


def test_the_stop_is_recorded_and_shown_once_by_any_number_of_copies(tmp_path):
    folder, shown = saved(tmp_path / "run/records.jsonl", device("-+-")).parent, []
    experiment = opened(folder, shown, min_clean_rate=0.9)
    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(stop_if_out_of_reach, [experiment] * 8))
    assert stop_if_out_of_reach(opened(folder, shown, min_clean_rate=0.9))
    (stop,) = [record for record in valid_records(folder) if record["kind"] == "stop"]
    assert stop["gate_out_of_reach"]
    assert shown == [
        "starting no more trials. The gate needs 90.0% clean, and at most 8 of the 10 planned trials of image can "
        "still be clean."
    ]


def test_a_resumed_run_keeps_its_kind_of_window(tmp_path):
    old = shutil.copytree(CHECKOUT / "tests/data/released/tested", tmp_path / "old")
    assert opened(old, host="lab-apt", site="lab", resume=True).design.window_from == "start"
    assert opened(old, host="lab-apt", site="lab").design.window_from == "install"
    new = saved(tmp_path / "new/records.jsonl", [record("plan", trials=3, **DEFAULT_WINDOW)]).parent
    design = opened(new, resume=True, window=[0.1, 0.2]).design
    assert (design.window, design.window_from) == ((0.3, 0.6), "install")
