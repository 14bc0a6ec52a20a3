"""A result that comes from an imitated update tool says so."""

import csv

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import parse_lab
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.readers.inputs import read_inputs
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.report import write_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.summary import summarise
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report.table import closing_table
from support.records import record, saved, series

IMITATED = {"label": "ours", "conditions": {"imitated": "transactional-update"}}
CAVEAT = "The results of ours come from an imitation of transactional-update, not from the real tool."
SWEEP = record("sweep", states=1, examined=1, update_seconds=1, logged_seconds=2, updater="transactional", **IMITATED)
STATE = record("state", state=0, origin="flush", seconds=0, lasts=2, phase="install", package=None, file=None, group=1)
STATE |= {"findings": [], "outcome": "clean", "inferred": False, "label": "ours"}


@pytest.mark.parametrize(
    ("guest", "tool"), [("transactional", "transactional-update"), ("nix", "nixos-rebuild"), ("apt", "")]
)
def test_a_guest_names_the_tool_that_it_imitates(guest, tool):
    assert parse_lab({"updater": guest}).imitated_tool == tool


@pytest.mark.parametrize("records", [series("++", **IMITATED), [SWEEP, STATE]], ids=["trials", "sweep"])
def test_the_terminal_and_the_page_name_the_imitation(tmp_path, records):
    assert "an imitation of transactional-update" in closing_table(records, summarise(records))
    write_report(read_inputs([saved(tmp_path / "run/records.jsonl", records)]), tmp_path / "out")
    assert CAVEAT in (tmp_path / "out/report.html").read_text()
    for name in ["states.csv"] if SWEEP in records else ["trials.csv", "junit.xml"]:
        assert "transactional-update" in (tmp_path / "out" / name).read_text()


def test_a_real_tool_beside_it_is_not_called_an_imitation(tmp_path):
    records = [*series("+", **IMITATED), *series("-", label="real", host="other")]
    assert [caveat for caveat in summarise(records)["caveats"] if "imitation" in caveat] == [CAVEAT]
    write_report(read_inputs([saved(tmp_path / "run/records.jsonl", records)]), tmp_path / "out")
    rows = csv.DictReader((tmp_path / "out/trials.csv").read_text().splitlines())
    assert {row["label"]: row["imitated"] for row in rows} == {"ours": "transactional-update", "real": ""}
