"""What a run has tested, read from its folder."""

from __future__ import annotations

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import InputError
from .._records.kinds import Record, TrialRecord
from .._records.records import is_counted
from .._records.store import RunFolder
from .._report.closing import why_it_fails
from .._report.summary import summarise
from .._text import listed
from .._updaters.lines import after
from .changes import Change, changes_in


@dataclass
class TestedUpdate:
    """One update. Several devices may have tested it."""

    id: str
    label: str
    updater: str
    pending: list[str]
    #: The services that ran at the baseline, and those of them that the trials required.
    seen_services: list[str]
    services: list[str]
    #: Findings that the update left even with no cut.
    harmless: list[str]
    had_checks: bool
    was_hardened: bool
    was_virtual: bool
    trials: int
    clean: int

    @property
    def changes(self) -> list[Change]:
        return changes_in(self.pending, self.updater)


def read_tested(source: Path) -> list[TestedUpdate]:
    """Refuses a run that did not pass, or that tested no update."""
    folder = RunFolder(source)
    records = _passed_records(folder)
    controls = {(it["site"], it["host"]): it for it in records if it["kind"] == "control"}
    updates: dict[str, TestedUpdate] = {}
    for (site, host), control in controls.items():
        trials = [it for it in records if is_counted(it) and (it["site"], it["host"]) == (site, host)]
        if trials and "during" not in control.get("conditions", {}):
            own = _tested_by(control, folder.logs(host) / "experiment.json")
            update = updates.setdefault(own.id, own)
            update.trials += len(trials)
            update.clean += sum(trial["outcome"] == "clean" for trial in trials)
    if not updates:
        raise InputError(f"The run {folder.name} has no trial of an update. Set update_from to a run of resilience.")
    return list(updates.values())


def _passed_records(folder: RunFolder) -> list[Record]:
    try:
        records = folder.records()
    except OSError as error:
        raise InputError(f"update_from cannot be read: {error.filename}: {error.strerror}.") from None
    if not records:
        homes = (folder.path, folder.path.parent)
        runs = sorted((str(file.parent) for home in homes for file in home.glob("*/records.jsonl")), reverse=True)
        nearby = f", such as {listed(runs, most=3)}" if runs else ""
        raise InputError(f"There is no run in {folder.path}. Set update_from to a run's folder{nearby}.")
    summary = summarise(records)
    if summary["status"] != "passed":
        why = why_it_fails(summary) or "Damage ended its trials early."
        raise InputError(f"The run {folder.name} did not pass, so its update is not rolled out. {why}")
    return records


def _tested_by(control: TrialRecord, file: Path) -> TestedUpdate:
    conditions = control.get("conditions", {})
    try:
        state = json.loads(file.read_bytes())
        baseline, services, checks = (
            list(map(str, state["expected"][it])) for it in ("baseline", "services", "checks")
        )
        is_its_own = state["digest"] == conditions.get("update")
    except (OSError, ValueError, LookupError, TypeError):
        is_its_own = False
    if not is_its_own or not (changes := changes_in(baseline, control["updater"])):
        raise InputError(
            f"{file} should list the packages that were tested, and is missing, damaged or from another run. "
            "Copy the run's whole folder."
        )
    return TestedUpdate(
        id=hashlib.sha256(json.dumps([control["updater"], changes]).encode()).hexdigest()[:16],
        label=control["label"],
        updater=control["updater"],
        pending=[line for line in baseline if line.startswith("pending ")],
        seen_services=after("service", baseline),
        services=services,
        harmless=[line for line in baseline if line.startswith("known file_changed ")],
        had_checks=bool(checks),
        was_hardened=bool(conditions.get("hardened")),
        was_virtual=bool(control.get("system", {}).get("virtual")),
        trials=0,
        clean=0,
    )
