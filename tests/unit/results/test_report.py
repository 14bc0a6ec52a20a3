import csv
import io
import json
import re
import shlex

import junitparser
import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.readers.inputs import read_inputs
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.report import write_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.spreadsheet import csv_lines
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.trials import repeat_command
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from support.records import measurement, record, saved, series, trial


def report(tmp_path, records):
    write_report(read_inputs([saved(tmp_path / "run/records.jsonl", records)]), tmp_path / "out")
    return (tmp_path / "out/report.html").read_text()


def sections(page):
    return re.findall(r'<section id="([^"]*)"', page)


def test_sections_and_sheets_without_data_are_absent_even_after_a_fuller_report(tmp_path):
    page = report(tmp_path, series("+-"))
    assert sections(page) == ["answer", "statistics", "outcomes", "timeline", "resilience", "trials", "conditions"]
    assert sections(report(tmp_path, [measurement("a", "x", 1)])) == ["answer", "measurements"]
    assert sorted(path.name for path in (tmp_path / "out").glob("*.csv")) == ["measurements.csv", "scores.csv"]


def test_the_time_of_each_step_is_a_mean_over_the_counted_trials_that_have_one(tmp_path):
    timed = [trial(1, "clean", steps={"restore": 10, "boot": 20}), trial(2, "lost", steps={"restore": 30})]
    page = report(tmp_path, [*timed, trial(3, "missed", steps={"restore": 999}), trial(3, "clean")])
    cells = re.findall(r">(\d+)</td>", page.partition('<section id="durations"')[2].partition("</section>")[0])
    assert cells == ["20", "0", "0", "10", "0", "0", "0", "0", "0", "30"]


def test_another_programs_nulls_and_zeros_are_unknowns(tmp_path):
    blank = dict.fromkeys(("trial", "cut", "boot", "services", "findings", "repairs", "conditions", "system"))
    partial = trial(2, "lost", cut={"actual": 0.5, "phase": "unpack"})
    page = report(tmp_path, [trial(1, "clean") | blank, partial, measurement("a", "x", -2)])
    assert all(said in page for said in ("1 unknown", "cut at 50% unpack", "its value is -2, which cannot be scored"))


def test_junit_tells_damage_from_the_rig(tmp_path):
    outcomes = [trial(1, "clean"), trial(2, "missed"), trial(2, "lost"), trial(3, "rig_error")]
    report(tmp_path, [record("plan", trials=3, min_clean_rate=0.5), *outcomes, measurement("a", "x", None)])
    suites = junitparser.JUnitXml.fromfile(tmp_path / "out/junit.xml")
    assert {case.name: [type(it).__name__ for it in case.result] for suite in suites for case in suite} == {
        "pi": ["Error"],
        "pi trials": ["Error"],
        "gate": ["Failure"],
        "pi trial 1": [],
        "pi trial 2": ["Skipped"],
        "pi trial 2 (2)": ["Failure"],
        "pi trial 3": ["Skipped"],
        "a x": ["Skipped"],
    }
    assert (suites.tests, suites.failures, suites.errors) == (8, 2, 2)
    results = [result for suite in suites for case in suite for result in case.result]
    assert all(result.message and result.text == result.message for result in results)


def test_text_stays_text_in_xml_and_csv(tmp_path):
    name = '=1+1 <b a="&">\x1b\ud800'
    report(tmp_path, [trial(1, "lost", label=name, reason="@x]]>\0"), measurement(name, "-x", 1)])
    suite, _ = junitparser.JUnitXml.fromfile(tmp_path / "out/junit.xml")
    assert suite.name == 'resilience.=1+1 <b a="&">  '
    for sheet in ("trials", "measurements", "scores"):
        cells = [cell for row in csv.reader((tmp_path / f"out/{sheet}.csv").open()) for cell in row]
        assert any(cell.startswith("'=1+1") for cell in cells)
        assert not any(cell.startswith(("=", "@", "-", "+")) for cell in cells)


def test_cells_are_written_as_the_csv_module_writes_them():
    rows = [["a,b", 'a"b', "a\nb", "a\rb", " a ", "", None], [1, 1.0, True, 0.0, -0.0, False, 1e-7, "1"]] * 2
    expected = io.StringIO()
    csv.writer(expected).writerows(rows)
    assert "".join(csv_lines(rows)) == expected.getvalue()


@pytest.mark.parametrize(("field", "good", "bad"), [("attempt", 1, True), ("resumed", True, 1)])
def test_a_value_does_not_pass_for_an_equal_one_of_another_type(tmp_path, field, good, bad):
    with pytest.raises(InputError, match=f"line 2: {field} is {bad}, and should be of the type"):
        report(tmp_path, [trial(1, "clean") | {field: good}, trial(2, "clean") | {field: bad}])


def test_a_field_that_the_schema_lacks_may_hold_anything(tmp_path):
    assert "outcomes" in sections(report(tmp_path, [trial(1, "clean") | {"mine": 1e200}]))


def test_our_own_csv_reads_back_and_is_never_overwritten(tmp_path):
    report(tmp_path, [measurement("=a", "x", 1.234, engine="packages", conditions={"emulated": True})])
    sheet = tmp_path / "out/measurements.csv"
    (back,) = read_inputs([sheet]).records
    assert (back["label"], back["value"], back["conditions"]) == ("=a", 1.234, {"emulated": True})
    assert len(read_inputs([sheet, tmp_path / "run"]).records) == 1
    with pytest.raises(InputError, match="would overwrite its input"):
        write_report(read_inputs([sheet]), tmp_path / "out")


def test_logs_come_only_from_the_runs_own_folder(tmp_path):
    for folder, text in (("run/logs/own", "Unpacking libc6"), ("private", "a secret")):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "update.log").write_text(text)
    (tmp_path / "run/logs/link").symlink_to(tmp_path / "private")
    places = ("logs/own", "../private", str(tmp_path / "private"), "logs/link", "\0")
    page = report(tmp_path, [trial(1, "lost", logs=place) for place in places])
    assert "Unpacking libc6" in page
    assert "a secret" not in page


def test_a_large_run_shows_its_worst_trials_and_keeps_the_rest_in_csv(tmp_path):
    page = report(tmp_path, [*series("+" * 999), trial(1000, "lost")])
    assert "lost: pi trial 1000" in page
    assert "200 of 1,000" in page
    assert "99.9%" in page
    assert len((tmp_path / "out/trials.csv").read_text().splitlines()) == 1001


@pytest.mark.parametrize("point", [0.0, 0.4321, 2.07])
def test_the_repeating_command_plans_one_cut_at_the_same_point(point):
    words = shlex.split(repeat_command(trial(1, "lost", host="a; b", cut={"planned": point}), ["my site.yml"]))
    assert words[2:5] == ["-i", "my site.yml", "--limit=a; b"]
    design = read_design({"resilience_phase": "settle"} | json.loads(words[-1]), 0)
    assert (design.trials, design.window) == (1, (point, point))


def test_a_label_before_and_after_its_fix_has_two_rows(tmp_path):
    before = series("++" + "-" * 8, run="before", time="2025-01-01T00:00:00Z")
    outcomes = report(tmp_path, [*before, *series("+" * 10, run="after")]).partition('id="outcomes"')[2]
    rows = outcomes.partition("</section>")[0]
    assert "image, in run before" in rows
    assert "image, in run after" in rows
    assert ">60%</td>" not in rows


def test_a_label_cannot_turn_a_sentence_round(tmp_path):
    report(tmp_path, series("+-", label="a\u202eb"))
    assert [name for name in ("report.html", "junit.xml") if "\u202e" in (tmp_path / "out" / name).read_text()] == []
