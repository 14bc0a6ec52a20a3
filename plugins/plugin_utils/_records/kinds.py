"""A type for each kind of record. files/records.schema.json says what the fields mean."""

# With `from __future__ import annotations`, Python could not tell a test which keys are required.
from collections.abc import Sequence
from typing import Generic, Literal, NotRequired, TypedDict, TypeVar

Kind = Literal[
    "plan", "control", "trial", "stop", "sweep", "state", "health", "update", "measurement_plan", "measurement"
]
KindT = TypeVar("KindT", bound=Kind)


class SystemFields(TypedDict, total=False):
    os: str
    kernel: str
    virtual: bool


class PlugFields(TypedDict, total=False):
    model: str
    firmware: str


class FindingFields(TypedDict):
    code: str
    detail: str


class TrialFindingFields(FindingFields):
    step: NotRequired[str]


class BootFields(TypedDict):
    attempts: int
    seconds: float | None
    unwatched: NotRequired[bool]


class SecondCutFields(TypedDict):
    during: str
    seconds: float


class CutFields(TypedDict):
    planned: float | None
    actual: float | None
    phase: str | None
    package: str | None
    late_ms: NotRequired[float]
    second: NotRequired[SecondCutFields]
    filled: NotRequired[str]


class PageCounts(TypedDict, total=False):
    lost: int
    torn: int
    damaged: int


class DataFields(TypedDict):
    acknowledged: int
    lost: int | None
    oldest_seconds: NotRequired[float]
    kinds: NotRequired[PageCounts]
    unreadable: NotRequired[str]


class MarkFields(TypedDict):
    seconds: float
    phase: str
    package: str | None


class SelfRepairFields(TypedDict):
    repairs: list[str]
    seconds: float


Step = Literal["restore", "check", "update", "boot", "examine", "retry", "repair", "reboot", "verify"]


class StepFields(TypedDict, total=False):
    restore: float
    check: float
    update: float
    boot: float
    examine: float
    retry: float
    repair: float
    reboot: float
    verify: float


class ToolFields(TypedDict, total=False):
    name: str
    version: str | None


class TrialConditions(TypedDict, total=False):
    update: str
    packages: int
    touches_boot: bool | None
    window: Sequence[float] | None
    phases: Sequence[str]
    prepare: Sequence[str]
    hardened: bool | None
    restore: str
    board: str
    lab_added: Sequence[str]
    fault: str
    during: str
    workload: str
    seed: int
    trials: int


class MeasurementConditions(TypedDict, total=False):
    kernel: str | None
    libc: str | None
    compiler: str | None
    page_size: int | None
    filesystem: str | None
    storage: str | None
    cpu: str | None
    cores: int | None
    governor: str | None
    max_mhz: int | None
    mhz: int | None
    celsius: float | None
    throttled: bool | None
    under_voltage: bool | None
    emulated: bool
    load: str | None


class Head(TypedDict, Generic[KindT]):
    """What every record starts with."""

    schema: int
    id: str
    kind: KindT
    run: str
    time: str
    site: str
    host: str
    distro: str
    label: str
    system: NotRequired[SystemFields]
    for_sweep: NotRequired[bool]


class ExperimentHead(Head[KindT], total=False):
    """An experiment adds these to its records, once its control has found them."""

    updater: str
    plug: PlugFields
    conditions: TrialConditions


class PlanRecord(ExperimentHead[Literal["plan"]]):
    trials: int
    seed: NotRequired[int]
    min_clean_rate: NotRequired[float | None]
    window: NotRequired[Sequence[float] | None]
    phases: NotRequired[Sequence[str]]
    prepare: NotRequired[Sequence[str]]
    restore: NotRequired[str]
    inventory: NotRequired[Sequence[str]]


class VerdictFields(TypedDict):
    """The part of a trial's record that follows from its evidence."""

    outcome: str
    reason: NotRequired[str | None]
    boot: BootFields
    later_boots: NotRequired[list[BootFields]]
    downtime: float | None
    services: str
    findings: list[TrialFindingFields]
    findings_omitted: NotRequired[int]
    repairs: list[str]
    self_repair: NotRequired[SelfRepairFields]
    data: NotRequired[DataFields]
    under_voltage: NotRequired[bool]


class OccasionFields(TypedDict, total=False):
    """What only a resumed trial has, only a watched one, or only a control."""

    steps: StepFields
    resumed: bool
    update_seconds: float | None
    timeline: list[MarkFields]


class TrialRecord(Head[Literal["control", "trial"]], VerdictFields, OccasionFields):
    updater: str
    plug: NotRequired[PlugFields]
    conditions: NotRequired[TrialConditions]
    trial: int
    attempt: NotRequired[int]
    cut: CutFields
    skipped_probes: NotRequired[list[str]]
    seconds: NotRequired[float | None]
    logs: NotRequired[str]


class StopFields(TypedDict):
    fault: str
    reason: str
    power: NotRequired[str | None]


class StopRecord(ExperimentHead[Literal["stop"]], StopFields):
    pass


class SweepRecord(ExperimentHead[Literal["sweep"]]):
    started: NotRequired[str]
    seed: NotRequired[int]
    inventory: NotRequired[Sequence[str]]
    states: int
    examined: int
    examinations: NotRequired[int]
    skipped_probes: NotRequired[list[str]]
    update_seconds: float
    logged_seconds: float


class StateOutcomeFields(TypedDict):
    """The part of a state's record that a boot gives, or that is inferred from the boots of others."""

    outcome: str | None
    inferred: bool
    predicted: NotRequired[str]
    services: NotRequired[str]
    repairs: NotRequired[list[str]]
    self_repair: NotRequired[SelfRepairFields]
    data: NotRequired[DataFields]
    boot_findings: NotRequired[Sequence[FindingFields]]
    logs: NotRequired[str]


class StateRecord(Head[Literal["state"]], StateOutcomeFields):
    state: int
    origin: str
    seconds: float
    lasts: float
    phase: str
    package: str | None
    file: str | None
    group: int
    signs: NotRequired[Sequence[str]]
    versions: NotRequired[str]
    findings: list[FindingFields]


class PastRepairFields(TypedDict):
    time: str
    sound: bool
    repairs: list[str]


class ConditionFields(TypedDict):
    hardened: bool
    version: str | None
    self_repairs: list[PastRepairFields] | None
    boot_fallbacks: list[str] | None
    attempts_used: int | None
    reboot_pending: bool
    reboot_reason: str | None
    unclean_shutdowns: list[str] | None
    last_shutdown_unclean: bool | None
    under_voltage: bool | None


class KnownCondition(TypedDict, total=False):
    condition: ConditionFields


class ReplacementFields(TypedDict):
    path: str
    evidence: str


class HealthRecord(Head[Literal["health"]], KnownCondition):
    status: str
    findings: list[FindingFields]
    notes: list[FindingFields]
    skipped_probes: list[str]
    repaired: list[FindingFields]
    repairs: list[str]
    set_aside: NotRequired[list[str]]
    replacements: NotRequired[list[ReplacementFields]]
    reason: str | None
    got_worse: NotRequired[bool]


class UpdateRecord(Head[Literal["update"]]):
    status: str
    reason: str
    tested_run: str
    update: str | None
    reboot_pending: str | None
    stops_rollout: bool
    in_progress: bool
    planned: bool


class MeasurementPlanRecord(Head[Literal["measurement_plan"]]):
    suite: str
    metrics: int


class JobFields(TypedDict, total=False):
    """The part of a measurement's record that says what its job ran, and how that went."""

    algorithm: str
    reason: str | None
    tool: ToolFields
    arguments: str | None
    conditions: MeasurementConditions
    coverage: float
    watts: float
    plug: PlugFields
    fault: str


class FigureFields(JobFields):
    """A measurement's record less its head, which other formats can give too."""

    suite: NotRequired[str]
    category: str
    metric: str
    unit: str
    better: str
    value: float | None
    samples: list[float]
    noisy: NotRequired[bool]
    engine: NotRequired[str]
    profile: NotRequired[str]


class MeasurementRecord(Head[Literal["measurement"]], FigureFields):
    pass


ExperimentRecord = PlanRecord | TrialRecord | StopRecord
FleetRecord = HealthRecord | UpdateRecord
Record = ExperimentRecord | SweepRecord | StateRecord | FleetRecord | MeasurementPlanRecord | MeasurementRecord
