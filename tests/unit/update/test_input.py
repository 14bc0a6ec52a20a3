"""What a rollout takes from its variables, from the tested run, and from earlier rollouts."""

import json

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.options import read_notify
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.closing import why_it_fails
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.changes import changes_in, differences
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.failed_versions import (
    Failure,
    forget,
    remember,
    why_blocked,
)
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.options import read_options, wave_of
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.platform import Platform
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.rollout import Rollout
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.tested import read_tested
from support.playbooks import CHECKOUT
from support.records import measurement, record, saved
from support.rollouts import passed_run


@pytest.fixture(autouse=True)
def own_state(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))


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
        *(("update_confirm", value) for value in ("10m", 0, 19, 10**9)),
        *(("update_no_restart", [value]) for value in ("a b", "--all", "$(reboot)")),
        ("update_reboot", "maybe"),
        ("update_accept", "lots"),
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


def part(folder, name, *arguments, **options):
    (folder / "week").mkdir(exist_ok=True)
    return passed_run(folder, *arguments, **options).rename(folder / "week" / name)


def test_the_parts_of_a_run_are_judged_together(tmp_path):
    part(tmp_path, "1", phase="download", min_clean_rate=0.5)
    part(tmp_path, "2", outcome="needs_repair", min_clean_rate=0.5)
    (tested,) = read_tested(tmp_path / "week")
    assert (tested.trials, tested.clean) == (2, 1)
    part(tmp_path, "3", outcome="needs_repair", min_clean_rate=0.5)
    with pytest.raises(InputError, match="did not pass"):
        read_tested(tmp_path / "week")


def test_a_folder_of_runs_that_are_no_parts_of_one_is_refused(tmp_path):
    part(tmp_path, "1")
    other = part(tmp_path, "2", ["pending foo:all 1 3"])
    with pytest.raises(InputError, match="1 and 2 tested different updates"):
        read_tested(tmp_path / "week")
    saved(other / "records.jsonl", [record("plan", trials=1)])
    with pytest.raises(InputError, match=f"The part {other} of the run is unfinished"):
        read_tested(tmp_path / "week")
    saved(other / "records.jsonl", [update("a", "updated")])
    with pytest.raises(InputError, match=f"2 planned no trial.* such as {tmp_path}/week/1"):
        read_tested(tmp_path / "week")


@pytest.mark.parametrize(
    ("name", "release"),
    [
        *(("Debian GNU/Linux 13 (trixie)", "13"), ("Ubuntu 24.04.2 LTS", "24.04"), ("NixOS 25.05 (Warbler)", "25.05")),
        *(("Fedora Linux 41.20250101.0 (IoT Edition)", "41"), ("Manjaro ARM", ""), ("openSUSE MicroOS", "")),
    ],
)
def test_a_release_is_read_from_the_systems_name(name, release):
    assert Platform.of("any", name, ["machine aarch64"]) == ("any", release, "aarch64")


def test_a_32_bit_system_on_a_64_bit_kernel_is_another_architecture():
    one, other = (Platform.of("raspios", "", ["machine aarch64", f"package dpkg:{it} 1"]) for it in ("armhf", "arm64"))
    assert not one.fits(other)


@pytest.mark.parametrize("outcome", ["lost", "broken", "data_lost"])
def test_a_serious_outcome_is_refused_unless_its_owner_accepts_it(tmp_path, outcome):
    source = passed_run(tmp_path, outcome=outcome)
    with pytest.raises(InputError, match=f"1 trial ended {outcome}, .* -e update_accept={outcome}"):
        read_tested(source, {"lost", "broken", "data_lost"} - {outcome})
    accept = read_options({"update_from": "x", "update_accept": outcome}).accept
    assert len(read_tested(source, accept)) == 1
    assert len(read_tested(passed_run(tmp_path, outcome=outcome, min_clean_rate=0))) == 1


@pytest.mark.parametrize(
    ("fault", "phase"),
    [(None, "download"), (None, "settle"), (None, None), ("kill", "install"), ("disk_full", "install")],
)
def test_a_run_with_no_power_cut_in_the_installation_is_refused(tmp_path, fault, phase):
    with pytest.raises(InputError, match="no power cut fell while pi was installing"):
        read_tested(passed_run(tmp_path, conditions={"fault": fault} if fault else {}, phase=phase))


def test_a_double_cut_in_the_triggers_counts_as_one_in_the_installation(tmp_path):
    assert len(read_tested(passed_run(tmp_path, conditions={"fault": "power_twice"}, phase="finish"))) == 1


def test_a_failed_version_is_blocked_until_its_own_device_is_well_on_it():
    remember(Failure("site", "a", "monday", "apt", ["foo 2", "bar 2"], is_rolled_back=False))
    assert why_blocked("apt", ["foo 3", "bar 2"]).startswith(
        "An update that failed on a in the run monday also had bar 2."
    )
    assert why_blocked("apt", ["foo 3", "bar 3"]) is None
    assert why_blocked("dnf", ["foo 2"]) is None
    assert why_blocked("apt", ["foo 2"], resuming=["a"]) is None
    forget("site", "b", ["foo 2", "bar 2"])
    forget("site", "a", ["foo 3", "bar 2"])
    assert why_blocked("apt", ["foo 2"])
    forget("site", "a", ["foo 2", "bar 2"])
    assert why_blocked("apt", ["foo 2"]) is None


def test_the_first_format_of_failed_versions_is_read_and_a_damaged_file_is_named(tmp_path):
    file = tmp_path / "state/edgelab-testbed/failed-versions/0.json"
    file.parent.mkdir(parents=True)
    file.write_text(
        '{"site": "s", "host": "a", "run": "r", "updater": "apt", "versions": ["foo:all 2"], "is_rolled_back": true}'
    )
    assert f"delete {file} on the controller" in why_blocked("apt", ["foo:all 2"], resuming=["a"])
    forget("s", "a", ["foo:all 2"])
    assert file.exists()
    file.write_text("")
    with pytest.raises(InputError, match=f"{file} lists failed versions, and cannot be read"):
        why_blocked("apt", [])


def test_a_setback_holds_until_the_device_has_the_update(tmp_path):
    source, sites = read_options({"update_from": str(passed_run(tmp_path))}), dict.fromkeys("abc", "site")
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
    passed_run(tmp_path, ["pending foo:all 1 2", "pending tzdata:all 1 2"])
    assert Rollout.read(source, sites, tmp_path / "results").earlier_failures == {"a": "1"}
    passed_run(tmp_path, ["pending foo:all 1 3"])
    assert Rollout.read(source, sites, tmp_path / "results").earlier_failures == {}


@pytest.mark.parametrize(
    ("statuses", "status"),
    [
        ("updated current", "passed"),
        ("updated current unreachable", "unfinished"),
        ("unreachable", "unfinished"),
        ("updated differs", "unfinished"),
        ("updated not_tried", "unfinished"),
        ("updated rolled_back", "gate_failed"),
    ],
)
def test_a_rollout_passes_only_if_every_device_has_the_update(statuses, status):
    summary = summarise([update(str(number), it) for number, it in enumerate(statuses.split())])
    assert (summary["status"], why_it_fails(summary) is None) == (status, status == "passed")
