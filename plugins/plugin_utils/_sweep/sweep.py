"""A device's sweep: record the update, examine every state, and boot some of each group."""

from __future__ import annotations

import io
import math
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._power.supply import Supply
from .._records.kinds import StateOutcomeFields, StateRecord, SweepRecord
from .._trial.control import run_control
from .._trial.device import TrialDevice
from .._trial.experiment import Copy, Experiment
from .._trial.sharing import share
from .._trial.verdict import describe
from .._updaters.lines import abridged
from .examiner import ScanResult
from .groups import Group, group_states, inferred_outcome, needs_a_boot
from .options import SweepOptions
from .recording import Recording
from .scan import Scan
from .states import State, sample_states

#: A write is dated when it is seen in the log, so an acknowledgement just before may have followed it.
_LOG_LAG_SECONDS = 0.25


def insert_disk(recording: Recording, state: State, supply: Supply, folder: Path) -> None:
    """Gives the guest a state's disk, like a card that is swapped while the power is off."""
    with supply.outage() as outage:
        outage.confirm(outage.cut())
        recording.write_disk(state, folder / "disk")


class SweepRunner:
    def __init__(self, experiment: Experiment, options: SweepOptions, site: Mapping[str, Any]) -> None:
        self._experiment, self._options, self._site = experiment, options, site
        self._recording = Recording(experiment.logs / "sweep")
        self._results: dict[State, ScanResult] = {}
        self._deadline = math.inf

    def run(self, inventory: Sequence[str], started: str, make_copies: Callable[[], list[Copy]]) -> None:
        """Runs the sweep. The baseline must have been taken."""
        experiment, recording = self._experiment, self._recording
        seed = self._options.seed
        self._uncut = run_control(
            experiment, lambda device, run: recording.make(device, run, self._site, seed, experiment.tell)
        )
        self._deadline = time.monotonic() + 60 * (self._options.minutes or math.inf)
        copies = make_copies()
        scan = self._examine(len(copies))
        self._results = scan.results
        groups = group_states(self._results, recording.seconds if experiment.bench.workload else None)
        record: SweepRecord = {
            **experiment.head("sweep"),
            "started": started,
            "seed": seed,
            "inventory": inventory,
            "states": len(recording.states),
            "examined": len(self._results),
            "examinations": scan.examinations,
            "skipped_probes": sorted(scan.skipped_probes),
            "update_seconds": round(experiment.state.timeline.duration, 3),
            "logged_seconds": round(recording.seconds, 3),
        }
        experiment.writer.write(record)
        experiment.show(f"{len(self._results)} states fall into {len(groups)} groups")
        self._boot_groups(groups, copies)

    def _examine(self, workers: int) -> Scan:
        """Examines the states, in at most half of the time that is left."""
        experiment, recording, calibration = self._experiment, self._recording, self._experiment.state
        states = sample_states(recording.states, self._options.states)
        experiment.show(
            f"examining {len(states)} of {len(recording.states)} states, from {len(recording.log)} writes and flushes"
        )
        script = TrialDevice(experiment.link, calibration.updater, calibration.expected, io.StringIO()).script
        scan = Scan(recording, script, Path(self._site["folder"]), experiment.show)
        scan.run(states, workers, (self._deadline - time.monotonic()) / 2)
        return scan

    def _boot_groups(self, groups: list[Group], copies: list[Copy]) -> None:
        checks: list[tuple[Group, State, str]] = []

        def infer(group: Group, copy: Copy) -> None:
            heading = f"group {group.number} ({groups.index(group) + 1}/{len(groups)})"
            outcome, held_back = self._infer(group, heading, copy)
            checks.extend((group, state, outcome) for state in held_back if outcome)

        share(groups, copies, infer)
        share(checks, copies, lambda check, copy: self._check_inference(*check, copy))

    def _check_inference(self, group: Group, state: State, predicted: str, copy: Copy) -> None:
        if booted := self._boot(state, f"checking group {group.number}", copy):
            self._write(group, [state], booted | {"predicted": predicted})
        else:
            self._write(group, [state], {"outcome": predicted, "inferred": True})

    def _infer(self, group: Group, heading: str, copy: Copy) -> tuple[str | None, list[State]]:
        """Boots some of a group's states, and records the group.

        Returns the inferred outcome, and the states that are held back to test that inference.
        """
        states = group.in_boot_order(self._options.seed)
        outcomes: list[str | None] = []
        while states and needs_a_boot(outcomes) and (booted := self._boot(states[0], heading, copy)):
            self._write(group, [states.pop(0)], booted)
            outcomes.append(booted["outcome"])
        outcome = inferred_outcome(outcomes)
        kept = self._options.validate if outcome else 0
        self._write(group, states[kept:], {"outcome": outcome, "inferred": outcome is not None})
        return outcome, states[:kept]

    def _boot(self, state: State, heading: str, copy: Copy) -> StateOutcomeFields | None:
        """Boots a state, as a trial from its cut onwards. Returns None once the time is up."""
        if time.monotonic() > self._deadline:
            return None
        experiment = self._experiment.on_copy(copy)
        logs, experiment.heading = experiment.logs / f"state-{state.number:04}", f"{heading}, state {state.number}"
        with experiment.recovery(logs) as recovery:
            insert_disk(self._recording, state, recovery.watch.plug, copy.folder)
            if (acknowledged := self._uncut.acknowledged) and experiment.bench.workload:
                end = self._uncut.update.events[0][0] + state.seconds + state.lasts
                # All that came before the update's start has the time 0.
                until = end - _LOG_LAG_SECONDS if state.seconds + state.lasts else -math.inf
                recovery.expect_data(experiment.bench.workload, acknowledged.until(until), end)
            recovery.after_cut("", None)
        verdict = describe(recovery.evidence)
        experiment.tell(verdict["outcome"])
        booted: StateOutcomeFields = {
            "outcome": verdict["outcome"],
            "services": verdict["services"],
            "repairs": verdict["repairs"],
            "boot_findings": verdict["findings"],
            "logs": str(logs.relative_to(experiment.folder.path)),
            "inferred": False,
        }
        if "self_repair" in verdict:
            booted["self_repair"] = verdict["self_repair"]
        if "data" in verdict:
            booted["data"] = verdict["data"]
        return booted

    def _write(self, group: Group, states: Sequence[State], outcome: StateOutcomeFields) -> None:
        writer, calibration, records = self._experiment.writer, self._experiment.state, []
        timeline = calibration.timeline
        for state in sorted(states, key=lambda state: state.number):
            result, mark = self._results[state], timeline.mark_before(state.seconds)
            paths = [it.detail.partition(" is ")[0] for it in result.findings if it.detail.startswith("/")]
            record: StateRecord = {
                **writer.head("state"),
                # There are thousands, and the sweep's own record has the rest of what the control found.
                "distro": calibration.common["distro"],
                "label": calibration.common["label"],
                "state": state.number,
                "origin": state.origin,
                "seconds": state.seconds,
                "lasts": state.lasts,
                "phase": mark.phase,
                "package": mark.package,
                "file": next(iter(paths), result.changed),
                "group": group.number,
                "signs": group.signs,
                "versions": result.versions,
                "findings": abridged([finding.fields() for finding in result.findings], 3),
                **outcome,
            }
            records.append(record)
        writer.write(*records)
