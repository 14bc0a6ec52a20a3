"""Before the trials: freezing the update, the baseline, and the control that calibrates the cuts."""

from __future__ import annotations

import math
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError, RigError
from .._records.kinds import MarkFields
from .._settings.bench import Bench
from .._updaters.lines import Examination, Finding, after, read_examinations
from .._updaters.script import LONG_SECONDS
from .._workloads.verify import prove, rehearse
from .._workloads.witness import Acknowledged, tidying
from . import checks
from .cut import NoCutError, Update
from .device import Expectations, TrialDevice
from .experiment import Experiment
from .plan import draw_cuts
from .recovery import Recovery
from .restore import RestoreError, may_stay_up, reboot_rewound, rewind, verify_start
from .timeline import Timeline
from .verdict import no_cut

# A sound update may do this much. Anything else that the control shows is a fault of the rig or of the update.
_HARMLESS = ("file_changed", "kernel_error")
# Stock images differ from their packages, but no experiment can start from these.
_UNFIT = ("busy", "read_only", "probe_failed", "service_down", "check_failed", "tool_broken", "database_damaged")


class Uncut(NamedTuple):
    update: Update
    acknowledged: Acknowledged | None


def _run_uncut(experiment: Experiment, device: TrialDevice) -> Uncut:
    """Runs the update to its end, beside any workload."""
    path = experiment.trial_logs / "update.log"
    with experiment.witness() as witness, path.open("w", encoding="utf-8", buffering=1) as log:
        stream, progress = device.start_update()
        with stream:
            update = Update(stream, progress, log, LONG_SECONDS)
            try:
                update.finish()
            except NoCutError as error:
                raise RigError(f"{error} That was with no cut: see {log.name}.") from None
        if witness:
            witness.require_running()
    return Uncut(update, witness.acknowledged if witness else None)


def run_baseline(experiment: Experiment) -> None:
    """Brings the device to the state in which the control and each trial start."""
    with experiment.recovery() as recovery:
        experiment.state.expected.has_update = experiment.design.during == "update"
        _identify(experiment, recovery)
        if experiment.state.expected.has_update:
            _freeze(experiment, recovery.device)
        else:
            experiment.state.digest = "none"
        experiment.tell("taking the baseline")
        _take_baseline(recovery.device, experiment.bench)
        experiment.save()


def run_control(
    experiment: Experiment, around: Callable[[TrialDevice, Callable[[], Uncut]], Uncut] = lambda _, run: run()
) -> Uncut:
    """A sweep records the update `around` it."""
    with experiment.recovery() as recovery, tidying(experiment.bench.workload, experiment.link):
        device, boot_id = recovery.device, checks.reach(experiment.link, True)
        if device.expected.has_update and not experiment.bench.is_reimaged:
            experiment.stopwatch.start("restore")
            boot_id = _rehearse_rewind(experiment, recovery, boot_id)
        if device.expected.has_update and experiment.bench.workload:
            experiment.tell("trying the workload, before the update is spent")
            rehearse(experiment.bench.workload, experiment.link, experiment.trial_logs)
        experiment.stopwatch.start("update")
        work = f"updating {len(after('pending', device.expected.baseline))} packages"
        experiment.tell(f"{work if device.expected.has_update else 'running the workload'}, with no cut")
        started = time.monotonic()
        uncut = around(device, lambda: _run_uncut(experiment, device))
        device.learn_metadata()
        # A board that cannot save its memory boots again to record a sweep. That boot must not pass for the reboot.
        recovery.after_control(experiment.link.boot_id() or boot_id)
        if experiment.bench.workload and uncut.acknowledged and recovery.evidence.closing:
            experiment.tell("proving the workload's verify")
            recovery.evidence.data = prove(experiment.bench.workload, experiment.link, uncut.acknowledged)
        _judge(experiment, recovery, uncut.update.finish(), started)
    return uncut


def _identify(experiment: Experiment, recovery: Recovery) -> None:
    state, bench, device = experiment.state, experiment.bench, recovery.device
    plug = recovery.watch.supply.read() if recovery.watch.supply else None
    started = time.monotonic()
    checks.reach(experiment.link, plug.is_on if plug else None)
    state.knock_seconds = recovery.watch.knock_seconds = max(2, math.ceil(2 * (time.monotonic() - started)))
    distro, identity = checks.identify(device, bench)
    for caution in checks.survey(device, recovery.watch.supply):
        experiment.show(f"warning: {caution}")
    state.updater = device.updater
    state.common = {
        "distro": distro,
        "label": bench.label or distro,
        "updater": Path(state.updater).name,
        "system": {"os": identity.os_name, "kernel": identity.kernel, "virtual": identity.virtual},
    }
    if plug:
        state.common["plug"] = {"model": plug.model, "firmware": plug.firmware}
    experiment.save()


def _freeze(experiment: Experiment, device: TrialDevice) -> None:
    experiment.tell("freezing the pending update")
    device.discard_frozen()
    staged = checks.stage(device, experiment.bench)
    experiment.state.digest = after("digest", staged)[0]
    device.expected.baseline = [f"pending {line}" for line in after("pending", staged)]
    if experiment.bench.is_reimaged:
        # The restore will wipe the device's copy, and by then the mirror may have moved on.
        device.save_frozen(experiment.archive)


def _take_baseline(device: TrialDevice, bench: Bench) -> None:
    expected = device.expected
    expected.baseline += device.run("baseline").lines
    expected.services = list(after("service", expected.baseline) if bench.services is None else bench.services)
    expected.checks = [check.name for check in bench.checks]
    device.learn_metadata("record")
    expected.forget_files()
    seen = read_examinations(device.run("examine").lines)[-1]
    if unfit := [finding for finding in seen.findings if finding.code in _UNFIT]:
        raise InputError(
            f"It is not fit for a trial even before the update: {_listed(unfit)}. "
            "Repair the device, or correct testbed_services and testbed_checks."
        )
    expected.unavailable = list(seen.skipped)
    expected.baseline += [f"known {code} {detail}" for code, detail in seen.findings]


def _rehearse_rewind(experiment: Experiment, recovery: Recovery, boot_id: str) -> str:
    """Proves that rewind works, which gives the control each trial's start. Returns the new boot id."""
    experiment.tell("proving that rewind works, before the update is spent")
    try:
        rewind(recovery)
        recovery.device.learn_metadata()
        reboot_rewound(recovery, boot_id)
        recovery.device.await_services(recovery.grace, recovery.watch.timeout)
        _learn(recovery.device.expected, experiment.bench, [recovery.device.examine()], ("kernel_error",))
        verify_start(experiment, recovery)
    except RestoreError as error:
        raise InputError(
            f"Rewind does not work here, so the update has not been run. {error} {checks.REIMAGE}"
        ) from None
    experiment.save()
    return checks.reach(experiment.link, True)


def _judge(experiment: Experiment, recovery: Recovery, timeline: Timeline, started: float) -> None:
    state, design, device, evidence = experiment.state, experiment.design, recovery.device, recovery.evidence
    _learn(state.expected, experiment.bench, [*filter(None, [evidence.after_retry]), *evidence.closing], _HARMLESS)
    is_back = bool(evidence.closing)
    evidence.services = "none" if not is_back else recovery.availability(evidence.closing[-1])
    state.common["conditions"] = {
        **state.common.get("conditions", {}),
        "update": state.digest,
        "packages": len(after("pending", state.expected.baseline)),
        "touches_boot": after("boot", device.run("baseline").lines) != after("boot", state.expected.baseline)
        if is_back
        else None,
        "window": design.window,
        "phases": design.phases,
        "prepare": experiment.bench.prepare,
        "hardened": device.is_hardened() if is_back else None,
        "restore": experiment.bench.restore,
        "seed": design.seed,
        "trials": design.trials,
    }
    marks: list[MarkFields] = [
        {"seconds": round(mark.seconds, 3), "phase": mark.phase, "package": mark.package} for mark in timeline.marks
    ]
    record = experiment.write_trial(evidence, no_cut(), update_seconds=round(timeline.duration, 3), timeline=marks)
    if record["outcome"] != "clean":
        seen = (
            _listed([Finding(item["code"], item["detail"]) for item in record["findings"]]) or "it needed a power cycle"
        )
        raise RigError(f"The control, with no cut, came out {record['outcome']}: {seen}. See {experiment.trial_logs}.")
    boot_seconds = state.boot_seconds = record["boot"]["seconds"] or 0
    state.marks, state.cuts = timeline.marks, draw_cuts(timeline, design)
    # Time for a filesystem check, and for the device to finish the update by itself.
    state.boot_timeout = max(90, 3 * boot_seconds + 2 * timeline.duration)
    state.grace = 10 + 2 * (recovery.start_seconds or 0)
    settling = sum(max(0, cut - 1) * timeline.duration for cut in state.cuts)
    rewinding = experiment.stopwatch.stop().get("restore", 0)
    if may_stay_up(experiment):
        rewinding -= boot_seconds
    # A trial updates and boots about twice where the control does so once. With no update, it does less.
    effort = 1.7 if state.expected.has_update else 0.6
    state.expected_trial_seconds = rewinding + effort * (time.monotonic() - started) + settling / len(state.cuts)
    experiment.save()
    experiment.tell(f"clean; the {design.during} took {timeline.duration:.0f} s and the reboot {boot_seconds:.0f} s")


def _learn(expected: Expectations, bench: Bench, examinations: list[Examination], harmless: tuple[str, ...]) -> None:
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


def _listed(findings: list[Finding]) -> str:
    return "; ".join(f"{code} {detail}" for code, detail in findings[:5])
