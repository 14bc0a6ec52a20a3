"""Divides trials into the sides that a reader compares, and names each side by what sets it apart."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from .._records.kinds import ExperimentRecord, TrialRecord
from .._records.records import USUAL_KIND, device_of, grouped, is_counted, kind_of, moment_of
from .advice import rank, unsettled
from .early_cuts import all_before_install
from .index import RecordIndex
from .rates import rates_of

FAULTS = {
    "power": "power cut",
    "power_twice": "double power cut",
    "kill": "killed update",
    "disk_full": "full disk",
}
HARDEN_ROLE = "edgelab.testbed.harden"
#: A name has these traits only if the others leave two sides with the same name.
_LAST_RESORTS = ("run", "update", "rate")


@dataclass
class Side:
    name: str
    records: list[ExperimentRecord]

    @cached_property
    def counted(self) -> list[TrialRecord]:
        return list(filter(is_counted, self.records))

    @cached_property
    def rates(self) -> dict[str, Any]:
        return rates_of(self.records, self.counted)

    @property
    def last(self) -> TrialRecord:
        return self.counted[-1]

    @property
    def full_name(self) -> str:
        label = self.last["label"]
        return self.name if self.name.startswith(label) else f"{label}, {self.name}"

    @property
    def inventory(self) -> Sequence[str]:
        plans = (record for record in reversed(self.records) if record["kind"] == "plan")
        return next((plan.get("inventory", ()) for plan in plans), ())


def sides_of(index: RecordIndex, summary: Mapping[str, Any]) -> list[Side]:
    """Returns the sides that have counted trials, the earliest first.

    A label's runs are apart if their rates really differ, or if one of them was cut too early to have a rate.
    """
    changed = unsettled(summary)
    devices = [
        (_traits(label, own, is_apart=label in changed or all_before_install(own)), own)
        for label, records in index.labels.items()
        for own in grouped(records, device_of).values()
        if any(map(is_counted, own))
    ]
    devices.sort(key=lambda device: moment_of(device[1][0]))
    alike = list(grouped(devices, lambda device: tuple(device[0].values())).values())
    names = _names([group[0][0] for group in alike])
    return [Side(name, [it for _, own in group for it in own]) for name, group in zip(names, alike, strict=True)]


def in_rank(sides: Sequence[Side]) -> list[Side]:
    """Takes sides that have a clean rate. Two stay in their order, as before and after."""
    return sorted(sides, key=lambda side: rank(side.rates)) if len(sides) > 2 else list(sides)


def is_hardened(trial: TrialRecord) -> bool:
    conditions = trial.get("conditions", {})
    return bool(conditions.get("hardened")) or HARDEN_ROLE in conditions.get("prepare", ())


def hardening_in_words(trial: TrialRecord) -> str:
    """Empty for an older record, which does not say."""
    conditions = trial.get("conditions", {})
    if is_hardened(trial):
        return "with hardening and harden_boot" if conditions.get("harden_boot") else "with hardening"
    return "" if conditions.get("hardened") is None else "without hardening"


def _traits(label: str, device: Sequence[ExperimentRecord], *, is_apart: bool) -> dict[str, str]:
    """What can set one side apart from another, in words."""
    trial = next(filter(is_counted, reversed(device)))
    conditions, kind = trial.get("conditions", {}), kind_of(trial)
    roles = [role for role in conditions.get("prepare", ()) if role != HARDEN_ROLE]
    workload = "your workload" if kind["workload"].startswith("own ") else f"the workload {kind['workload']}"
    return {
        "label": trial["label"],
        "hardening": hardening_in_words(trial),
        "image": f"with the image {Path(conditions['image']).name}" if "image" in conditions else "",
        "roles": f"with {' and '.join(roles)}" if roles else "with no role of yours",
        "workload": "with no workload" if kind["workload"] == USUAL_KIND["workload"] else f"with {workload}",
        "fault": f"with a {FAULTS.get(kind['fault'], kind['fault'])}",
        "run": f"in run {trial['run']}" if is_apart else "",
        "update": f"with the update {conditions.get('update', '')[:8]}",
        "rate": f"as {label}",
    }


def _names(sides: Sequence[Mapping[str, str]]) -> list[str]:
    def name(side: Mapping[str, str], traits: Iterable[str]) -> str:
        return ", ".join(filter(None, (side[trait] for trait in traits))) or side["label"]

    # Different labels were chosen to tell the sides apart, so only what differs within a label is added to them.
    by_label = grouped(sides, lambda side: side["label"])
    names = []
    for side in sides:
        peers, traits = by_label[side["label"]], ["label"] * (len(by_label) > 1)
        for trait in list(side)[1:]:
            is_needed = trait not in _LAST_RESORTS or len({name(peer, traits) for peer in peers}) < len(peers)
            if is_needed and len({peer[trait] for peer in peers}) > 1:
                traits.append(trait)
        names.append(name(side, traits))
    return names
