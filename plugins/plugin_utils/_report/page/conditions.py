"""What the results hold for."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TypeVar

from ..._records.kinds import ExperimentRecord, MeasurementRecord, TrialRecord
from ..._records.records import grouped, is_counted
from ..._text import listed
from .. import fairness
from ..advice import Summary
from .blocks import MOST_ROWS, Block, Items, table

T = TypeVar("T")
_MEASURED = fairness.CONDITIONS | {"throttled": "throttled"}


def section(
    summary: Summary, labels: Mapping[str, Sequence[ExperimentRecord]], measured: Sequence[MeasurementRecord]
) -> Iterator[Block]:
    faults = [f"The rig failed for {fault['host']}: {fault['reason']}" for fault in summary["rig_faults"]]
    if warnings := [*summary["warnings"], *faults]:
        yield Items(warnings[:MOST_ROWS], is_warning=True)
    counted = {label: own for label, records in labels.items() if (own := list(filter(is_counted, records)))}
    if counted:
        rows = ((label, _of_trials(own, summary["resilience"][label])) for label, own in counted.items())
        yield table("Conditions of the power cuts.", ("System", "Conditions"), rows, "records.jsonl")
    systems = grouped((record for record in measured if record["value"]), lambda record: record["label"])
    described = [(label, _of_measurements(own)) for label, own in sorted(systems.items())]
    if stated := [(label, said) for label, said in described if said]:
        yield table("Conditions of the measurements.", ("System", "Conditions"), stated, "measurements.csv")


def _of_trials(counted: Sequence[TrialRecord], rates: Summary) -> str:
    devices = {(record["site"], record["host"]) for record in counted}
    # The reader keeps equal values as one object, so this leaves a few trials.
    unlike = {(id(r.get("conditions")), id(r.get("system")), id(r.get("plug")), r["updater"]): r for r in counted}
    designs = [record["conditions"] for record in unlike.values() if "conditions" in record]
    systems = [record["system"] for record in unlike.values() if "system" in record]
    plugs = [record["plug"] for record in unlike.values() if "plug" in record]
    windows = (" to ".join(f"{end:.0%}" for end in window) for it in designs if (window := it.get("window")))
    gate = rates["gate"]
    return _sentence(
        {
            "devices": [f"{len(devices):,}"],
            "site": {site for site, _ in devices},
            "OS": (it.get("os") for it in systems),
            "kernel": (it.get("kernel") for it in systems),
            "virtual": (it.get("virtual") for it in systems),
            "emulated board": (it.get("board") for it in designs),
            "added by the lab": (change for it in designs for change in it.get("lab_added", ())),
            "plug": (f"{it.get('model', '')} {it.get('firmware', '')}" for it in plugs),
            "updater": {record["updater"] for record in unlike.values()},
            "update": (it["update"][:12] for it in designs if "update" in it),
            "packages": (it.get("packages") for it in designs),
            "touches boot files": [rates["touches_boot"]],
            "window": windows,
            "cuts": (f"{count:,} in {phase}" for phase, count in rates["phases_cut"].items()),
            "prepared by": (role for it in designs for role in it.get("prepare", ())),
            "hardened": (it.get("hardened") for it in designs),
            "restored by": (it.get("restore") for it in designs),
            "seed": (it.get("seed") for it in designs),
            "gate": [gate and f"{gate['min_clean_rate']:.1%}, {'passed' if gate['passed'] else 'failed'}"],
        }
    )


def _of_measurements(measured: Sequence[MeasurementRecord]) -> str:
    stated = _distinct(record["conditions"] for record in measured if "conditions" in record)
    heat = max((celsius for it in stated if (celsius := it.get("celsius")) is not None), default=None)
    return _sentence(
        {name: {it.get(key) for it in stated} for key, name in _MEASURED.items()}
        | {name: {record.get(name) for record in measured} for name in ("engine", "profile")}
        | {"hottest (°C)": {heat}}
    )


def _distinct(values: Iterable[T]) -> list[T]:
    """Drops repeated values. The reader keeps equal values as one object."""
    return list({id(value): value for value in values}.values())


def _sentence(parts: Mapping[str, Iterable[object]]) -> str:
    said = {name: sorted({fairness.word(it) for it in values if it is not None}) for name, values in parts.items()}
    return "; ".join(f"{name}: {listed(values, most=5)}" for name, values in said.items() if values)
