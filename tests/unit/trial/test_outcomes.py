"""Each outcome is planted in a simulated device, and goes through the real trial code and python-kasa."""

from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import EdgelabError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Link, Login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import baseline, control, trial
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.experiment import Experiment
from support.playbooks import valid_records
from support.simulated import SimulatedDevice

EMPTY = ["finding file_empty /usr/lib/libfoo.so"]
FATES = {
    "unharmed": {},
    "the retry heals": {"damage": EMPTY, "retry": "heals"},
    "the retry fails": {"damage": EMPTY, "retry": "fails"},
    "the retry ends on a blank line": {"damage": EMPTY, "retry": "fails", "last_words": ["Failed to load", ""]},
    "the repair cannot update": {"damage": EMPTY, "retry": "fails", "ladder": "cannot update"},
    "an overlay root": {"obstacles": ["The device's root is an overlay."]},
    "boots the second time": {"dead_boots": 1},
    "a service is down until the retry": {"damage": ["finding service_down app"], "retry": "heals"},
    "the retry hides damage": {"damage": EMPTY},
    "damage shows at the reboot": {"damage": EMPTY, "damaged_by_reboot": True},
    "beyond repair": {"damage": EMPTY, "ladder": "fails"},
    "a probe cannot run": {"damage": ["skipped contents no tool"], "ladder": "fails"},
    "never boots": {"dead_boots": 2},
    "dies at the closing reboot": {"dies_at_reboot": True},
    "the update fails once": {"failing_updates": [2]},
    "the update always fails": {"failing_updates": [2, 3, 4]},
    "stuck relay": {},
    "wrong plug": {"unwired": True},
    "restore fails": {},
    "restore does nothing": {},
    "lost without a restore command": {"dead_boots": 2},
    "old quirks": {"quirks": ["skipped kernel_log no dmesg"]},
    "the control fails": {"failing_updates": [1]},
    "unfit": {"damage": ["finding check_failed curl"], "always": True},
    "unknown distro": {"os": "plan9"},
    "rewind fails": {"rewind": "fails"},
    "rewind is enough": {},
    "rewind needs a reboot": {"until_rebooted": ["finding service_down app"]},
    "an examination is dropped": {"drops": {"examine": 2}},
    "every examination is dropped": {"drops": {"examine": 3}},
    "the retry is dropped": {"drops": {"update": 1}},
    "the order to reboot is dropped": {"drops": {"reboot": 1}},
}
VARIABLES = {
    "restore fails": {"testbed_restore": {"command": "exit 7"}},
    "rewind fails": {"testbed_restore": "rewind"},
    "rewind is enough": {"testbed_restore": "rewind"},
    "rewind needs a reboot": {"testbed_restore": "rewind"},
    "restore does nothing": {"testbed_restore": {"command": "true"}},
    "lost without a restore command": {"testbed_restore": "rewind", "resilience_trials": 2},
}


def run_experiment(name, folder):
    with SimulatedDevice(folder / "device", **FATES[name]) as device:
        device.plug.outlets[0].stuck = name == "stuck relay"
        variables = device.variables | VARIABLES.get(name, {})
        link = Link(Login(str(device.ssh), ("--", str(device.folder))))
        run = RunFolder.create(folder, "run")
        experiment = Experiment(read_bench("pi", variables), read_design(variables, 1), link, run, lambda _: None)
        stop = None
        try:
            baseline.run_baseline(experiment)
            control.run_control(experiment)
            for number in range(1, experiment.design.trials + 1):
                experiment.number, is_due = number, True
                while is_due:
                    is_due = trial.restore_before_trial(experiment) or trial.run_trial(experiment)
        except EdgelabError as error:
            stop = error
        trials = [record for record in valid_records(run.path) if record["kind"] == "trial"]
        reboots = len((device.folder / "reboots").read_text()) if (device.folder / "reboots").exists() else 0
        return SimpleNamespace(
            trials=trials, reboots=reboots, stop=stop, switched=device.plug.switched, is_on=device.plug.outlets[0].on
        )


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folders = [tmp_path_factory.mktemp("fate") for _ in FATES]
    with ThreadPoolExecutor(6) as pool:
        return dict(zip(FATES, pool.map(run_experiment, FATES, folders), strict=True))


@pytest.mark.parametrize(
    ("fate", "outcomes"),
    [
        ("unharmed", ["clean"]),
        ("the retry heals", ["clean"]),
        ("old quirks", ["clean"]),
        ("the retry fails", ["needs_repair"]),
        ("boots the second time", ["needs_repair"]),
        ("a service is down until the retry", ["needs_repair"]),
        ("the retry hides damage", ["silent_damage"]),
        ("damage shows at the reboot", ["silent_damage"]),
        ("beyond repair", ["broken"]),
        ("a probe cannot run", ["broken"]),
        ("never boots", ["lost"]),
        ("dies at the closing reboot", ["lost"]),
        ("an examination is dropped", ["clean"]),
        ("the order to reboot is dropped", ["clean"]),
        ("every examination is dropped", ["rig_error", "clean"]),
        ("the retry is dropped", ["rig_error", "clean"]),
        ("the update fails once", ["missed", "clean"]),
        ("the update always fails", ["missed"] * 3),
    ],
)
def test_a_fate_gives_its_outcome_and_does_not_stop_the_device(results, fate, outcomes):
    assert [record["outcome"] for record in results[fate].trials] == outcomes
    assert results[fate].stop is None


@pytest.mark.parametrize(
    ("fate", "outcomes", "reason"),
    [
        ("stuck relay", ["rig_error"] * 3, "No replacement trials are left"),
        ("wrong plug", ["rig_error"], "still answered while its plug was off"),
        ("restore fails", ["rig_error"], "failed with status 7"),
        ("restore does nothing", ["rig_error"], "differs from its baseline"),
        ("lost without a restore command", ["lost"], "rewind cannot undo"),
        ("the control fails", [], "The mirror is down"),
        ("rewind fails", [], "so the update has not been run"),
        ("unfit", [], "check_failed curl"),
        ("unknown distro", [], "set testbed_distro"),
        ("an overlay root", [], "The device's root is an overlay."),
    ],
)
def test_a_device_stops_with_the_reason(results, fate, outcomes, reason):
    assert [record["outcome"] for record in results[fate].trials] == outcomes
    assert reason in str(results[fate].stop)


def test_every_device_is_left_on(results):
    assert [name for name, result in results.items() if not result.is_on] == []


def test_a_missed_trial_cuts_nothing(results):
    assert False not in results["the update always fails"].switched


def test_the_wrong_plug_is_cut_once(results):
    assert results["wrong plug"].switched.count(False) == 1


def test_a_record_tells_the_story(results):
    (record,) = results["the retry fails"].trials
    assert record["findings"] == [
        {"code": "file_empty", "detail": "/usr/lib/libfoo.so", "step": "boot"},
        {"code": "retry_failed", "detail": "E: dpkg was interrupted", "step": "retry"},
    ]
    assert (record["repairs"], record["services"], record["boot"]["attempts"]) == (["mend"], "full", 1)
    assert record["cut"]["phase"] == "install"
    assert 0.3 <= record["cut"]["planned"] <= 0.6
    assert record["downtime"] > 0


def test_a_retry_that_ends_on_a_blank_line_keeps_its_reason(results):
    (record,) = results["the retry ends on a blank line"].trials
    assert {"code": "retry_failed", "detail": "Failed to load", "step": "retry"} in record["findings"]


def test_a_device_that_still_cannot_update_is_broken(results):
    (record,) = results["the repair cannot update"].trials
    assert (record["outcome"], record["findings"][-1]["detail"]) == ("broken", "E: no way")


def test_boots_and_services_are_recorded_as_first_seen(results):
    assert results["boots the second time"].trials[0]["boot"]["attempts"] == 2
    assert results["a service is down until the retry"].trials[0]["services"] == "partial"
    lost = results["never boots"].trials[0]
    assert (lost["boot"], lost["services"], lost["downtime"]) == ({"attempts": 2, "seconds": None}, "none", None)


def test_a_probe_that_never_ran_is_named(results):
    assert results["old quirks"].trials[0]["skipped_probes"] == ["kernel_log"]


@pytest.mark.parametrize(("fate", "reboots"), [("rewind is enough", 0), ("rewind needs a reboot", 1)])
def test_a_rewind_that_leaves_the_boot_files_alone_reboots_only_if_it_must(results, fate, reboots):
    assert ([record["outcome"] for record in results[fate].trials], results[fate].stop) == (["clean"], None)
    # The rehearsal's, the control's and the trial's own.
    assert results[fate].reboots == 3 + reboots
