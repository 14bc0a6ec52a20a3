"""junit.xml: a suite for each label, and a case for each trial, gate, metric, and examined or updated device."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from .._records.kinds import BootRecord, HealthRecord, MeasurementRecord, Record, TrialRecord, UpdateRecord
from .._records.records import grouped
from .._text import figure, undirected
from . import boots, health, measurements, trials, updates
from .templates import render

# XML cannot hold control characters at all, even escaped.
_UNFIT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


class _Case(NamedTuple):
    suite: str
    name: str
    #: failure, error or skipped; None for a pass.
    result: str | None
    message: str
    seconds: float = 0


def to_junit(records: Sequence[Record], summary: Mapping[str, Any]) -> str:
    cases = list(_cases(records, summary))
    suites = [
        (_text(name), Counter(case.result for case in own), _shown(own))
        for name, own in grouped(cases, lambda case: case.suite).items()
    ]
    return render("junit.xml.j2", all=Counter(case.result for case in cases), suites=suites) + "\n"


def _cases(records: Sequence[Record], summary: Mapping[str, Any]) -> Iterator[_Case]:
    for fault in summary["rig_faults"]:
        yield _Case("rig", fault["host"], "error", fault["reason"])
    for device in summary["unfinished"]:
        seen = f"{device['counted']} of {device['planned']} planned trials counted"
        yield _Case("unfinished", f"{device['host']} trials", "skipped" if device["ended_by_damage"] else "error", seen)
    for label, rates in summary["resilience"].items():
        if gate := rates["gate"]:
            seen = f"{rates['outcomes']['clean']} of {rates['trials']} clean; needs {gate['min_clean_rate']:.1%}"
            if rates["trials"] < rates["planned"]:
                seen += f", and all {rates['planned']} planned trials"
            yield _Case(f"resilience.{label}", "gate", None if gate["passed"] else "failure", seen)
    yield from map(_trial_case, trials.of(records))
    yield from map(_measurement_case, measurements.of(records))
    yield from map(_health_case, health.latest(records))
    yield from map(_update_case, updates.latest(records))
    yield from map(_boot_case, boots.of(records))


def _trial_case(record: TrialRecord) -> _Case:
    name = f"{record['host']} " + (f"trial {record['trial']}" if record["kind"] == "trial" else "control")
    result = {"clean": None, "missed": "skipped", "rig_error": "skipped"}.get(record["outcome"], "failure")
    said = f"{record['outcome']}: {trials.notes(record)}" if result else ""
    return _Case(f"resilience.{record['label']}", name, result, said, record.get("seconds") or 0)


def _measurement_case(record: MeasurementRecord) -> _Case:
    value, notes = record["value"], measurements.notes(record)
    said = f"{figure(value)} {record['unit']} {notes}".strip() if value else notes or measurements.why_not(record)
    name = f"{record['host']} {record['metric']}"
    return _Case(f"measurements.{record['label']}", name, None if value else "skipped", said)


def _health_case(record: HealthRecord) -> _Case:
    result = None if record["status"] in ("healthy", "repaired") else "failure"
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
    if not result and any(task["result"] in ("failed", "unreachable") for task in record["failed_tasks"]):
        result = "failure"
    message = f"{lead} {boots.notes(record)}".strip()
    return _Case("boots", f"{record['host']} {record['task']}", result, message, record["downtime"] or 0)


def _shown(cases: Sequence[_Case]) -> Iterator[tuple[str, str | None, str, str]]:
    seen: Counter[str] = Counter()
    for _, name, result, message, seconds in cases:
        # Servers merge cases of one name, and follow a name from build to build.
        seen[name] += 1
        yield _text(f"{name} ({seen[name]})" if seen[name] > 1 else name), result, _text(message), f"{seconds:.1f}"


def _text(text: str) -> str:
    return text if text.isprintable() else _UNFIT.sub(" ", undirected(text))
