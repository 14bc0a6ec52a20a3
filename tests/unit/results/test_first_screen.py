"""The first screen says in plain words what was tested, what happened and what to do next."""

import html

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.readers.inputs import read_inputs
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.report import write_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.table import closing_table
from support.records import measurement, record, saved, series, trial

IMAGE = {"image": "/images/pi os.img.xz", "packages": 2, "touches_boot": False, "seed": 7, "trials": 2}
IMAGE["hardened"] = False
SYSTEM = {"system": {"os": "Debian 13", "virtual": True}}
BEFORE = {"run": "before", "time": "2027-01-01T00:00:00Z"}
NEVER_BOOTED = {"boot": {"attempts": 2, "seconds": None}, "services": "none"}


def first_screen(records):
    return summarise(records)["overview"]


def commands(overview):
    return [step["command"] for step in overview["next"] if step["command"]]


def test_devices_that_booted_and_needed_a_repair_do_not_sound_dead():
    plan = record("plan", trials=2, inventory=["inventories/image"])
    overview = first_screen([plan, *series("--", conditions=IMAGE, **SYSTEM)])
    assert overview["headline"] == "The device came back after both power cuts, but needed a repair each time."
    assert overview["tested"] == [
        "The image pi os.img.xz (Debian 13), as a virtual device, without hardening. "
        "The test was 2 power cuts, in an update of 2 packages with apt, which does not change the boot files."
    ]
    assert overview["happened"] == [
        "The device booted every time, and all its services ran every time.",
        "It needed a repair or another power cycle every time.",
        "It needed no visit.",
        "No application's data was tested.",
    ]
    assert commands(overview) == [
        "EDGELAB_IMAGE='/images/pi os.img.xz' ansible-playbook edgelab.testbed.resilience -i inventories/image "
        "--limit=pi -e resilience_trials=2 -e testbed_prepare=edgelab.testbed.harden -e resilience_seed=7"
    ]


@pytest.mark.parametrize("workload", [{}, {"workload": "own 472c977c"}], ids=["alone", "with a workload"])
def test_hardening_is_the_headline_of_a_before_and_after(workload):
    after = series("++", run="after", conditions={"hardened": True, **workload})
    overview = first_screen([*series("--", conditions={"hardened": False}, **BEFORE), *after])
    assert "0 of 2 without hardening" in overview["headline"]
    assert "2 of 2 with hardening" in overview["headline"]
    assert ("with your workload" in overview["headline"]) == bool(workload)
    assert overview["happened"][-1] == "So few trials cannot rule out that the difference is chance."
    assert commands(overview)[-1].endswith("update_from=after --check")


def test_labels_name_the_sides_and_the_one_with_the_fewest_visits_comes_first():
    records = [*series("+++", label="a"), trial(4, "lost", label="a", **NEVER_BOOTED)]
    overview = first_screen([*records, *series("--", label="b"), *series("+-", label="c")])
    assert overview["headline"].endswith("1 of 2 on c; 0 of 2 on b; 3 of 4 on a. Visits or lost data: a (1).")


@pytest.mark.parametrize("outcome", ["lost", "broken", "data_lost", "needs_repair", "silent_damage"])
@pytest.mark.parametrize("hardened", [False, True])
def test_a_rollout_is_advised_only_if_every_trial_was_clean(outcome, hardened):
    fields = {"conditions": {"hardened": hardened}}
    overview = first_screen([*series("+" * 20, **fields), trial(21, outcome, **fields)])
    assert overview["next"]
    assert not any("edgelab.testbed.update" in command for command in commands(overview))
    assert ("harden_boot=true" in str(overview)) == (outcome in ("lost", "broken") and not hardened)


@pytest.mark.parametrize(
    "others",
    [
        [trial(1, "lost", label="other", host="other", **NEVER_BOOTED)],
        [trial(1, "data_lost", conditions={"workload": "sqlite"}, **BEFORE)],
        [
            record("sweep", run="sweep", states=1, examined=1, update_seconds=1, logged_seconds=2),
            record("state", run="sweep", state=0, origin="flush", seconds=0, lasts=2, phase="install", package=None)
            | {"file": None, "group": 1, "findings": [], "outcome": "lost", "inferred": False},
        ],
    ],
    ids=["the same run", "a workload", "a sweep"],
)
def test_a_visit_beside_clean_trials_is_named_and_withholds_the_rollout(others):
    overview = first_screen([*others, *series("+" * 10)])
    assert not any("edgelab.testbed.update" in command for command in commands(overview))
    assert overview["next"]


def test_a_fatal_run_is_superseded_by_one_with_harden_boot():
    before = [trial(1, "lost", conditions={"hardened": True}, **BEFORE)]
    overview = first_screen([*before, *series("+" * 10, conditions={"hardened": True, "harden_boot": True})])
    assert "0 of 1 with hardening; 10 of 10 with hardening and harden_boot" in overview["headline"]
    assert overview["happened"][0].startswith("With hardening: The device did not come back up.")
    assert "edgelab.testbed.update" in commands(overview)[0]


def test_two_images_of_one_label_are_two_sides_and_an_older_record_claims_no_hardening():
    overview = first_screen([it for name in "ab" for it in series("+", run=name, conditions={"image": f"/{name}.img"})])
    assert overview["headline"].endswith("1 of 1 with the image a.img; 1 of 1 with the image b.img.")
    assert "hardening" not in str(overview["tested"])


def test_harden_boot_is_advised_only_where_it_exists():
    assert "harden_boot" not in str(first_screen([trial(1, "lost", updater="nix")]))


def test_an_unfinished_run_says_so_first_and_advises_only_to_finish():
    overview = first_screen([record("plan", trials=20), *series("++")])
    assert overview["headline"].startswith("The run is unfinished for pi")
    (step,) = overview["next"]
    assert step["text"].endswith("-e testbed_run=run -e resilience_resume=true")


def health(host, status):
    lists = {name: [] for name in ("findings", "notes", "skipped_probes", "repaired", "repairs")}
    return record("health", host=host, status=status, reason=None, **lists)


def test_a_fleets_status_names_the_devices_that_need_attention():
    overview = first_screen([health("a", "answering"), health("b", "failing"), health("c", "unreachable")])
    assert overview["headline"] == "2 of 3 devices need attention."
    assert commands(overview) == ["ansible-playbook edgelab.testbed.recover -i FLEET.yml --limit=b --check"]
    assert first_screen([health("a", "unreachable")])["tested"] == []
    assert "sound" not in first_screen([health("a", "answering")])["headline"]
    assert first_screen([health("a", "healthy")])["headline"] == "The device is sound."


def rolled(host, status, **fields):
    rest = {"reason": "", "tested_run": "week-1", "update": None, "reboot_pending": None}
    flags = dict.fromkeys(("stops_rollout", "in_progress", "planned"), False)
    return record("update", host=host, status=status, **rest | flags | fields)


@pytest.mark.parametrize(
    ("devices", "headline", "advice"),
    [
        ([rolled("a", "updated"), rolled("b", "current")], "Both devices have the tested update.", "Watch"),
        ([rolled("a", "not_tried", planned=True)], "The device would be updated. Nothing was installed.", "To install"),
        (
            [rolled("a", "rolled_back", stops_rollout=True), rolled("b", "not_tried")],
            "The rollout was stopped by a. 0 of 2 have the update.",
            "Read why",
        ),
    ],
)
def test_a_rollout_says_how_far_it_came(devices, headline, advice):
    overview = first_screen(devices)
    assert overview["headline"] == headline
    assert [step["text"][: len(advice)] for step in overview["next"]] == [advice]


def test_one_systems_benchmark_says_what_is_missing_and_how_to_compare():
    overview = first_screen([measurement("a", "AES", 5, noisy=True), measurement("a", "Unpack", None, reason="no")])
    assert overview["headline"] == "a: 1 of 2 figures measured."
    assert overview["happened"] == [
        "Not measured: Unpack. The table of measurements says why.",
        "The samples of 1 figure varied too much to be precise.",
    ]
    assert overview["next"][0]["text"].startswith("To compare this system with another")


def test_runtimes_stand_side_by_side_and_emulated_ones_apart():
    starts = {"container": (80, False), "native": (2, False), "linux_vm": (2000, True), "unikernel": (70, True)}
    usual = {"engine": "runtimes", "category": "start", "unit": "ms", "better": "lower"}
    overview = first_screen(
        [
            measurement("a", f"{name} start of 1", value, algorithm=name, conditions={"emulated": emulated}, **usual)
            for name, (value, emulated) in starts.items()
        ]
    )
    assert overview["happened"] == [
        "Time to the first reply: native 2 ms, container 80 ms.",
        "Time to the first reply, under emulation: unikernel 70 ms, linux_vm 2,000 ms.",
    ]


def test_the_terminal_and_the_page_say_the_same_and_name_the_runs_folder(tmp_path):
    records = series("+" * 10, label="<b>", **SYSTEM)
    summary = write_report(read_inputs([saved(tmp_path / "my run/records.jsonl", records)]), tmp_path / "out")
    overview, page = summary["overview"], (tmp_path / "out/report.html").read_text()
    screen = html.unescape(page.partition('id="answer"')[2].partition("</section>")[0])
    terminal = " ".join(closing_table(records, summary).split())
    assert commands(overview)[0].endswith(f"""-e '{{"update_from": "{tmp_path}/my run"}}' --check""")
    for sentence in (overview["headline"], *overview["tested"], *overview["happened"], *commands(overview)):
        assert sentence in screen
        assert sentence in terminal
    assert "<b>" not in page
