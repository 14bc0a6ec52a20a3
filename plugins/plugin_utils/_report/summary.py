"""summary.json: rates, scores, the answer and the run's status, computed from records and nothing else."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from .._records.kinds import ExperimentRecord, Record
from .._records.records import (
    COUNTED,
    EXCLUDED,
    SCHEMA,
    device_of,
    gate_stop_of,
    is_counted,
    stops_of,
)
from .._text import printable
from . import boots, early_cuts, fairness, health, measurements, refusals, sweeps, trials, updates
from .answer import answer, caveats
from .comparison import compare
from .index import RecordIndex
from .overview.first_screen import first_screen
from .rates import missing_trials, rates_of
from .scores import score


def summarise(records: Iterable[Record], warnings: Sequence[str] = ()) -> dict[str, Any]:
    return summarise_index(RecordIndex(records), warnings)


def summarise_index(
    index: RecordIndex, warnings: Sequence[str], folders: Mapping[tuple[str, str, str], Path] | None = None
) -> dict[str, Any]:
    resilience = {label: rates_of(records, index.counted.get(label, [])) for label, records in index.labels.items()}
    board = score(index.measurements)
    faults = [fault for device in index.devices if (fault := _rig_fault(device))]
    refused = refusals.by_device(index)
    faults += measurements.rig_faults(chain(index.others, index.measurements), refused)
    swept = sweeps.of(index.others)
    faults += [fault for fault in sweeps.rig_faults(swept) if fault["host"] not in (it["host"] for it in faults)]
    gates = [rates["gate"]["passed"] for rates in resilience.values() if rates["gate"]]
    devices = health.counts(index.others)
    gates.append(all(status in health.GOOD_STATUSES for status, count in devices.items() if count))
    rollout = updates.totals(index.others)
    outages = boots.totals(index.others)
    gates += [not rollout.get("stopped_by"), not outages.get("failed")]
    unfinished = _unfinished(index, resilience)
    is_unfinished = any([unfinished, updates.is_unfinished(rollout), outages.get("unchecked")])
    summary = {
        "schema": SCHEMA,
        "status": _status(bool(faults), bool(refused), all(gates), is_unfinished),
        "runs": sorted(index.runs),
        "rig_faults": faults,
        "refusals": list(refused.values()),
        "unfinished": unfinished,
        "left_off": [left for device in index.devices if (left := _left_off(device))],
        "cut_before_install": [
            {name: device[0][name] for name in ("run", "site", "host")}
            for device in index.devices
            if not device[-1].get("for_sweep") and early_cuts.all_before_install(device)
        ],
        "resilience": resilience,
        "sweeps": list(map(sweeps.totals, swept)),
        "health": devices if any(devices.values()) else {},
        "update": rollout,
        "boots": outages,
        "measurements": measurements.totals(index.measurements),
        "comparisons": compare(index),
        "scores": board.scores,
        "left_out": board.left_out,
        "warnings": [
            *warnings,
            *fairness.warnings([record for record in index.measurements if record["value"]]),
            *trials.warnings(index.trials),
        ],
    }
    summary |= {
        "answer": list(map(printable, answer(summary))),
        "caveats": list(map(printable, caveats(summary))),
    }
    return summary | {"overview": first_screen(index, summary, folders or {})}


def _status(has_rig_fault: bool, has_refusal: bool, meets_gates: bool, is_unfinished: bool) -> str:
    if has_rig_fault:
        return "rig_failed"
    if has_refusal:
        return "refused"
    if not meets_gates:
        return "gate_failed"
    return "unfinished" if is_unfinished else "passed"


def _unfinished(index: RecordIndex, resilience: dict[str, dict[str, Any]]) -> list[dict[str, Any]]:
    """The devices that lack trials, but for those that stopped at a gate which no trial could have rescued.

    One part of a run cannot see the others, so it may have stopped at a gate that all of them together can meet.
    """
    decided = {
        device_of(record)
        for label, records in index.labels.items()
        if resilience[label]["stopped_early"] and resilience[label]["gate_out_of_reach"]
        for record in records
    }
    devices = (device for device in index.devices if not (device_of(device[0]) in decided and gate_stop_of(device)))
    return list(filter(None, map(_shortfall, devices)))


def _shortfall(device: list[ExperimentRecord]) -> dict[str, Any] | None:
    if not (missing := missing_trials(device)):
        return None
    counted = sum(map(is_counted, device))
    return {name: device[0][name] for name in ("run", "site", "host")} | {
        "planned": counted + missing,
        "counted": counted,
        "never_ran": missing_trials(device, COUNTED + EXCLUDED),
        "ended_by_damage": any(stop["fault"] == "device" for stop in stops_of(device)) and not gate_stop_of(device),
    }


def _left_off(device: list[ExperimentRecord]) -> dict[str, object] | None:
    for stop in stops_of(device):
        if stop.get("power") in ("off", "unknown"):
            return {name: stop[name] for name in ("site", "host", "power")}
    return None


def _rig_fault(device: list[ExperimentRecord]) -> dict[str, str] | None:
    """Why the rig kept a device from giving its results, if it did."""
    last_attempts = {record["trial"]: record for record in device if record["kind"] == "trial"}
    reasons = [stop["reason"] for stop in stops_of(device) if stop["fault"] == "rig"]
    reasons += [
        record.get("reason") or f"Trial {number} failed because of the rig."
        for number, record in last_attempts.items()
        # Once the gate is out of reach, such a trial needs no replacement.
        if record["outcome"] == "rig_error" and not gate_stop_of(device)
    ]
    controls = [record["outcome"] for record in device if record["kind"] == "control"]
    reasons += [
        f"The control, which has no cut, came out {outcome}." for outcome in controls[-1:] if outcome != "clean"
    ]
    return {"site": device[0]["site"], "host": device[0]["host"], "reason": reasons[0]} if reasons else None
