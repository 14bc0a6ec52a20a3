"""Takes a device's experiment up again after its controller was stopped."""

from __future__ import annotations

import json
from typing import Any

from ...module_utils._errors import EdgelabError, RigError
from .._device.ssh import NoRootError
from .._records.records import gate_stop_of
from .._settings.bench import Bench
from .._updaters.lines import Finding
from . import gate
from .boot import WrongPlugError
from .device import TrialDevice
from .experiment import Experiment
from .recovery import Recovery
from .restore import restore, verify_start
from .state import ExperimentState, Intent
from .verdict import TrialEvidence, no_cut


class _LoginError(RigError):
    """After a restart the controller may lack its keys. That must not be held against the device."""


def run_resume(experiment: Experiment) -> None:
    state = experiment.state
    state.expected.forget_files()
    if not state.cuts:
        _undo_control(experiment)
        return
    if not state.is_finished:
        for number in experiment.trials_left():
            experiment.number = number
            if (intent := experiment.trial_logs / "intent.json").exists():
                _finish_trial(experiment, json.loads(intent.read_text(encoding="utf-8")))
    if experiment.trials_left() and not gate.stop_if_out_of_reach(experiment) and state.is_finished:
        # The frozen update has gone with the clean-up, so the trials that did not count need a control of their own.
        experiment.state = ExperimentState()
        experiment.save()


def regain_baseline(experiment: Experiment) -> None:
    """Gives a lab device, which starts afresh with each run, the frozen update of the run that it resumes."""
    experiment.show("comparing it with the baseline of the run that was stopped")
    experiment.state.expected.forget_files()
    with experiment.recovery(experiment.logs) as recovery:
        verify_start(experiment, recovery)


def steps_left(experiment: Experiment) -> dict[str, Any]:
    state = experiment.state
    return {
        "control": not state.cuts,
        "trials": [] if state.is_finished or gate_stop_of(experiment.records) else experiment.trials_left(),
        "done": state.is_finished,
    }


def _undo_control(experiment: Experiment) -> None:
    """Restores a device whose control was interrupted. A digest shows that it may have spent the update."""
    if experiment.state.digest:
        experiment.show("the control was interrupted; restoring the starting state")
        with experiment.recovery() as recovery:
            restore(experiment, recovery)
    experiment.state = ExperimentState()
    experiment.save()


def _finish_trial(experiment: Experiment, intent: Intent) -> None:
    """Records the trial that was interrupted.

    It counts if its cut is confirmed, and nothing has worked on the device since.
    """
    experiment.tell("examining what the stopped run left")
    evidence, cut, stop = TrialEvidence(), no_cut(intent["planned"]), None
    try:
        with experiment.recovery() as recovery:
            evidence = recovery.evidence
            recovery.watch.switch_on()
            boot_id = recovery.watch.wait()
            if boot_id is None and experiment.link.was_refused:
                raise _LoginError(
                    f"The device refuses the login ({experiment.link.complaint}). Mend that, and resume again."
                )
            if boot_id != intent["boot_id"] and _is_as_cut(experiment.bench, recovery.device, intent, boot_id):
                cut = intent["cut"]
                recovery.on_touch = lambda: experiment.note_intent(intent | {"is_touched": True})
                recovery.after_cut(intent["boot_id"], None)
            else:
                _examine_only(recovery, boot_id, was_cut=boot_id != intent["boot_id"] or "cut" in intent)
    except _LoginError:
        raise
    except EdgelabError as error:
        evidence.rig_fault = str(error)
        stop = error if isinstance(error, WrongPlugError) else None
    record = experiment.write_trial(evidence, cut, resumed=True)
    if stop:
        raise stop
    experiment.tell(f"{record['outcome']}: {record['reason']}" if record["reason"] else record["outcome"])


def _is_as_cut(bench: Bench, device: TrialDevice, intent: Intent, boot_id: str | None) -> bool:
    """Whether the device is still as the cut left it.

    A lab device starts afresh with each run, and one that was flashed meanwhile has lost the frozen update.
    """
    if "cut" not in intent or intent.get("is_touched") or bench.is_lab:
        return False
    try:
        return boot_id is None or device.has_frozen()
    except NoRootError:
        return True


def _examine_only(recovery: Recovery, boot_id: str | None, *, was_cut: bool) -> None:
    evidence = recovery.evidence
    if was_cut:
        evidence.rig_fault = "The controller was stopped in this trial, and what it had seen is lost."
    else:
        evidence.missed = "The controller was stopped before the cut."
    if boot_id is None:
        evidence.other.append(Finding("unreachable", recovery.device.link.complaint))
    else:
        evidence.first = recovery.device.examine()
