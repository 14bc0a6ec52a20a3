"""The clean rate of a set of trials, with its gate and its conditions."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from .._records.kinds import ExperimentRecord, TrialRecord
from .._records.records import (
    COUNTED,
    EXCLUDED,
    USUAL_KIND,
    device_of,
    gate_stop_of,
    kind_of,
    one_per_setup,
    window_origin_of,
)
from .._stats import wilson_interval
from . import early_cuts, trials

#: A rate holds for one value of each.
_CONDITIONS = ("update", "window", "phases", "prepare", "restore", "board", "overlay_root")


def rates_of(records: Sequence[ExperimentRecord], counted: Sequence[TrialRecord]) -> dict[str, Any]:
    """The clean rate of one label. `counted` has those of the records that count towards the rate."""
    outcomes: Counter[str] = Counter()
    limits, is_virtual, devices = [], set(), defaultdict(list)
    for record in records:
        if record["kind"] == "trial":
            outcomes[record["outcome"]] += 1
        elif record["kind"] == "plan" and (limit := record.get("min_clean_rate")) is not None:
            limits.append(limit)
        if "system" in record:
            is_virtual.add(record["system"].get("virtual"))
        devices[device_of(record)].append(record)
    is_before_install = early_cuts.all_before_install(records)
    rate = outcomes["clean"] / len(counted) if counted and not is_before_install else None
    setups = one_per_setup(counted)
    conditions = [record.get("conditions", {}) for record in setups]
    mixed = [name for name in _CONDITIONS if len({str(each.get(name)) for each in conditions}) > 1]
    # Older records do not say whether the device was hardened.
    if len({each.get("hardened") for each in conditions} - {None}) > 1:
        mixed.append("hardened")
    if len({record["updater"] for record in setups}) > 1:
        mixed.append("updater")
    if len(is_virtual - {None}) > 1:
        mixed.append("virtual or real device")
    touches_boot = [touches for each in conditions if (touches := each.get("touches_boot")) is not None]
    planned = len(counted) + sum(map(missing_trials, devices.values()))
    is_met = bool(limits) and rate is not None and rate >= max(limits)
    best_rate = (outcomes["clean"] + planned - len(counted)) / planned if planned else 1
    return {
        "trials": len(counted),
        "planned": planned,
        "outcomes": {name: outcomes[name] for name in COUNTED + EXCLUDED},
        "clean_rate": rate,
        "clean_interval": list(wilson_interval(outcomes["clean"], len(counted))) if rate is not None else None,
        "gate": {"min_clean_rate": max(limits), "passed": is_met and len(counted) == planned} if limits else None,
        "gate_out_of_reach": bool(limits) and best_rate < max(limits),
        "stopped_early": any(map(gate_stop_of, devices.values())),
        "cut_before_install": is_before_install,
        "window_from": next(filter(None, map(window_origin_of, setups)), None),
        "phases_cut": dict(Counter(record["cut"]["phase"] or "unknown" for record in counted)),
        "touches_boot": max(touches_boot, default=None),
        "mixed_conditions": mixed,
        "virtual": any(is_virtual),
        "imitated": next(filter(None, map(trials.imitated_tool, setups)), None),
        **(kind_of(records[-1]) if records else USUAL_KIND),
        "data": trials.data_totals(counted),
    }


def missing_trials(device: list[ExperimentRecord], outcomes: Sequence[str] = COUNTED) -> int:
    """How many of the planned trials have no record with one of these outcomes."""
    planned = max((record["trials"] for record in device if record["kind"] == "plan"), default=0)
    if not planned:
        return 0
    done = {record["trial"] for record in device if record["kind"] == "trial" and record["outcome"] in outcomes}
    return max(0, planned - len(done))
