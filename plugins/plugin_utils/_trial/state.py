"""What one device's experiment carries from task to task. Each task is a new process, so it lives on disk."""

from __future__ import annotations

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import NotRequired, Self, TypedDict

from .._records.kinds import CutFields, PlugFields, SystemFields, TrialConditions
from .._records.store import write_json
from .device import Expectations
from .timeline import Mark, Timeline


class CommonFields(TypedDict, total=False):
    """What the control finds out, and all of the device's later records share."""

    distro: str
    label: str
    updater: str
    system: SystemFields
    plug: PlugFields
    conditions: TrialConditions


class Intent(TypedDict):
    """How far a trial has come, for a run that has to resume it."""

    time: str
    boot_id: str
    planned: float
    cut: NotRequired[CutFields]
    is_touched: NotRequired[bool]


@dataclass
class ExperimentState:
    updater: str = ""
    common: CommonFields = field(default_factory=CommonFields)
    expected: Expectations = field(default_factory=Expectations)
    digest: str = ""
    #: Whether the run's folder `packages` has the update of that digest.
    has_packages: bool = False
    #: The digests of the earlier updates that were installed before the baseline, in their order. Those are kept too.
    started_from: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)
    cuts: list[float] = field(default_factory=list)
    #: The defaults hold for the control, which then calibrates them.
    #: For one probe of SSH. Stored runs have the field under this name.
    knock_seconds: int = 10
    boot_timeout: float = 600
    grace: float = 90
    boot_seconds: float = 0
    expected_trial_seconds: float = 0
    #: When the restore for the current trial began, in seconds since 1970.
    trial_started: float = 0
    is_finished: bool = False

    @property
    def timeline(self) -> Timeline:
        return Timeline(self.marks)

    def save(self, path: Path) -> None:
        write_json(path, asdict(self))

    @classmethod
    def load(cls, path: Path) -> Self:
        if not path.exists():
            return cls()
        fields = json.loads(path.read_text(encoding="utf-8"))
        fields |= {"expected": Expectations(**fields["expected"]), "marks": [Mark(*mark) for mark in fields["marks"]]}
        return cls(**fields)
