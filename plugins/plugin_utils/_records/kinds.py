"""The one definition of each kind of record.

msgspec checks records against these types, and tools/records_schema.py generates files/records.schema.json from them.
"""

# With `from __future__ import annotations`, Python could not tell msgspec which keys are required.
from collections.abc import Sequence
from typing import Annotated, Any, Generic, Literal, NotRequired, TypedDict, TypeVar

from msgspec import Meta

SCHEMA = 1
#: No measurement comes near this limit, and sums and squares of smaller numbers stay finite.
LARGEST = 1e100


def about(description: str) -> Meta:
    return Meta(description=description)


def only_in_schema(**rules: object) -> Meta:
    """Rules that our writers follow, and that the reader does not demand of other programs."""
    return Meta(extra_json_schema=rules)


def one_of(*choices: str, tolerated: Sequence[str] = ()) -> Meta:
    """Limits a `str` to these values. The reader also accepts the `tolerated` ones."""
    return Meta(pattern=rf"^({'|'.join([*choices, *tolerated])})\Z", extra_json_schema={"enum": list(choices)})


Number = Annotated[float, Meta(ge=-LARGEST, le=LARGEST)]
NonNegative = Annotated[float, Meta(ge=0, le=LARGEST)]
Rate = Annotated[float, Meta(ge=0, le=1)]
Count = Annotated[int, Meta(ge=0, le=2**53)]
PositiveCount = Annotated[int, Meta(ge=1, le=2**53)]
Timestamp = Annotated[str, only_in_schema(pattern=r"^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?Z$")]

#: The outcomes that count towards a rate, best first.
COUNTED = ("clean", "needs_repair", "silent_damage", "data_lost", "broken", "lost")
EXCLUDED = ("missed", "rig_error")
Outcome = Annotated[str, one_of(*COUNTED, *EXCLUDED)]
CountedOutcome = Annotated[str, one_of(*COUNTED)]
Services = Annotated[str, one_of("full", "partial", "none", tolerated=["unknown"])]

Kind = Literal[
    "plan", "control", "trial", "stop", "sweep", "state", "health", "update", "measurement_plan", "measurement", "boot"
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
    step: NotRequired[
        Annotated[str, one_of("self_repair", "boot", "retry", "reboot", "other"), about("The step that revealed it.")]
    ]


class BootFields(TypedDict):
    attempts: Count
    seconds: Annotated[NonNegative | None, about("Until the last attempt's first login; null if none was seen.")]
    unwatched: NotRequired[Annotated[bool, about("The device booted while the controller was stopped.")]]


class SecondCutFields(TypedDict):
    during: Annotated[str, one_of("boot", "self_repair", "start")]
    seconds: NonNegative


class CutFields(TypedDict):
    planned: Annotated[NonNegative | None, about("A fraction of the control's duration; above 1 in the phase settle.")]
    actual: Annotated[NonNegative | None, about("Where it landed, on the same scale; null without a confirmed cut.")]
    phase: Annotated[str | None, about("refresh, download, install, finish or settle; or workload, with no update.")]
    package: str | None
    late_ms: NotRequired[Annotated[Number, about("From the planned moment until the power went, as far as is known.")]]
    second: NotRequired[
        Annotated[
            SecondCutFields,
            about("The second cut of power_twice: in which step, and how many seconds after the power came back."),
        ]
    ]
    filled: NotRequired[Annotated[str, about("The mount point that disk_full filled.")]]


class PageCounts(TypedDict, total=False):
    lost: int
    torn: int
    damaged: int


class DataFields(TypedDict):
    """What became of a workload's writes."""

    acknowledged: Count
    lost: Annotated[Count | None, about("null if the data could not be judged.")]
    oldest_seconds: NotRequired[
        Annotated[NonNegative, about("How long before the cut the oldest lost write was acknowledged.")]
    ]
    kinds: NotRequired[
        Annotated[PageCounts, about("For the workload card, what became of the pages that are not whole.")]
    ]
    unreadable: NotRequired[Annotated[str, about("Why verify could not judge.")]]


class MarkFields(TypedDict):
    seconds: NonNegative
    phase: str
    package: str | None


class SelfRepairFields(TypedDict):
    repairs: list[str]
    seconds: NonNegative


Step = Literal["restore", "check", "update", "boot", "examine", "retry", "repair", "reboot", "verify"]


class StepFields(TypedDict, total=False):
    restore: Annotated[NonNegative, about("With testbed_prepare's roles.")]
    check: Annotated[NonNegative, about("Comparing the device with its baseline.")]
    update: Annotated[NonNegative, about("Until the power is back.")]
    boot: Annotated[NonNegative, about("Until the services run, or the self-repair has ended.")]
    examine: NonNegative
    retry: NonNegative
    repair: Annotated[NonNegative, about("Includes the examinations between repair steps.")]
    reboot: NonNegative
    verify: NonNegative


class ToolFields(TypedDict, total=False):
    name: str
    version: str | None


class WindowFields(TypedDict, total=False):
    window: Sequence[Number] | None
    window_from: Annotated[
        str,
        about(
            "Where the window's fractions count from, up to the update's end: start, or install for the first package "
            "that is touched. If it is absent, start."
        ),
    ]


class TrialConditions(WindowFields, total=False):
    update: Annotated[str, about("The digest of the frozen update.")]
    packages: int
    touches_boot: bool | None
    phases: Annotated[Sequence[str], about("Empty when there is a window.")]
    prepare: Annotated[Sequence[str], about("testbed_prepare.")]
    hardened: Annotated[bool | None, about("Whether the device had harden's changes.")]
    harden_boot: Annotated[bool, about("True if that hardening included harden_boot, and otherwise absent.")]
    overlay_root: Annotated[bool, about("True if the device's root was an overlay, and otherwise absent.")]
    restore: str
    honest_disk: Annotated[bool, about("Whether examinations passed over the files that were as at the baseline.")]
    image: Annotated[str, about("The path of a user's image in the lab.")]
    board: Annotated[str, about("The lab's board, for a user's image.")]
    lab_added: Annotated[Sequence[str], about("What the lab changed in its copy of that.")]
    imitated: Annotated[str, about("The update tool that the lab's guest has only an imitation of.")]
    fault: Annotated[str, about("resilience_fault, unless that is power.")]
    during: Annotated[str, about("resilience_during, unless that is update.")]
    workload: Annotated[str, about("A built-in one with its options, or the digest of a user's own.")]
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
    max_mhz: Annotated[int | None, about("The frequency that the CPU is allowed.")]
    mhz: Annotated[int | None, about("The median that was seen.")]
    celsius: Annotated[Number | None, about("The highest that was seen.")]
    throttled: bool | None
    under_voltage: bool | None
    emulated: bool
    load: Annotated[str | None, about("What ran beside it on purpose.")]


class Head(TypedDict, Generic[KindT]):
    """What every record starts with."""

    schema: Annotated[int, only_in_schema(const=SCHEMA)]
    id: Annotated[str, only_in_schema(minLength=1), about("Unique to this record.")]
    kind: Annotated[KindT, about("What the record describes.")]
    run: Annotated[str, about("The run's name.")]
    time: Annotated[Timestamp, about("UTC, by the controller's clock.")]
    site: Annotated[str, about("testbed_site.")]
    host: Annotated[str, about("The inventory name.")]
    distro: Annotated[str, about("As detected; unknown before the device was asked.")]
    label: Annotated[str, about("The name that results are grouped under.")]
    system: NotRequired[SystemFields]
    for_sweep: NotRequired[Annotated[bool, about("The record belongs to a sweep, not to a series of trials.")]]
    replaces: NotRequired[
        Annotated[
            Sequence[str],
            about("The ids of this device's records from an earlier start that gave no result. Leave those out."),
        ]
    ]


class ExperimentHead(Head[KindT], total=False):
    """An experiment adds these to its records, once its control has found them."""

    updater: str
    plug: PlugFields
    conditions: TrialConditions


class PlanRecord(ExperimentHead[Literal["plan"]], WindowFields):
    """What a device's experiment set out to do. A resumed run writes a new plan."""

    trials: PositiveCount
    seed: NotRequired[int]
    min_clean_rate: NotRequired[Annotated[Rate | None, about("The gate.")]]
    phases: NotRequired[Sequence[str]]
    prepare: NotRequired[Sequence[str]]
    restore: NotRequired[Annotated[str, about("As the inventory had it, before the lab set its own.")]]
    inventory: NotRequired[Annotated[Sequence[str], about("The inventories that -i named.")]]


class VerdictFields(TypedDict):
    """The part of a trial's record that follows from its evidence."""

    outcome: Outcome
    reason: NotRequired[Annotated[str | None, about("Why the outcome is rig_error or missed.")]]
    boot: Annotated[BootFields, about("The boot after the cut; for a control, its reboot.")]
    later_boots: NotRequired[list[BootFields]]
    downtime: Annotated[
        NonNegative | None,
        about(
            "Seconds from the cut until services ran again; null if they never did, never stopped, or without a cut."
        ),
    ]
    services: Annotated[Services, about("After the first boot.")]
    findings: Annotated[list[TrialFindingFields], about("At most 25 of each code.")]
    findings_omitted: NotRequired[Annotated[Count, about("How many more the log has.")]]
    repairs: Annotated[list[str], about("The repair steps, in the order in which they ran.")]
    self_repair: NotRequired[Annotated[SelfRepairFields, about("What a hardened device did by itself at boot.")]]
    data: NotRequired[DataFields]
    under_voltage: NotRequired[Annotated[bool, about("Reported before or after the cut.")]]


class OccasionFields(TypedDict, total=False):
    """The fields that only some trials have."""

    steps: Annotated[StepFields, about("The seconds of each step that a trial reached. A resumed trial has none.")]
    resumed: Annotated[bool, about("A resumed run finished the trial.")]
    update_seconds: Annotated[NonNegative | None, about("For a control, how long its update took.")]
    timeline: Annotated[list[MarkFields], about("For a control, its progress events.")]


class TrialRecord(Head[Literal["control", "trial"]], VerdictFields, OccasionFields):
    """One trial, or the control that runs the update without a fault."""

    updater: str
    plug: NotRequired[PlugFields]
    conditions: NotRequired[Annotated[TrialConditions, about("What the outcome holds for.")]]
    trial: Annotated[Count, about("0 for the control. A replacement keeps the number of the trial that it replaces.")]
    attempt: NotRequired[Annotated[PositiveCount, about("Above 1 for a replacement.")]]
    cut: CutFields
    skipped_probes: NotRequired[Annotated[list[str], about("Probes that could not run even before the update.")]]
    seconds: NotRequired[Annotated[NonNegative | None, about("How long the trial took, less its restore.")]]
    logs: NotRequired[Annotated[str, about("The folder of the logs, relative to the run's folder.")]]


class StopFields(TypedDict):
    fault: Annotated[str, one_of("rig", "device", "input")]
    reason: str
    power: NotRequired[
        Annotated[
            Annotated[str, one_of("on", "off", "unknown")] | None,
            about("How the outlet was left; null before any cut."),
        ]
    ]
    gate_out_of_reach: NotRequired[
        Annotated[bool, about("The gate would have failed even if every remaining trial had been clean.")]
    ]


class StopRecord(ExperimentHead[Literal["stop"]], StopFields):
    """Why a device's experiment ended early."""


class SweepRecord(ExperimentHead[Literal["sweep"]]):
    """A device's sweep, written once its disk states are examined."""

    started: NotRequired[str]
    seed: NotRequired[int]
    inventory: NotRequired[Sequence[str]]
    states: Annotated[Count, about("How many the write log gives.")]
    examined: Annotated[Count, about("How many the budget allowed. Each gets a record.")]
    examinations: NotRequired[Annotated[int, about("States with identical files share an examination.")]]
    skipped_probes: NotRequired[list[str]]
    update_seconds: NonNegative
    logged_seconds: Annotated[NonNegative, about("The update, and the time after it.")]


class StateOutcomeFields(TypedDict):
    """The part of a state's record that a boot gives, or that is inferred from the boots of others."""

    outcome: Annotated[CountedOutcome | None, about("null if none of its group was booted.")]
    inferred: Annotated[bool, about("The outcome is that of other states in its group.")]
    predicted: NotRequired[Annotated[str, about("The inferred outcome, if a boot then tested it.")]]
    services: NotRequired[str]
    repairs: NotRequired[list[str]]
    self_repair: NotRequired[SelfRepairFields]
    data: NotRequired[DataFields]
    boot_findings: NotRequired[Annotated[Sequence[FindingFields], about("Only for a booted state.")]]
    logs: NotRequired[str]


class StateRecord(Head[Literal["state"]], StateOutcomeFields):
    """One state of the disk in a sweep."""

    state: Annotated[Count, about("The state's number, in the order of time.")]
    origin: Annotated[str, one_of("start", "flush", "pause", "torn")]
    seconds: Annotated[NonNegative, about("From the update's start.")]
    lasts: Annotated[NonNegative, about("Seconds until the next state; 0 for a torn one.")]
    phase: str
    package: str | None
    file: Annotated[str | None, about("The first damaged file, or else one that had just changed.")]
    group: int
    signs: NotRequired[Annotated[Sequence[str], about("What its group has in common.")]]
    versions: NotRequired[str]
    findings: Annotated[list[FindingFields], about("Without a boot; at most three of each code.")]


class PastRepairFields(TypedDict):
    time: str
    sound: bool
    repairs: list[str]


class ConditionFields(TypedDict):
    """A device's history. Lists hold the last 20 events, by its own clock. null is unknown, or does not apply."""

    hardened: bool
    version: Annotated[str | None, about("The hardening's version: the collection's, and a digest.")]
    self_repairs: list[PastRepairFields] | None
    boot_fallbacks: list[str] | None
    attempts_used: Annotated[Count | None, about("How many of the self-repair's three attempts are used.")]
    reboot_pending: bool
    reboot_reason: str | None
    unclean_shutdowns: Annotated[list[str] | None, about("When the device started after each one.")]
    last_shutdown_unclean: Annotated[bool | None, about("true if this boot replayed a filesystem's journal.")]
    under_voltage: Annotated[bool | None, about("Since the boot.")]
    kept_boot_files: NotRequired[Literal["pending", "selected", "failed"] | None]


class KnownCondition(TypedDict, total=False):
    condition: Annotated[ConditionFields, about("Absent if the device could not tell.")]


class ReplacementFields(TypedDict):
    path: str
    evidence: str


class PatchLevelFields(TypedDict):
    tested_run: Annotated[str | None, about("The newest run that a rollout has brought the device to, or found it at.")]
    tested_at: Annotated[str | None, about("When that run tested its update.")]
    changed_since: Annotated[list[str], about("NAME VERSION for each version of that run that the device has lost.")]
    rollout_step: Annotated[str | None, about("How far the device is in a rollout that has not ended.")]


class KnownPatchLevel(TypedDict, total=False):
    patch_level: Annotated[PatchLevelFields, about("From the playbook status.")]


class HealthRecord(Head[Literal["health"]], KnownCondition, KnownPatchLevel):
    """What recover or status found on a device. The device's last health record in a run is the valid one."""

    status: Annotated[
        str, one_of("healthy", "repaired", "answering", "failing", "damaged", "needs a visit", "unreachable")
    ]
    findings: Annotated[list[FindingFields], about("The damage that remains.")]
    notes: Annotated[
        list[FindingFields],
        about("What may be deliberate, and is left alone. A health record has up to 1,000 of each code."),
    ]
    skipped_probes: list[str]
    repaired: Annotated[list[FindingFields], about("The damage that is gone.")]
    repairs: list[str]
    set_aside: NotRequired[Annotated[list[str], about("Copies kept on the device.")]]
    replacements: NotRequired[
        Annotated[
            list[ReplacementFields],
            about("The files that a repair would replace or, after one, that it found damaged, with the evidence."),
        ]
    ]
    reason: str | None
    got_worse: NotRequired[bool]


class RolloutPlanFields(TypedDict):
    """One device's way to the tested versions."""

    id: Annotated[str, about("The same for all devices that make the same changes.")]
    changes: Annotated[list[str], about("NAME OLD NEW, with - for no version.")]
    deviations: Annotated[list[str], about("Where these changes differ from those that the tested device made.")]
    untested: Annotated[list[str] | None, about("NAME VERSION for each update that stays pending; null if unknown.")]
    download_bytes: Annotated[Count | None, about("The size of the package files; null if unknown.")]
    room_bytes: Annotated[Count | None, about("The free space that the rollout needs in all; null if unknown.")]
    sent_bytes: NotRequired[Annotated[Count, about("What the controller has sent of the package files and lists.")]]


class KnownPlan(TypedDict, total=False):
    plan: Annotated[RolloutPlanFields, about("Absent unless the device was found fit for the update.")]


class UpdateRecord(Head[Literal["update"]], KnownPlan):
    """What became of a device in a rollout. The device's last update record in a run is the valid one."""

    status: Annotated[str, one_of("updated", "current", "differs", "rolled_back", "failed", "unreachable", "not_tried")]
    reason: str
    tested_run: Annotated[str, about("The name of the run in update_from.")]
    update: Annotated[str | None, about("A digest of the tested changes that it was compared with.")]
    reboot_pending: Annotated[str | None, about("Why the device needs a reboot.")]
    stops_rollout: bool
    in_progress: Annotated[bool, about("The record was written when the update began.")]
    planned: Annotated[bool, about("Under --check or the tag download: the device would be updated.")]


class MeasurementPlanRecord(Head[Literal["measurement_plan"]]):
    """How many metrics a suite set out to measure on a device, not counting energy."""

    suite: str
    metrics: PositiveCount


class JobFields(TypedDict, total=False):
    """The part of a measurement's record that says what its job ran, and how that went."""

    algorithm: str
    reason: Annotated[
        str | None,
        about("Why a sample, or every sample, is missing; for energy, also why the meter missed part of one."),
    ]
    tool: ToolFields
    arguments: Annotated[str | None, about("The command that gave the last sample.")]
    conditions: Annotated[MeasurementConditions, about("Each is null where the device does not tell.")]
    coverage: Annotated[
        Number,
        about(
            "For energy, the share of a sample's time for which the meter was read, as a mean over every sample taken."
        ),
    ]
    watts: Annotated[Number, about("For energy, the mean power.")]
    plug: Annotated[PlugFields, about("For energy, the plug whose meter was read.")]
    fault: Annotated[str, one_of("rig", "input"), about("Present when the device's measurements were cut short.")]


class FigureFields(JobFields):
    """A measurement without the fields of Head. CSV and Phoronix files can give these too."""

    suite: NotRequired[Annotated[str, about("The playbook that took it.")]]
    category: str
    metric: str
    unit: str
    better: Annotated[str, one_of("higher", "lower")]
    value: Annotated[
        Annotated[Number, only_in_schema(exclusiveMinimum=0)] | None,
        about("The mean of the samples; null without any."),
    ]
    samples: list[Number]
    noisy: NotRequired[Annotated[bool, about("The standard error of the mean stayed above 2% of it.")]]
    engine: NotRequired[Annotated[str, about("Figures from two engines are never pooled.")]]
    profile: NotRequired[str]


class MeasurementRecord(Head[Literal["measurement"]], FigureFields):
    """One metric of one device."""


class FailedTaskFields(TypedDict):
    task: str
    result: Annotated[str, one_of("failed", "rescued", "ignored", "unreachable")]


class BootRecord(Head[Literal["boot"]]):
    """One outage of one host in a user's own playbook, as the callback outcomes saw it."""

    cause: Annotated[str, one_of("power_cut", "reboot")]
    task: Annotated[str, about("The task that began the outage.")]
    power_off: Annotated[Timestamp | None, about("The first cut; null for a reboot that needed none.")]
    power_on: Annotated[Timestamp | None, about("When the power returned after the last cut; null if it did not.")]
    power_cycles: Annotated[Count, about("How often the power was cut before the host answered.")]
    answered: Annotated[bool | None, about("null if no task tried to reach the host while it had power.")]
    answered_at: Timestamp | None
    downtime: Annotated[NonNegative | None, about("Seconds from the start of the outage until the host answered.")]
    failed_tasks: Annotated[list[FailedTaskFields], about("Until the host's next outage, or the playbook's end.")]
    plug: Annotated[PlugFields, about("Empty if no plug is known.")]


ExperimentRecord = PlanRecord | TrialRecord | StopRecord
Record = (
    ExperimentRecord
    | SweepRecord
    | StateRecord
    | HealthRecord
    | UpdateRecord
    | MeasurementPlanRecord
    | MeasurementRecord
    | BootRecord
)
RECORD_TYPES: dict[str, Any] = {
    "plan": PlanRecord,
    "control": TrialRecord,
    "trial": TrialRecord,
    "stop": StopRecord,
    "sweep": SweepRecord,
    "state": StateRecord,
    "health": HealthRecord,
    "update": UpdateRecord,
    "measurement_plan": MeasurementPlanRecord,
    "measurement": MeasurementRecord,
    "boot": BootRecord,
}
