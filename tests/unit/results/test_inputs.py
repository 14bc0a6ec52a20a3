import json
import shutil

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.measurements import csv_rows
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.readers.inputs import read_inputs
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.spreadsheet import csv_lines
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from support.records import SAMPLE, THESIS, record, saved, series, trial
from support.shared import PHORONIX, needs_phoronix_files

HEADER = "os,category,metric,unit,better,value\n"
CLEAN = f"{HEADER}Pi,cpu,Speed,MB/s,higher,1234.5\nNix,ml-kem,Time,µs,lower,0.25\n"


def read(tmp_path, content, name="in.csv"):
    (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return read_inputs([tmp_path / name])


def semicolons(text):
    return text.replace(",", ";").replace(".", ",")


@pytest.mark.parametrize(
    "content",
    [
        semicolons(CLEAN),
        "sep=;\n" + semicolons(CLEAN).replace("1234", "1.234"),
        semicolons(CLEAN).replace("1234", "1\u202f234"),
        CLEAN.replace("1234.5", '"1,234.5"'),
        CLEAN.replace("1234.5", "1.2345E+03"),
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace(",", "\t").replace("\n", "\r\n").encode("utf-16"),
        CLEAN.encode("utf-16-be"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(HEADER, HEADER.upper().replace("OS", "Label")).replace("cpu", "CPU").replace("lower", "Lower"),
        "Results; of May, by site\n\n,,,\n" + CLEAN.replace("\n", "\n,,,,,\n\n"),
        CLEAN.replace(",", " , ").replace("\n", ",\n"),
        CLEAN.replace("Pi,", '"Pi" ,'),
        CLEAN.replace("Nix", HEADER + "Nix"),
    ],
)
def test_a_csv_as_people_save_it_gives_the_clean_ones_records(tmp_path, content):
    clean = read(tmp_path, CLEAN).records
    assert [(it["label"], it["value"]) for it in clean] == [("Pi", 1234.5), ("Nix", 0.25)]
    assert read(tmp_path, content).records == clean


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f'{HEADER}a,cpu,x,s,lower,"1,234"', r"line 2: 1,234 can mean 1.234 or 1234"),
        (semicolons(HEADER) + "a;cpu;x;s;lower;1.234", r"line 2: 1.234 can mean"),
        (f"{HEADER}\na,cpu,x,s,lower,1,5", "line 3: it has more cells"),
        (CLEAN.replace("0.25", '"0,25"'), "line 3: its value has a decimal comma, and line 2 a point"),
        *((CLEAN.replace("0.25", bad), "line 3: the value") for bad in ("nan", "inf", "-1", "0", "1e999", "3 s", ".")),
        (CLEAN.replace("lower", "less"), "line 3: better is 'less'"),
        (CLEAN.replace("Nix", ""), "line 3: it has no os"),
        (CLEAN.replace("unit", "units"), "line 1: the header lacks unit"),
        (CLEAN.replace("value", "value,Value"), "line 1: the header has value twice"),
        (CLEAN.encode("cp1252"), "line 3: it is not in UTF-8"),
        (CLEAN.replace("value", "value,note").replace("1234.5", '1234.5,"hot'), "line 2: .*quote that is not closed"),
        (HEADER, "no rows"),
        (b"", "is not a record file"),
        (bytes(range(256)), "is not a record file"),
        (b"PK\3\4", "workbook"),
        ('<!DOCTYPE a [<!ENTITY b SYSTEM "in.csv">]><PhoronixTestSuite>&b;</PhoronixTestSuite>', "DOCTYPE"),
        ("<PhoronixTestSuite>\n<Result>", "not well-formed XML.*line 2"),
        (json.dumps({"schema": 2, "kind": "new"}), "line 1: the record's schema is 2, and this release reads schema 1"),
        (json.dumps({"a": 1}), "line 1: this is not a record"),
        (json.dumps({"a": 1, "b": 2}, indent=1), "line 1: this is not a record"),
        (json.dumps(record("trial")), "line 1: the record lacks boot, cut"),
        (json.dumps(trial(1, "fine")), "line 1: outcome is 'fine', and should be one of: clean, needs_repair"),
        (
            json.dumps(trial(1, "clean", findings=[{"code": 1, "detail": ""}])),
            r"findings\[0\].code is 1, and should be of the type str",
        ),
        (json.dumps(trial(1, "clean", downtime=float("nan"))), "downtime is nan"),
        (json.dumps(trial(1, "clean\n")), "should be one of"),
        (json.dumps(trial(1.5, "clean")), "trial is 1.5"),
        (json.dumps(trial(1e30, "clean")), "trial is .* out of range"),
        (json.dumps(trial(1, "clean", host=None)), "the record lacks host"),
        (json.dumps(trial(1, "clean", findings=[None])), r"findings\[0\] is None"),
        (json.dumps(trial(1, "clean", data={"lost": 1})), "data lacks acknowledged"),
    ],
)
def test_what_is_wrong_or_ambiguous_is_refused_with_its_file_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=f"in.csv.*{message}"):
        read(tmp_path, content)


def test_the_same_results_given_twice_count_once(tmp_path):
    shutil.copytree(SAMPLE, tmp_path / "site/copy")
    shutil.copy(THESIS, tmp_path / "other name.csv")
    once = read_inputs([SAMPLE, THESIS])
    twice = read_inputs([SAMPLE, THESIS, SAMPLE / "records.jsonl", tmp_path / "site", tmp_path / "other name.csv"])
    assert (twice.records, twice.warnings) == (once.records, [])


@pytest.mark.parametrize("tail", ['{"schema": 1, "id": "a', "\0" * 300])
def test_a_torn_line_loses_only_itself(tmp_path, tail):
    path = saved(tmp_path / "records.jsonl", [*series("+-"), record("a_later_kind")])
    path.write_text(path.read_text() + tail)
    evidence = read_inputs([tmp_path])
    assert len(evidence.records) == 2
    assert evidence.warnings == [
        f"{path}, line 4: torn, as by a crash, and left out.",
        f"{path}: records of a kind that this release does not know are left out: a_later_kind.",
    ]


def test_fields_of_a_later_release_are_kept_at_any_depth(tmp_path):
    written = trial(1, "clean", later=[1], system={"os": "Debian", "later": True}, reason="half a pair: \udc80")
    written["findings"] = [{"code": "file_changed", "detail": "/bin/\udc80", "later": 2}]
    assert read_inputs([saved(tmp_path / "records.jsonl", [written])]).records == [written]


def test_another_programs_nulls_and_whole_floats_are_tolerated(tmp_path):
    nulls = dict.fromkeys(("cut", "services", "findings", "repairs", "conditions"))
    written = trial(3.0, "clean", boot={"attempts": None}, **nulls)
    (found,) = read_inputs([saved(tmp_path / "records.jsonl", [written])]).records
    assert repr(found["trial"]) == "3"
    assert found["boot"] == {"attempts": 0, "seconds": None}
    assert [found.get(name, "absent") for name in nulls] == [
        dict.fromkeys(trial(1, "clean")["cut"]),
        "unknown",
        [],
        [],
        "absent",
    ]


def test_two_runs_of_one_name_are_kept_apart(tmp_path):
    for folder in ("may", "june"):
        saved(tmp_path / folder / "nightly/records.jsonl", series("+", run="nightly"))
    evidence = read_inputs([tmp_path])
    assert [it["run"] for it in evidence.records] == ["nightly", "nightly (2)"]
    assert evidence.warnings[0].startswith("Two runs are named nightly.")


def test_equal_figures_in_several_files_are_samples(tmp_path):
    for number, value in enumerate((10, 10, 20)):
        (tmp_path / f"{number}.csv").write_text(f"{HEADER}A,cpu,Speed,MB/s,higher,{value}\nB,cpu,Speed,MB/s,higher,14")
    scores = summarise(read_inputs([tmp_path]).records)["scores"]["all"]
    assert (scores["A"]["geomean"], scores["B"]["geomean"]) == pytest.approx((40 / 42, 1))


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a,b,c,d,lower,1\n" * 200_001, "at most 200,000 rows"), ("," * 100_000, "100,000 characters or more")],
    ids=["rows", "line"],
)
def test_a_csv_that_would_fill_the_memory_is_refused(tmp_path, rows, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, HEADER + rows)


def test_a_folder_gives_every_kind_of_result_but_no_reports_own_sheets(tmp_path):
    saved(tmp_path / "run/records.jsonl", series("+"))
    for name in ("run/summary.json", "run/scores.csv", "run/junit.xml", "notes.txt", "~$mine.csv"):
        (tmp_path / name).write_text("<")
    (tmp_path / "mine.CSV").write_text(CLEAN)
    (tmp_path / "pts.xml").write_text("<PhoronixTestSuite/>")
    assert [file.name for file in read_inputs([tmp_path]).files] == ["records.jsonl", "mine.CSV", "pts.xml"]


def test_a_record_file_may_have_been_through_windows(tmp_path):
    content = (SAMPLE / "records.jsonl").read_text().replace("\n", "\r\n").encode("utf-16")
    assert read(tmp_path, content, "night.txt").records == read_inputs([SAMPLE]).records


@pytest.mark.parametrize(("name", "megabytes"), [("big.jsonl", 300), ("big.csv", 50)])
def test_too_much_is_refused_unread(tmp_path, name, megabytes):
    with (tmp_path / name).open("wb") as file:
        file.truncate((megabytes + 1) * 10**6)
    with pytest.raises(InputError, match=f"at most {megabytes} MB.*{name}"):
        read_inputs([tmp_path / name])


def test_a_phoronix_file_of_two_systems_joins_the_thesis_metrics(tmp_path):
    entry = "<Entry><Identifier>{}</Identifier><Value>{}</Value></Entry>".format
    content = (
        "<PhoronixTestSuite><System><Identifier>a</Identifier><Hardware>Processor: ARMv8 @ 1.50GHz (4 Cores)</Hardware>"
        "</System><Result><Identifier>pts/coremark-1.0.1</Identifier><Scale>Iterations/Sec</Scale>"
        f"<Proportion>HIB</Proportion><Data>{entry('a', 9.5)}{entry('b', '')}</Data></Result></PhoronixTestSuite>"
    )
    first, second = read(tmp_path, content, "composite.xml").records
    assert (first["label"], first["category"], first["metric"], first["value"]) == ("a", "cpu", "Coremark-Size666", 9.5)
    assert first["conditions"] == {"cpu": "ARMv8", "max_mhz": 1500}
    assert (second["label"], second["value"], second["reason"]) == ("b", None, "it gave no value")


@needs_phoronix_files
def test_real_phoronix_files():
    evidence = read_inputs(sorted(PHORONIX.glob("*.xml")))
    values = {(it["metric"], it["unit"]): it["value"] for it in evidence.records if it["label"] == "Memory"}
    assert values[("Tinymembench: Standard Memcpy", "MB/s")] == 12522.3
    assert [it["reason"] for it in evidence.records if not it["value"]] == ["The test quit with a non-zero exit status"]
    assert "has no result for 2 x Intel Core" in evidence.warnings[0]
    assert {it["better"] for it in evidence.records} == {"higher", "lower"}


def phoronix_result(profile, title, version, *entries):
    """Each entry is a system's name and its runs."""
    data = "".join(
        f"<Entry><Identifier>{system}</Identifier><Value>{sum(runs) / len(runs) if runs else ''}</Value>"
        f"<RawString>{':'.join(map(str, runs))}</RawString></Entry>"
        for system, *runs in entries
    )
    return (
        f"<Result><Identifier>{profile}</Identifier><Title>{title}</Title><AppVersion>{version}</AppVersion>"
        f"<Scale>s</Scale><Proportion>LIB</Proportion><Data>{data}</Data></Result>"
    )


def read_phoronix(tmp_path, *results):
    return read(tmp_path, f"<PhoronixTestSuite>{''.join(results)}</PhoronixTestSuite>", "composite.xml").records


@pytest.mark.parametrize("profiles", [("", ""), ("local/my-zip", "local/my-tar"), ("pts/zip-1.0.0", "pts/zip-2.0.0")])
def test_phoronix_tests_that_both_systems_ran_give_no_warning_about_versions(tmp_path, profiles):
    both = ("a", 1), ("b", 2)
    results = phoronix_result(profiles[0], "Zip", "3.0", *both), phoronix_result(profiles[1], "Tar", "1.35", *both)
    records = read_phoronix(tmp_path, *results)
    assert summarise(records)["warnings"] == []
    assert all(it["tool"]["name"] for it in records)


@pytest.mark.parametrize(("profile", "name"), [("", "Zip"), ("pts/zip-1.0.0", "pts/zip")])
def test_phoronix_systems_that_ran_two_versions_of_a_test_give_a_warning(tmp_path, profile, name):
    results = phoronix_result(profile, "Zip", "2.0", ("a", 1)), phoronix_result(profile, "Zip", "3.0", ("b", 2))
    (warning,) = summarise(read_phoronix(tmp_path, *results))["warnings"]
    assert f"differ in the version of {name}: 2.0" in warning


def test_repeated_phoronix_entries_make_one_figure(tmp_path):
    first = phoronix_result("pts/zip-1.0.0", "Zip", "3.0", ("a", 10, 10), ("a", 10, 10), ("a",))
    second = phoronix_result("pts/zip-1.0.0", "Zip", "3.0", ("a", 20))
    (figure,) = records = read_phoronix(tmp_path, first, first, second)
    assert (figure["value"], figure["samples"], figure["reason"]) == (15, [10, 10, 20], None)
    assert "Figures measured: 1 for a." in summarise(records)["answer"][0]


def test_imported_figures_can_be_noisy(tmp_path):
    records = read_phoronix(tmp_path, phoronix_result("", "Zip", "", ("a", 10, 15, 20), ("b", 10, 10.1), ("c", 10)))
    assert [it["noisy"] for it in records] == [True, False, False]
    exported = read(tmp_path, "".join(csv_lines(csv_rows(records)))).records
    assert [it["label"] for it in exported if it.get("noisy")] == ["a"]
