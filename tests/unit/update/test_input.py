"""What a rollout takes from its variables, from the tested run, and from earlier rollouts."""

import json

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.options import read_notify
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.closing import why_it_fails
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.changes import changes_in, differences
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.options import read_options, wave_of
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.rollout import Rollout
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.tested import read_tested
from support.playbooks import CHECKOUT
from support.records import measurement, record, saved
from support.rollouts import passed_run


def changes(text, updater="apt"):
    return changes_in([f"pending {part}" for part in text.split(",") if part], updater)


def update(host, status, **fields):
    usual = {"reason": "", "tested_run": "t", "update": None, "reboot_pending": None, "in_progress": False}
    usual |= {"planned": False, "stops_rollout": status in ("failed", "rolled_back")}
    return record("update", host=host, status=status, **usual | fields)


@pytest.mark.parametrize(
    ("pending", "installed", "said"),
    [
        ("a 1 2,b - 1,c 1 -", "a 1,c 1", []),
        ("c 1 -", "a 2,b 1,c 1", []),
        ("a 1 2,z 1 2", "a 1,b 1,z 1", ["it would take z from 1 to 2, which was not tested"]),
        ("a 0 2", "a 0,b 1", ["it would take a from 0 to 2, and the test was to take a from 1 to 2"]),
        ("", "a 1,b 1", ["it would not take a from 1 to 2: that is held back, or not on offer"]),
        ("", "a 3,b 1", ["it would not take a from 1 to 2: it has 3"]),
        ("", "b 1", ["it would not take a from 1 to 2: it has no such package"]),
        ("a 1 2", "a 1,b 1,c 1", ["it would not remove c 1: that is held back, or not on offer"]),
    ],
)
def test_a_difference_is_put_in_words(pending, installed, said):
    assert differences(changes("a 1 2,b - 1,c 1 -"), changes(pending), set(installed.split(","))) == said


def test_what_nix_builds_from_a_devices_own_settings_is_not_compared():
    one, other = (changes(f"ssl 1+aa 2+bb,etc {it}1 {it}2,nixos-system-{it} 24+{it} 25+{it}", "nix") for it in "xy")
    assert one == other == changes("ssl 1+aa 2+bb")


def test_the_last_wave_repeats():
    assert [wave_of(position, (1, 2, 3)) for position in range(8)] == [1, 2, 2, 3, 3, 3, 4, 4]


@pytest.mark.parametrize("waves", ["2,10", "[2, 10]", [2, "10"]])
def test_waves_are_read_as_typed(waves):
    assert read_options({"update_from": "x", "update_waves": waves}).waves == (2, 10)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *(("update_waves", value) for value in ([], [1, 0], "10%", {"a": 1})),
        *(("update_soak", value) for value in ("5m", -1, 10**9)),
        *(("update_from", value) for value in ("", ["a"])),
        ("update_reboot", "maybe"),
    ],
)
def test_a_bad_value_is_named(name, value):
    with pytest.raises(InputError, match=name):
        read_options({"update_from": "x", name: value})


@pytest.mark.parametrize("command", ["curl 'https://hub.example/s3cret", ["curl", "s3cret"]])
def test_a_bad_notify_command_is_refused_and_not_shown(command):
    with pytest.raises(InputError, match="harden_notify") as refused:
        read_notify({"harden_notify": command})
    assert "s3cret" not in str(refused.value)


def test_a_run_in_the_first_releases_format_can_be_rolled_out():
    (tested,) = read_tested(CHECKOUT / "tests/data/released/tested")
    assert (tested.updater, tested.trials, tested.clean) == ("apt", 10, 3)
    assert "libc6:amd64" in [change.name for change in tested.changes]


def test_a_folder_with_no_tested_update_is_refused(tmp_path):
    folder = passed_run(tmp_path)
    with pytest.raises(InputError, match=f"no run in .*, such as {folder}"):
        read_tested(tmp_path / "testde")
    with pytest.raises(InputError, match="no trial of an update"):
        read_tested(saved(tmp_path / "speed/records.jsonl", [measurement("a", "aes", 1)]).parent)
    state = folder / "logs/pi/experiment.json"
    for text in ("", "[]", json.dumps(json.loads(state.read_text()) | {"digest": "another"})):
        state.write_text(text)
        with pytest.raises(InputError, match="Copy the run's whole folder"):
            read_tested(folder)


def test_a_setback_holds_until_the_device_has_the_update(tmp_path):
    source, sites = passed_run(tmp_path), dict.fromkeys("abc", "site")
    rollout = Rollout.read(source, sites, tmp_path / "results")
    ours = {"update": rollout.updates[0].id}
    runs = {
        "1": [update("a", "rolled_back", **ours), update("b", "failed", **ours), update("c", "failed", update="other")],
        "2": [update("a", "unreachable", **ours), update("b", "updated", **ours)],
    }
    for name, records in runs.items():
        file = saved(tmp_path / "results" / name / "records.jsonl", [it | {"run": name} for it in records])
        rollout.save(RunFolder(file.parent))
    assert Rollout.read(source, sites, tmp_path / "results").earlier_failures == {"a": "1"}


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        ("updated current unreachable", "passed"),
        ("unreachable", "unfinished"),
        ("updated differs", "unfinished"),
        ("updated not_tried", "unfinished"),
        ("updated rolled_back", "gate_failed"),
    ],
)
def test_a_rollout_passes_only_if_every_device_that_answered_has_the_update(statuses, status):
    summary = summarise([update(str(number), it) for number, it in enumerate(statuses.split())])
    assert (summary["status"], why_it_fails(summary) is None) == (status, status == "passed")
