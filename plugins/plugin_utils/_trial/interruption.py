"""The middle of a trial: starts the update, injects the fault at the planned moment, and follows the recovery."""

from __future__ import annotations

import contextlib
import math

from ...module_utils._errors import RigError
from .._records.kinds import CutFields
from .._records.records import now
from .._settings.design import Design
from .._workloads.witness import WorkloadError
from .boot import HOLD_UP_SECONDS
from .cut import RunningUpdate
from .experiment import Experiment
from .faults import FAULTS
from .recovery import Recovery
from .state import Intent
from .timeline import Timeline


def cut_and_recover(experiment: Experiment, recovery: Recovery, planned: float, cut: CutFields) -> None:
    """Fills in `cut` once it is confirmed, so that a later error does not lose it."""
    timeline, watch, is_replacement = experiment.state.timeline, recovery.watch, experiment.attempt > 1
    boot_id = watch.wait()
    if boot_id is None:
        raise RigError(f"The device stopped answering before the update: {experiment.link.complaint}")
    experiment.tell(_plan_in_words(experiment.design, timeline, planned))
    intent: Intent = {"time": now(), "boot_id": boot_id, "planned": planned}
    if experiment.special_conditions:
        # A resumed run could not finish it: the witness and any second cut end with the controller.
        intent["is_touched"] = True
    experiment.note_intent(intent)
    fault = FAULTS[experiment.design.fault](experiment.design, experiment.state, experiment.number, recovery)
    with contextlib.ExitStack() as running:
        log = running.enter_context((experiment.trial_logs / "update.log").open("w", encoding="utf-8", buffering=1))
        witness, update = running.enter_context(experiment.witness()), None
        try:
            with fault.armed():
                stream, progress = recovery.device.start_update(is_killable=experiment.design.fault == "kill")
                output = running.enter_context(stream)
                update = RunningUpdate(output, progress, log, recovery.update_seconds, is_replacement)
                due = update.wait_for(timeline, planned, fault.prepare_switch)
                if witness:
                    witness.require_running()
                with update.followed():
                    cut_at = fault.inject()
                update.drain(cut_at + HOLD_UP_SECONDS / 2)
                position = update.cut_position(timeline, cut_at)
                intent["cut"] = {
                    "planned": planned,
                    "actual": round(position.fraction, 4),
                    "phase": position.phase,
                    "package": position.package,
                    "late_ms": round(1000 * (cut_at - due), 2),
                }
                experiment.note_intent(intent)
                fault.confirm(update, cut_at)
                # No sooner, since a supply keeps its device writing for a moment.
                if witness and fault.stops_device:
                    witness.stop(0)
        except (RigError, WorkloadError):
            # The device may never have lost power. Hanging up on it now would be a second kind of interruption.
            if update:
                update.drain(math.inf)
            raise
    cut.update(intent["cut"])
    recovery.on_touch = lambda: experiment.note_intent(intent | {"is_touched": True})
    if witness and experiment.bench.workload:
        recovery.expect_data(experiment.bench.workload, witness.acknowledged, cut_at)
    fault.follow(boot_id, cut_at, cut)
    # A device that has not come back was never examined.
    experiment.await_control(recovery)


def _plan_in_words(design: Design, timeline: Timeline, planned: float) -> str:
    if design.during == "workload":
        return f"running the workload; the cut is planned after {planned * timeline.duration:.0f} s"
    anchor = timeline.mark_before(planned * timeline.duration)
    name = "cut" if design.needs_plug else f"fault {design.fault}"
    place = f"{anchor.phase} {anchor.package or ''}".strip()
    return f"updating; the {name} is planned at {planned:.0%}, in {place}"
