"""junit.xml: a suite for each label, and a case for each trial, gate, metric, outage and device of a fleet."""

from __future__ import annotations

import html
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple

from .._records.kinds import BootRecord, HealthRecord, MeasurementRecord, TrialRecord, UpdateRecord
from .._records.records import grouped
from .._text import figure, undirected
from . import boots, early_cuts, health, measurements, trials, updates
from .index import RecordIndex

# XML cannot hold control characters at all, even escaped.
_NOT_IN_XML = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")
_TRIAL_RESULTS = {"clean": None, "missed": "skipped", "rig_error": "skipped"}


class _Case(NamedTuple):
    suite: str
    name: str
    #: failure, error or skipped; None for a pass.
    result: str | None
    message: str
    seconds: float = 0


def junit_lines(index: RecordIndex, summary: Mapping[str, Any]) -> Iterator[str]:
    suites = grouped(_cases(index, summary), lambda case: case.suite)
    results = {suite: Counter(case.result for case in cases) for suite, cases in suites.items()}
    yield '<?xml version="1.0" encoding="UTF-8"?>\n'
    yield f'<testsuites name="edgelab.testbed" {_totals(sum(results.values(), Counter()))}>\n'
    for suite, cases in suites.items():
        name, counts = _escaped(suite), results[suite]
        yield f'  <testsuite name="{name}" {_totals(counts)} skipped="{counts["skipped"]}">\n'
        yield from _case_elements(name, cases)
        yield "  </testsuite>\n"
    yield "</testsuites>\n"


def _totals(results: Counter[str | None]) -> str:
    return f'tests="{results.total()}" failures="{results["failure"]}" errors="{results["error"]}"'


def _cases(index: RecordIndex, summary: Mapping[str, Any]) -> Iterator[_Case]:
    for fault in summary["rig_faults"]:
        yield _Case("rig", fault["host"], "error", fault["reason"])
    for refusal in summary["refusals"]:
        yield _Case("input", refusal["host"], "error", refusal["reason"])
    for device in summary["unfinished"]:
        seen = f"{device['counted']} of {device['planned']} planned trials counted"
        yield _Case("unfinished", f"{device['host']} trials", "skipped" if device["ended_by_damage"] else "error", seen)
    for label, rates in summary["resilience"].items():
        gate = rates["gate"]
        if rates["cut_before_install"]:
            name, result = ("gate", "failure") if gate else ("clean rate", "skipped")
            yield _Case(f"resilience.{label}", name, result, early_cuts.sentence(label, rates))
        elif gate:
            seen = f"{rates['outcomes']['clean']} of {rates['trials']} clean; needs {gate['min_clean_rate']:.1%}"
            if rates["stopped_early"] and rates["gate_out_of_reach"]:
                seen += f", which {rates['planned']} planned trials could no longer give"
            elif rates["trials"] < rates["planned"]:
                seen += f", and all {rates['planned']} planned trials"
            yield _Case(f"resilience.{label}", "gate", None if gate["passed"] else "failure", seen)
    yield from map(_trial_case, index.trials)
    yield from map(_measurement_case, index.measurements)
    yield from map(_health_case, health.latest(index.others))
    yield from map(_update_case, updates.latest(index.others))
    yield from map(_boot_case, boots.of(index.others))


def _trial_case(record: TrialRecord) -> _Case:
    name = f"{record['host']} " + (f"trial {record['trial']}" if record["kind"] == "trial" else "control")
    result = _TRIAL_RESULTS.get(record["outcome"], "failure")
    said = f"{record['outcome']}: {trials.notes(record)}" if result else ""
    if trials.imitated_tool(record):
        said = f"{said} The update tool is {trials.updater_in_words(record)}.".strip()
    return _Case(f"resilience.{record['label']}", name, result, said, record.get("seconds") or 0)


def _measurement_case(record: MeasurementRecord) -> _Case:
    value, notes = record["value"], measurements.notes(record)
    said = f"{figure(value)} {record['unit']} {notes}".strip() if value else notes or measurements.why_not(record)
    name = f"{record['host']} {record['metric']}"
    return _Case(f"measurements.{record['label']}", name, None if value else "skipped", said)


def _health_case(record: HealthRecord) -> _Case:
    result = None if record["status"] in health.GOOD_STATUSES else "failure"
    return _Case("health", record["host"], result, f"{record['status']}: {health.details(record)}")


def _update_case(record: UpdateRecord) -> _Case:
    result = None if record["status"] in ("updated", "current") else "skipped"
    said = f"{record['status']}: {updates.details(record)}"
    return _Case("update", record["host"], "failure" if record["stops_rollout"] else result, said)


def _boot_case(record: BootRecord) -> _Case:
    result, lead = {
        True: (None, ""),
        False: ("failure", "The host did not answer."),
        None: ("skipped", "No task tried to reach the host while it had power."),
    }[record["answered"]]
    if boots.has_failed(record):
        result = "failure"
    message = f"{lead} {boots.notes(record)}".strip()
    return _Case("boots", f"{record['host']} {record['task']}", result, message, record["downtime"] or 0)


def _case_elements(suite: str, cases: Iterable[_Case]) -> Iterator[str]:
    seen: dict[str, int] = {}
    for _, name, result, message, seconds in cases:
        # Servers merge cases of one name, and follow a name from build to build.
        seen[name] = count = seen.get(name, 0) + 1
        unique_name = _escaped(f"{name} ({count})" if count > 1 else name)
        text, child = _escaped(message), ""
        if result:
            # GitLab shows the element's text, and ignores the attribute that other servers show.
            child = f'      <{result} message="{text}">{text}</{result}>\n'
        elif text:
            child = f"      <system-out>{text}</system-out>\n"
        yield f'    <testcase classname="{suite}" name="{unique_name}" time="{seconds:.1f}">\n{child}    </testcase>\n'


def _escaped(text: str) -> str:
    return html.escape(text if text.isprintable() else _NOT_IN_XML.sub(" ", undirected(text)))
