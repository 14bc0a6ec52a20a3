"""One trial, from its restore to its record."""

from __future__ import annotations

import time
from pathlib import Path

from ...module_utils._errors import EdgelabError, RigError
from .._device.ssh import Link
from .._records.kinds import CutFields, StepFields, TrialRecord
from .._records.records import is_counted
from .._settings.bench import Bench
from .._workloads.verify import rehearse
from .._workloads.witness import WorkloadError, removing_workload_files
from .boot import WrongPlugError
from .cut import NoCutError
from .experiment import Experiment
from .interruption import cut_and_recover
from .recovery import Recovery
from .restore import (
    BeyondRewindError,
    RestoreError,
    can_skip_reboot,
    reboot_rewound,
    require_rewindable,
    restore,
    verify_start,
)
from .verdict import TrialEvidence, no_cut


def restore_before_control(experiment: Experiment) -> None:
    """Restores, before the control, a device that has been worked on since it started."""
    if experiment.bench.is_reimaged:
        experiment.show("restoring the starting state")
        with experiment.recovery() as recovery:
            restore(experiment, recovery)


def restore_before_trial(experiment: Experiment) -> bool:
    """Returns True when the rig failed, and the trial is to start again."""
    require_rewindable(experiment.bench, experiment.trials())
    experiment.state.trial_started = time.time()
    experiment.tell("restoring the starting state")
    try:
        with experiment.recovery() as recovery:
            restore(experiment, recovery, skip_reboot=can_skip_reboot(experiment.bench, experiment.state))
    except RigError as error:
        return _write_record(experiment, TrialEvidence(rig_fault=str(error)), no_cut(), error, {})
    _require_readable_data(experiment.bench, experiment.trials(), experiment.link, experiment.trial_logs)
    experiment.save()
    return False


def _require_readable_data(bench: Bench, trials: list[TrialRecord], link: Link, logs: Path) -> None:
    """One trial's damage to the data must not count against the next."""
    if bench.workload and not bench.is_reimaged and trials and trials[-1]["outcome"] == "data_lost":
        try:
            rehearse(bench.workload, link, logs)
        except WorkloadError as error:
            raise BeyondRewindError(
                f"The last trial has left its data unfit for another. {error} Make the command start with new data."
            ) from None


def run_trial(experiment: Experiment) -> bool:
    """Records one trial. Returns True when it did not count and is to be run again."""
    planned = round(experiment.state.cuts[experiment.number - 1], 4)
    evidence, cut, fault = TrialEvidence(), no_cut(planned), None
    # The restore and the roles after it were other tasks.
    restore_seconds = round(max(0, time.time() - experiment.state.trial_started), 1)
    experiment.start_clock()
    experiment.stopwatch.start("check")
    try:
        with experiment.recovery() as recovery, removing_workload_files(experiment.bench.workload, experiment.link):
            evidence = recovery.evidence
            if not experiment.is_on_copy:
                _check_start(experiment, recovery)
            experiment.stopwatch.start("update")
            cut_and_recover(experiment, recovery, planned, cut)
    except (NoCutError, WorkloadError) as error:
        evidence.missed = str(error)
    except EdgelabError as error:
        evidence.rig_fault, fault = str(error), error
    return _write_record(experiment, evidence, cut, fault, {"restore": restore_seconds, **experiment.stopwatch.stop()})


def _check_start(experiment: Experiment, recovery: Recovery) -> None:
    try:
        verify_start(experiment, recovery)
    except RestoreError:
        if not can_skip_reboot(experiment.bench, experiment.state):
            raise
        experiment.tell("rebooting, since the rewind alone has not brought back the baseline")
        reboot_rewound(recovery, recovery.watch.wait())
        verify_start(experiment, recovery)


def _write_record(
    experiment: Experiment, evidence: TrialEvidence, cut: CutFields, fault: EdgelabError | None, steps: StepFields
) -> bool:
    """Returns True when the trial did not count, and a replacement is left."""
    experiment.await_control()
    experiment.save()
    record = experiment.write_trial(evidence, cut, steps=steps)
    if isinstance(fault, WrongPlugError | RestoreError):
        raise fault
    experiment.tell(f"{record['outcome']}: {record['reason']}" if record["reason"] else record["outcome"])
    uncounted = sum(not is_counted(trial) and not trial.get("resumed") for trial in experiment.trials_since_plan())
    if record["outcome"] == "rig_error" and uncounted > experiment.design.replacements:
        raise RigError(f"No replacement trials are left, and the rig still fails. {record['reason']}")
    return not is_counted(record) and uncounted <= experiment.design.replacements
