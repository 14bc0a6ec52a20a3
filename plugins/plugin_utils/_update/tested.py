"""What a run has tested, read from its folder."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .._records.kinds import Record, TrialRecord
from .._records.packages import KeptPackages
from .._records.records import is_counted
from .._records.store import RunFolder
from .._report.closing import why_it_fails
from .._report.summary import summarise
from .._text import count_of, listed
from .._updaters import script
from .._updaters.lines import after
from .changes import Change, changes_in
from .parts import read_parts
from .platform import Platform

_SERIOUS_OUTCOMES = ("data_lost", "broken", "lost")


@dataclass
class TestedUpdate:
    """One update. Several devices may have tested it."""

    id: str
    label: str
    updater: str
    platform: Platform
    #: When its control ended.
    time: str
    #: The folder of the run that has kept its package files, and their digest. An earlier release kept none.
    packages: tuple[str, str] | None
    pending: list[str]
    #: "NAME VERSION" for all that the bench had before, where a device's plan needs that.
    bench_packages: list[str]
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

    @property
    def kept_packages(self) -> KeptPackages | None:
        return KeptPackages(Path(self.packages[0]), self.packages[1]) if self.packages else None

    @property
    def has_planner(self) -> bool:
        """Whether the updater has the verb plan."""
        return self.updater in script.names() and not self.needs_exact_match

    @property
    def needs_exact_match(self) -> bool:
        """Whether the device finds its update for itself, which must then be the very one that was tested."""
        return self.updater not in script.names() or (self.updater == "nix" and not self.packages)


def hardening_of(is_hardened: bool, baseline: Collection[str]) -> list[str]:
    return ["harden"] * is_hardened + after("hardening", baseline)


def read_tested(source: Path, accept: Collection[str] = ()) -> list[TestedUpdate]:
    """Refuses a run that is no evidence for a rollout. `accept` has the serious outcomes that its owner allows."""
    parts = read_parts(source)
    summary = summarise(chain.from_iterable(parts.values()))
    if summary["status"] != "passed":
        why = why_it_fails(summary) or "Damage ended its trials early."
        raise InputError(f"The run {source.name} did not pass, so its update is not rolled out. {why}")
    _require_accepted_outcomes(source.name, summary["resilience"].values(), accept)
    updates: dict[str, TestedUpdate] = {}
    trials_of: dict[str, list[TrialRecord]] = {}
    ids_of: dict[Path, set[str]] = {}
    for folder, records in parts.items():
        for own, trials in _updates_in(RunFolder(folder), records):
            if own.id in updates and not own.platform.fits(updates[own.id].platform):
                own.id += f"-{'-'.join(own.platform)}"
            update = updates.setdefault(own.id, own)
            update.hardening = [part for part in update.hardening if part in own.hardening]
            update.trials += len(trials)
            update.clean += sum(trial["outcome"] == "clean" for trial in trials)
            trials_of.setdefault(own.id, []).extend(trials)
            ids_of.setdefault(folder, set()).add(own.id)
    if not updates:
        raise InputError(f"The run {source.name} has no trial of an update. Set update_from to a run of resilience.")
    if len(parts) > 1:
        _require_one_run(source, parts, {folder: [updates[id_] for id_ in ids] for folder, ids in ids_of.items()})
    for trials in trials_of.values():
        _require_cut_while_writing(source.name, trials)
    return list(updates.values())


def _updates_in(folder: RunFolder, records: Sequence[Record]) -> list[tuple[TestedUpdate, list[TrialRecord]]]:
    """Each device's update, with its counted trials."""
    controls = {(it["site"], it["host"]): it for it in records if it["kind"] == "control"}
    return [
        (_tested_by(control, folder), trials)
        for device, control in controls.items()
        if (trials := [it for it in records if is_counted(it) and (it["site"], it["host"]) == device])
        and "during" not in control.get("conditions", {})
    ]


def _require_one_run(
    source: Path, parts: Mapping[Path, list[Record]], updates_of: Mapping[Path, list[TestedUpdate]]
) -> None:
    """Parts may share a run's name and its hosts, so one's records could hide that another has broken off."""
    for folder, records in parts.items():
        if (summary := summarise(records))["unfinished"] or summary["rig_faults"] or summary["refusals"]:
            raise InputError(f"The part {folder} of the run is unfinished. Finish that part, or take it away.")
    first: dict[tuple[str, Platform], tuple[Path, TestedUpdate]] = {}
    for folder, updates in updates_of.items():
        for update in updates:
            other_folder, other = first.setdefault((update.updater, update.platform), (folder, update))
            if other_folder != folder and update not in updates_of[other_folder]:
                raise InputError(
                    f"{source} does not hold the parts of one run: {other_folder.name} and {folder.name} tested "
                    f"different updates of {other.platform}. Set update_from to one of them, or test again."
                )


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


def _tested_by(control: TrialRecord, folder: RunFolder) -> TestedUpdate:
    conditions, file = control.get("conditions", {}), folder.logs(control["host"]) / "experiment.json"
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
    # What a user's updater has frozen may suit no other device.
    has_packages = state.get("has_packages") and control["updater"] in script.names()
    return TestedUpdate(
        id=hashlib.sha256(json.dumps([control["updater"], changes]).encode()).hexdigest()[:16],
        label=control["label"],
        updater=control["updater"],
        platform=Platform.of(control["distro"], control.get("system", {}).get("os", ""), baseline),
        time=control["time"],
        packages=(str(folder.path), state["digest"]) if has_packages else None,
        pending=[line for line in baseline if line.startswith("pending ")],
        bench_packages=after("package", baseline) if control["updater"] == "transactional" else [],
        seen_services=after("service", baseline),
        services=services,
        harmless=[line for line in baseline if line.startswith("known file_changed ")],
        had_checks=bool(checks),
        hardening=hardening_of(bool(conditions.get("hardened")), baseline),
        was_virtual=bool(control.get("system", {}).get("virtual")),
        trials=0,
        clean=0,
    )
