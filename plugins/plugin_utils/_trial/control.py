"""The control: one update with no cut, which proves the rig and calibrates the cuts."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import NamedTuple

from ...module_utils._errors import InputError, RigError
from .._records.kinds import MarkFields
from .._settings.bench import Bench
from .._text import count_of
from .._updaters.lines import Examination, Finding, after, findings_in_words
from .._updaters.overlay_root import OVERLAY_ROOT
from .._updaters.script import LONG_SECONDS
from .._workloads.verify import prove, rehearse
from .._workloads.witness import Acknowledged, removing_workload_files
from . import checks
from .cut import NoCutError, RunningUpdate
from .device import Expectations, TrialDevice
from .experiment import Experiment
from .plan import draw_cuts, window_fields
from .recovery import Recovery
from .restore import RestoreError, can_skip_reboot, reboot_rewound, rewind, verify_start
from .timeline import Timeline
from .verdict import no_cut

# A sound update may do this much. Anything else that the control shows is a fault of the rig or of the update.
_HARMLESS = ("file_changed", "kernel_error")


class Uncut(NamedTuple):
    update: RunningUpdate
    acknowledged: Acknowledged | None


def _run_uncut(experiment: Experiment, device: TrialDevice) -> Uncut:
    """Runs the update to its end, beside any workload."""
    path = experiment.trial_logs / "update.log"
    with experiment.witness() as witness, path.open("w", encoding="utf-8", buffering=1) as log:
        stream, progress = device.start_update()
        with stream:
            update = RunningUpdate(stream, progress, log, LONG_SECONDS)
            try:
                update.finish()
            except NoCutError as error:
                raise RigError(f"{error} That was with no cut: see {log.name}.") from None
        if witness:
            witness.require_running()
    return Uncut(update, witness.acknowledged if witness else None)


def run_control(
    experiment: Experiment,
    around: Callable[[TrialDevice, Callable[[], Uncut]], Uncut] = lambda _, run: run(),
    on_updated: Callable[[Timeline], None] = lambda _: None,
) -> Uncut:
    """A sweep records the update `around` it. `on_updated` is called before the checks and the reboot."""
    with experiment.recovery() as recovery, removing_workload_files(experiment.bench.workload, experiment.link):
        device, boot_id = recovery.device, checks.require_login(experiment.link, True)
        if device.expected.has_update and not experiment.bench.is_reimaged:
            experiment.stopwatch.start("restore")
            boot_id = _rehearse_rewind(experiment, recovery, boot_id)
        if device.expected.has_update and experiment.bench.workload:
            experiment.tell("trying the workload, before the update is spent")
            rehearse(experiment.bench.workload, experiment.link, experiment.trial_logs)
        experiment.stopwatch.start("update")
        work = f"updating {count_of(len(after('pending', device.expected.baseline)), 'package')}"
        experiment.tell(f"{work if device.expected.has_update else 'running the workload'}, with no cut")
        started = time.monotonic()
        uncut = around(device, lambda: _run_uncut(experiment, device))
        on_updated(uncut.update.finish())
        device.learn_metadata()
        # The board pi3 boots again to record a sweep. That boot must not pass for the reboot.
        recovery.after_control(experiment.link.boot_id() or boot_id)
        if experiment.bench.workload and uncut.acknowledged and recovery.evidence.closing:
            experiment.tell("proving the workload's verify")
            recovery.evidence.data = prove(experiment.bench.workload, experiment.link, uncut.acknowledged)
        _record_and_calibrate(experiment, recovery, uncut.update.finish(), started)
    return uncut


def _rehearse_rewind(experiment: Experiment, recovery: Recovery, boot_id: str) -> str:
    """Proves that rewind works, which gives the control each trial's start. Returns the new boot id."""
    experiment.tell("proving that rewind works, before the update is spent")
    try:
        rewind(recovery)
        recovery.device.learn_metadata()
        reboot_rewound(recovery, boot_id)
        recovery.device.await_services(recovery.grace, recovery.watch.timeout)
        _accept_harmless_findings(
            recovery.device.expected, experiment.bench, [recovery.device.examine()], ("kernel_error",)
        )
        verify_start(experiment, recovery)
    except RestoreError as error:
        raise InputError(
            f"Rewind does not work here, so the update has not been run. {error} {checks.REIMAGE}"
        ) from None
    experiment.save()
    return checks.require_login(experiment.link, True)


def _record_and_calibrate(experiment: Experiment, recovery: Recovery, timeline: Timeline, started: float) -> None:
    state, design, device, evidence = experiment.state, experiment.design, recovery.device, recovery.evidence
    _accept_harmless_findings(
        state.expected, experiment.bench, [*filter(None, [evidence.after_retry]), *evidence.closing], _HARMLESS
    )
    is_back = bool(evidence.closing)
    evidence.services = "none" if not is_back else recovery.availability(evidence.closing[-1])
    state.common["conditions"] = {
        **state.common.get("conditions", {}),
        "update": state.digest,
        "packages": len(after("pending", state.expected.baseline)),
        "touches_boot": after("boot", device.run("baseline").lines) != after("boot", state.expected.baseline)
        if is_back
        else None,
        **window_fields(design, timeline),
        "phases": design.phases,
        "prepare": experiment.bench.prepare,
        "hardened": device.is_hardened() if is_back else None,
        **({"harden_boot": True} if "harden_boot" in after("hardening", state.expected.baseline) else {}),
        **({"overlay_root": True} if OVERLAY_ROOT in state.expected.baseline else {}),
        "restore": experiment.bench.restore,
        "honest_disk": state.expected.has_honest_disk,
        "seed": design.seed,
        "trials": design.trials,
    }
    marks: list[MarkFields] = [
        {"seconds": round(mark.seconds, 3), "phase": mark.phase, "package": mark.package} for mark in timeline.marks
    ]
    record = experiment.write_trial(evidence, no_cut(), update_seconds=round(timeline.duration, 3), timeline=marks)
    if record["outcome"] != "clean":
        seen = (
            findings_in_words([Finding(item["code"], item["detail"]) for item in record["findings"]])
            or "it needed a power cycle"
        )
        raise RigError(f"The control, with no cut, came out {record['outcome']}: {seen}. See {experiment.trial_logs}.")
    boot_seconds = state.boot_seconds = record["boot"]["seconds"] or 0
    state.marks, state.cuts = timeline.marks, draw_cuts(timeline, design)
    # Time for a filesystem check, and for the device to finish the update by itself.
    state.boot_timeout = max(90, 3 * boot_seconds + 2 * timeline.duration)
    state.grace = 10 + 2 * (recovery.start_seconds or 0)
    settling = sum(max(0, cut - 1) * timeline.duration for cut in state.cuts)
    rewinding = experiment.stopwatch.stop().get("restore", 0)
    if can_skip_reboot(experiment.bench, experiment.state):
        rewinding -= boot_seconds
    # A trial updates and boots about twice where the control does so once. With no update, it does less.
    effort = 1.7 if state.expected.has_update else 0.6
    state.expected_trial_seconds = rewinding + effort * (time.monotonic() - started) + settling / len(state.cuts)
    experiment.save()
    experiment.tell(f"clean; the {design.during} took {timeline.duration:.0f} s and the reboot {boot_seconds:.0f} s")


def _accept_harmless_findings(
    expected: Expectations, bench: Bench, examinations: list[Examination], harmless: tuple[str, ...]
) -> None:
    """Notes the harmless findings of an uncut update, so that trials pass over them."""
    for examination in examinations:
        for finding in list(examination.findings):
            if finding.code in harmless:
                expected.baseline.append(f"known {finding.code} {finding.detail}")
            elif finding.code == "service_down" and bench.services is None:
                # It merely happened to be running at the baseline.
                expected.services = [unit for unit in expected.services if unit != finding.detail]
            else:
                continue
            examination.findings.remove(finding)
