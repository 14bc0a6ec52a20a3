"""Cuts that fell before the first package, the two kinds of window, and gates that ended the trials."""

import json
import re

import junitparser
import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.closing import close_run, why_it_fails
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._update.tested import read_tested
from support.records import record, saved, series, trial
from support.rollouts import passed_run

NO_RATE = (
    "image has no clean rate: every cut fell before the update had touched a package (1 in refresh, 1 in download), "
    "where nothing is written to the system. Set resilience_phase=install, with no resilience_window, and run the "
    "trials again."
)
WHOLE = {"window": [0.3, 0.6], "seed": 1}
FROM_INSTALL = WHOLE | {"window_from": "install"}


def cut_in(*phases, reported=("refresh", "download", "install"), outcome="clean", gate=None, **fields):
    marks = [{"seconds": n, "phase": phase, "package": None} for n, phase in enumerate((*reported, "settle"))]
    records = [record("plan", trials=len(phases), min_clean_rate=gate, **fields)]
    records.append(trial(0, "clean", kind="control", timeline=marks, update_seconds=len(reported), **fields))
    for number, phase in enumerate(phases, 1):
        cut = {"planned": 0.4, "actual": 0.4, "phase": phase, "package": None}
        records.append(trial(number, outcome, cut=cut, **fields))
    return records


def closed(tmp_path, records):
    """The summary, the terminal's text on one line, the page, and JUnit's cases that did not pass."""
    folder = saved(tmp_path / "run/records.jsonl", records).parent
    _, text = close_run(RunFolder(folder))
    cases = [case for suite in junitparser.JUnitXml.fromfile(str(folder / "junit.xml")) for case in suite]
    results = {case.name: (type(case.result[0]).__name__, case.result[0].message) for case in cases if case.result}
    summary = json.loads((folder / "summary.json").read_text())
    return summary, " ".join(text.split()), (folder / "report.html").read_text(), results


def test_a_run_that_was_cut_only_before_the_first_package_says_so_first_and_gives_no_rate(tmp_path):
    summary, text, page, junit = closed(tmp_path, cut_in("refresh", "download"))
    rates = summary["resilience"]["image"]
    assert (rates["trials"], rates["clean_rate"], rates["clean_interval"]) == (2, None, None)
    assert (summary["status"], summary["answer"]) == ("passed", [NO_RATE])
    assert text.startswith(NO_RATE)
    assert "Clean rate: none" in text
    assert re.search(r"<p>(.*)</p>", page)[1] == NO_RATE
    assert "100%" not in text + re.search(r'(?s)<section id="outcomes">.*?</section>', page)[0]
    assert junit == {"clean rate": ("Skipped", NO_RATE)}


@pytest.mark.parametrize("gate", [0, 1])
def test_no_gate_passes_on_such_a_run(tmp_path, gate):
    summary, text, _, junit = closed(tmp_path, cut_in("refresh", "download", gate=gate))
    assert summary["status"] == "gate_failed"
    assert why_it_fails(summary).startswith("The gate failed, since every cut fell before")
    assert "Gate: FAILED" in text
    assert junit == {"gate": ("Failure", NO_RATE)}


@pytest.mark.parametrize(("gate", "why"), [(None, "no power cut fell while"), (0.5, "every cut fell before")])
def test_its_update_is_not_rolled_out(tmp_path, gate, why):
    with pytest.raises(InputError, match=why):
        read_tested(passed_run(tmp_path, phase="download", min_clean_rate=gate))


def test_damage_in_such_a_run_is_still_told():
    assert "Even so, 1 trial did not end clean." in summarise(cut_in("download", outcome="lost"))["answer"][0]


@pytest.mark.parametrize(
    "records",
    [
        cut_in("download", "install"),
        cut_in("settle"),
        cut_in("download", conditions={"workload": "card"}),
        cut_in("download", conditions={"fault": "disk_full"}),
        cut_in("refresh", reported=["refresh"]),
        cut_in("download", reported=["refresh", "download"]),
    ],
    ids=["one in install", "settle", "a workload", "a full disk", "no phases", "no phase install"],
)
def test_cuts_that_may_have_met_a_write_give_a_rate(records):
    summary = summarise(records)
    assert summary["resilience"]["image"]["clean_rate"] == 1
    assert summary["cut_before_install"] == []


def test_a_label_with_no_rate_is_neither_ranked_nor_compared(tmp_path):
    records = cut_in(*["download"] * 20) + cut_in(*["install"] * 20, outcome="lost", host="two", label="other")
    summary, *_ = closed(tmp_path, records)
    assert summary["comparisons"] == []
    assert [line.split()[:2] for line in summary["answer"]] == [["image", "has"], ["other", "had"]]


def test_such_a_run_is_named_and_not_compared_where_its_label_has_a_rate(tmp_path):
    early = cut_in("download", run="before", conditions={"prepare": []})
    summary, _, page, _ = closed(tmp_path, early + cut_in("install", run="after", conditions={"prepare": ["fix"]}))
    assert summary["comparisons"] == []
    assert summary["caveats"][0].startswith("Every cut of pi in run before fell before the first package")
    assert "cut too early" in page


def test_the_two_kinds_of_window_share_no_rate_and_are_not_compared(tmp_path):
    old, new = series("+" * 40, run="old", conditions=WHOLE), series("+-" * 20, run="new", conditions=FROM_INSTALL)
    summary, _, page, _ = closed(tmp_path, old + new)
    rates = {label: (own["clean_rate"], own["window_from"]) for label, own in summary["resilience"].items()}
    assert rates == {"image": (0.5, "install"), "image (window of the whole update)": (1, "start")}
    assert summary["comparisons"] == []
    assert summary["answer"][0].startswith("There is no ranking, since some windows count from the update's start")
    assert "30% to 60% of the whole update" in page
    assert "30% to 60% of the time from the first package" in page


def test_an_older_runs_window_is_one_of_the_whole_update():
    old = series("+-", run="old", conditions=WHOLE)
    summary = summarise(old + series("++", run="new", conditions=WHOLE | {"window_from": "start"}))
    assert summary["resilience"]["image"]["mixed_conditions"] == []
    (pair,) = summary["comparisons"]
    assert (pair["pairs"], pair["differing_conditions"]) == (2, [])


def stopped_at_gate(pattern, **fields):
    stop = record("stop", fault="device", reason="Out of reach.", gate_out_of_reach=True, **fields)
    return [record("plan", trials=10, min_clean_rate=0.9, **fields), *series(pattern, **fields), stop]


def test_a_run_that_stopped_at_its_gate_is_a_failed_gate_and_nothing_else(tmp_path):
    summary, text, _, junit = closed(tmp_path, [*stopped_at_gate("-+-"), trial(4, "rig_error")])
    assert (summary["status"], summary["unfinished"], summary["rig_faults"]) == ("gate_failed", [], [])
    assert summary["answer"][0].startswith("The trials of image stopped after 3 of 10, since its gate of 90.0%")
    assert why_it_fails(summary).startswith("The clean rate could no longer reach resilience_min_clean_rate")
    assert "out of reach after 3 of 10 trials" in text
    assert junit["gate"] == ("Failure", "1 of 3 clean; needs 90.0%, which 10 planned trials could no longer give")
    assert "Error" not in [result for result, _ in junit.values()]


def test_a_part_that_stopped_is_unfinished_if_all_parts_together_can_meet_the_gate():
    other = [record("plan", trials=10, min_clean_rate=0.9, run="2"), *series("+" * 10, run="2")]
    summary = summarise(stopped_at_gate("--", run="1") + other)
    assert [(it["run"], it["never_ran"], it["ended_by_damage"]) for it in summary["unfinished"]] == [("1", 8, False)]
    assert why_it_fails(summary).endswith("with resilience_resume=true and resilience_stop_early=false.")
