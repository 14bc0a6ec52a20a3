"""What a run has tested, read from its folder."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .._records.kinds import Record, TrialRecord
from .._records.records import is_counted
from .._records.store import RunFolder
from .._report.closing import why_it_fails
from .._report.summary import summarise
from .._text import count_of, listed
from .._updaters.lines import after
from .changes import Change, changes_in

_SERIOUS_OUTCOMES = ("data_lost", "broken", "lost")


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
    #: Of "harden" and "harden_boot", those that every device which tested it had.
    hardening: list[str]
    was_virtual: bool
    trials: int
    clean: int

    @property
    def changes(self) -> list[Change]:
        return changes_in(self.pending, self.updater)


def hardening_of(is_hardened: bool, baseline: Collection[str]) -> list[str]:
    return ["harden"] * is_hardened + after("hardening", baseline)


def read_tested(source: Path, accept: Collection[str] = ()) -> list[TestedUpdate]:
    """Refuses a run that is no evidence for a rollout. `accept` has the serious outcomes that its owner allows."""
    folder = RunFolder(source)
    records = _records(folder)
    summary = summarise(records)
    if summary["status"] != "passed":
        why = why_it_fails(summary) or "Damage ended its trials early."
        raise InputError(f"The run {folder.name} did not pass, so its update is not rolled out. {why}")
    _require_accepted_outcomes(folder.name, summary["resilience"].values(), accept)
    controls = {(it["site"], it["host"]): it for it in records if it["kind"] == "control"}
    updates: dict[str, TestedUpdate] = {}
    trials_of: dict[str, list[TrialRecord]] = {}
    for (site, host), control in controls.items():
        trials = [it for it in records if is_counted(it) and (it["site"], it["host"]) == (site, host)]
        if trials and "during" not in control.get("conditions", {}):
            own = _tested_by(control, folder.logs(host) / "experiment.json")
            update = updates.setdefault(own.id, own)
            update.hardening = [part for part in update.hardening if part in own.hardening]
            update.trials += len(trials)
            update.clean += sum(trial["outcome"] == "clean" for trial in trials)
            trials_of.setdefault(own.id, []).extend(trials)
    if not updates:
        raise InputError(f"The run {folder.name} has no trial of an update. Set update_from to a run of resilience.")
    for trials in trials_of.values():
        _require_cut_while_writing(folder.name, trials)
    return list(updates.values())


def _records(folder: RunFolder) -> list[Record]:
    try:
        records = folder.records()
    except OSError as error:
        raise InputError(f"update_from cannot be read: {error.filename}: {error.strerror}.") from None
    if not records:
        homes = (folder.path, folder.path.parent)
        runs = sorted((str(file.parent) for home in homes for file in home.glob("*/records.jsonl")), reverse=True)
        nearby = f", such as {listed(runs, most=3)}" if runs else ""
        raise InputError(f"There is no run in {folder.path}. Set update_from to a run's folder{nearby}.")
    return records


def _require_accepted_outcomes(run: str, labels: Collection[dict[str, Any]], accept: Collection[str]) -> None:
    """`labels` has the summary of each label. One that has a gate has met it, or the run would not have passed."""
    seen = sum((Counter(label["outcomes"]) for label in labels if not label["gate"]), Counter[str]())
    if refused := [outcome for outcome in _SERIOUS_OUTCOMES if seen[outcome] and outcome not in accept]:
        counts = listed([f"{count_of(seen[outcome], 'trial')} ended {outcome}" for outcome in refused])
        accepted = ",".join(outcome for outcome in _SERIOUS_OUTCOMES if seen[outcome])
        raise InputError(
            f"In the run {run}, {counts}, so its update is not rolled out. Harden the device and test again, "
            f"or take that risk with -e update_accept={accepted}."
        )


def _require_cut_while_writing(run: str, trials: Sequence[TrialRecord]) -> None:
    power_cuts = (it for it in trials if it.get("conditions", {}).get("fault") in (None, "power_twice"))
    if not any(trial["cut"]["phase"] in ("install", "finish") for trial in power_cuts):
        raise InputError(
            f"In the run {run}, no power cut fell while {trials[0]['host']} was installing its update, so that update "
            "is not rolled out. Test again with -e resilience_fault=power -e resilience_phase=install."
        )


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
        hardening=hardening_of(bool(conditions.get("hardened")), baseline),
        was_virtual=bool(control.get("system", {}).get("virtual")),
        trials=0,
        clean=0,
    )
