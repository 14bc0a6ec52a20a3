"""summary.json: rates, scores, the answer and the run's status, computed from records and nothing else."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

from .._records.kinds import ExperimentRecord, Record, StopRecord
from .._records.records import COUNTED, EXCLUDED, SCHEMA, USUAL_KIND, grouped, is_counted, kind_of
from .._stats import wilson_interval
from .._text import printable
from . import boots, fairness, health, measurements, sweeps, trials, updates
from .answer import answer, caveats
from .comparison import compare
from .scores import score

#: A rate holds for one value of each.
_CONDITIONS = ("update", "window", "phases", "prepare", "restore", "board")


def by_label(records: Iterable[Record]) -> dict[str, list[ExperimentRecord]]:
    """The records of the power-cut experiments. A plan is written before the device's label is known."""
    labels: dict[str, list[ExperimentRecord]] = defaultdict(list)
    for device in _devices(record for record in records if not record.get("for_sweep")):
        for record in device:
            labels[(device[-1] if record["kind"] == "plan" else record)["label"]].append(record)
    return dict(sorted(part for label, own in labels.items() for part in _by_kind(label, own)))


def _by_kind(label: str, records: list[ExperimentRecord]) -> list[tuple[str, list[ExperimentRecord]]]:
    """Trials with different faults or workloads never share a rate."""
    devices = grouped(_devices(records), lambda device: trials.kind_in_words(device[-1]))
    if len(devices) == 1:
        return [(label, records)]
    return [(f"{label} ({kind})" if kind else label, list(chain(*own))) for kind, own in devices.items()]


def summarise(records: Sequence[Record], warnings: Sequence[str] = ()) -> dict[str, Any]:
    labels, measured = by_label(records), measurements.of(records)
    resilience, board = {label: rates_of(group) for label, group in labels.items()}, score(measured)
    tried = _devices(records)
    faults = [fault for device in tried if (fault := _rig_fault(device))]
    faults += measurements.rig_faults(records)
    swept = sweeps.of(records)
    faults += [fault for fault in sweeps.rig_faults(swept) if fault["host"] not in (it["host"] for it in faults)]
    gates = [rates["gate"]["passed"] for rates in resilience.values() if rates["gate"]]
    devices = health.counts(records)
    gates.append(sum(devices.values()) == devices["healthy"] + devices["repaired"])
    rollout = updates.totals(records)
    gates.append(not rollout.get("stopped_by"))
    unfinished = [short for device in tried if (short := _shortfall(device))]
    summary = {
        "schema": SCHEMA,
        "status": _status(bool(faults), all(gates), bool(unfinished) or updates.is_unfinished(rollout)),
        "runs": sorted({record["run"] for record in records}),
        "rig_faults": faults,
        "unfinished": unfinished,
        "left_off": [left for device in tried if (left := _left_off(device))],
        "resilience": resilience,
        "sweeps": list(map(sweeps.totals, swept)),
        "health": devices if any(devices.values()) else {},
        "update": rollout,
        "boots": boots.totals(records),
        "measurements": measurements.totals(measured),
        "comparisons": compare(labels),
        "scores": board.scores,
        "left_out": board.left_out,
        "warnings": [
            *warnings,
            *fairness.warnings([record for record in measured if record["value"]]),
            *trials.warnings(records),
        ],
    }
    return summary | {
        "answer": list(map(printable, answer(summary))),
        "caveats": list(map(printable, caveats(summary))),
    }


def _status(has_rig_fault: bool, meets_gates: bool, is_unfinished: bool) -> str:
    if has_rig_fault:
        return "rig_failed"
    if not meets_gates:
        return "gate_failed"
    return "unfinished" if is_unfinished else "passed"


def _devices(records: Iterable[Record]) -> Iterable[list[ExperimentRecord]]:
    ours = (record for record in records if record["kind"] in ("plan", "control", "trial", "stop"))
    return grouped(ours, lambda record: (record["run"], record["site"], record["host"])).values()


def rates_of(records: Sequence[ExperimentRecord]) -> dict[str, Any]:
    counted = [record for record in records if is_counted(record)]
    outcomes = Counter(record["outcome"] for record in records if record["kind"] == "trial")
    rate = outcomes["clean"] / len(counted) if counted else None
    plans = [record for record in records if record["kind"] == "plan"]
    limits = [limit for plan in plans if (limit := plan.get("min_clean_rate")) is not None]
    conditions = {id(record.get("conditions")): record.get("conditions", {}) for record in counted}.values()
    mixed = [name for name in _CONDITIONS if len({str(each.get(name)) for each in conditions}) > 1]
    # Older records do not say whether the device was hardened.
    if len({each.get("hardened") for each in conditions} - {None}) > 1:
        mixed.append("hardened")
    if len({record["updater"] for record in counted}) > 1:
        mixed.append("updater")
    is_virtual = {record["system"].get("virtual") for record in records if "system" in record} - {None}
    if len(is_virtual) > 1:
        mixed.append("virtual or real device")
    touches_boot = [touches for each in conditions if (touches := each.get("touches_boot")) is not None]
    planned = len(counted) + sum(map(_missing, _devices(records)))
    is_met = bool(limits) and rate is not None and rate >= max(limits)
    return {
        "trials": len(counted),
        "planned": planned,
        "outcomes": {name: outcomes[name] for name in COUNTED + EXCLUDED},
        "clean_rate": rate,
        "clean_interval": list(wilson_interval(outcomes["clean"], len(counted))) if counted else None,
        "gate": {"min_clean_rate": max(limits), "passed": is_met and len(counted) == planned} if limits else None,
        "phases_cut": dict(Counter(record["cut"]["phase"] or "unknown" for record in counted)),
        "touches_boot": max(touches_boot, default=None),
        "mixed_conditions": mixed,
        "virtual": any(is_virtual),
        **(kind_of(records[-1]) if records else USUAL_KIND),
        "data": trials.data_totals(counted),
    }


def _missing(device: list[ExperimentRecord], outcomes: Sequence[str] = COUNTED) -> int:
    """How many of the planned trials have no record with one of these outcomes."""
    planned = max((record["trials"] for record in device if record["kind"] == "plan"), default=0)
    done = {record["trial"] for record in device if record["kind"] == "trial" and record["outcome"] in outcomes}
    return max(0, planned - len(done))


def _stops(device: list[ExperimentRecord]) -> list[StopRecord]:
    """The stops that still hold. A resumed run plans again, and answers for what stopped it before."""
    resumed = max((index for index, record in enumerate(device) if record["kind"] == "plan"), default=0)
    return [record for record in device[resumed:] if record["kind"] == "stop"]


def _shortfall(device: list[ExperimentRecord]) -> dict[str, Any] | None:
    if not (missing := _missing(device)):
        return None
    counted = sum(map(is_counted, device))
    return {name: device[0][name] for name in ("run", "site", "host")} | {
        "planned": counted + missing,
        "counted": counted,
        "never_ran": _missing(device, COUNTED + EXCLUDED),
        "ended_by_damage": any(stop["fault"] == "device" for stop in _stops(device)),
    }


def _left_off(device: list[ExperimentRecord]) -> dict[str, object] | None:
    for stop in _stops(device):
        if stop.get("power") in ("off", "unknown"):
            return {name: stop[name] for name in ("site", "host", "power")}
    return None


def _rig_fault(device: list[ExperimentRecord]) -> dict[str, str] | None:
    """Why the rig kept a device from giving its results, if it did."""
    last_attempts = {record["trial"]: record for record in device if record["kind"] == "trial"}
    reasons = [stop["reason"] for stop in _stops(device) if stop["fault"] == "rig"]
    reasons += [
        record.get("reason") or f"Trial {number} failed because of the rig."
        for number, record in last_attempts.items()
        if record["outcome"] == "rig_error"
    ]
    controls = [record["outcome"] for record in device if record["kind"] == "control"]
    reasons += [f"Its control, with no cut, came out {outcome}." for outcome in controls[-1:] if outcome != "clean"]
    return {"site": device[0]["site"], "host": device[0]["host"], "reason": reasons[0]} if reasons else None
