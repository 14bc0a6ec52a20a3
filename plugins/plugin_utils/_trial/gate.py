"""Ends a device's trials once resilience_min_clean_rate can no longer be met."""

from __future__ import annotations

import threading
from collections.abc import Iterable

from .._records.kinds import Record, TrialRecord
from .._records.records import device_of, gate_stop_of, grouped, is_counted, kind_of, window_origin_of
from .experiment import Experiment

# The copies of a lab device ask from several threads, and only one of them may record the stop.
_LOCK = threading.Lock()


def stop_if_out_of_reach(experiment: Experiment) -> bool:
    """Returns True if no more trials are to start on this device. The first such call records and shows why."""
    limit = experiment.design.min_clean_rate
    with _LOCK:
        if gate_stop_of(experiment.records):
            return True
        controls = [record for record in experiment.records if record["kind"] == "control"]
        if not (limit and experiment.design.stops_early and controls):
            return False
        clean, planned = best_case(experiment.folder.records(), controls[-1])
        if not planned or clean / planned >= limit:
            return False
        reason = (
            f"The gate needs {limit:.1%} clean, and at most {clean} of the {planned} planned trials of "
            f"{controls[-1]['label']} can still be clean."
        )
        experiment.write_stop({"fault": "device", "reason": reason, "gate_out_of_reach": True})
    experiment.show(f"starting no more trials. {reason}")
    return True


def best_case(records: Iterable[Record], control: TrialRecord) -> tuple[int, int]:
    """The most trials that can be clean, and the planned trials, in the rate that the control's device counts towards.

    Devices with one label share a gate. A device that may or may not share it is taken to be clean throughout, which
    can only raise the rate.
    """
    planned = unclean = 0
    for device in grouped((record for record in records if not record.get("for_sweep")), device_of).values():
        controls = [record for record in device if record["kind"] == "control"]
        if controls and (controls[-1]["label"], kind_of(controls[-1])) != (control["label"], kind_of(control)):
            continue
        planned += max((record["trials"] for record in device if record["kind"] == "plan"), default=0)
        if controls and window_origin_of(controls[-1]) == window_origin_of(control):
            unclean += sum(record["outcome"] != "clean" for record in device if is_counted(record))
    return planned - unclean, planned
