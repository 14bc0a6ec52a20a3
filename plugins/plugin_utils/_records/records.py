"""What the writers and readers of records share. A record is one line of records.jsonl."""

from __future__ import annotations

import operator
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from datetime import UTC, datetime
from typing import TypeGuard, TypeVar

from .kinds import COUNTED as COUNTED
from .kinds import EXCLUDED as EXCLUDED
from .kinds import SCHEMA as SCHEMA
from .kinds import ExperimentRecord, MeasurementRecord, Record, StopRecord, TrialRecord

#: The outcomes that need a visit to the device.
VISITS = ("data_lost", "broken", "lost")
#: The conditions that make trials of another kind, with the values that a record leaves out.
USUAL_KIND = {"fault": "power", "during": "update", "workload": "none"}
#: The phases in which an update changes the system.
WRITING_PHASES = ("install", "finish")

T = TypeVar("T")
R = TypeVar("R", bound=Record)
K = TypeVar("K", bound=Hashable)

#: A record's run, site and host, which identify one device in one run.
device_of: Callable[[Record], tuple[str, str, str]] = operator.itemgetter("run", "site", "host")


def timestamp(moment: datetime) -> str:
    return moment.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> str:
    return timestamp(datetime.now(UTC))


def moment_of(record: Record) -> datetime:
    """The record's time, in any time zone. A time that cannot be parsed sorts before all others."""
    try:
        moment = datetime.fromisoformat(record["time"])
    except ValueError:
        moment = datetime.min
    return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


def last_of_each_device(records: Iterable[R]) -> list[R]:
    return list({(record["site"], record["host"]): record for record in sorted(records, key=moment_of)}.values())


def is_counted(record: Record) -> TypeGuard[TrialRecord]:
    return record["kind"] == "trial" and record["outcome"] in COUNTED


def value_of(record: MeasurementRecord) -> float:
    """The value, or 0 if the metric was not measured. No measured value is 0."""
    return record["value"] or 0


def grouped(items: Iterable[T], key: Callable[[T], K]) -> dict[K, list[T]]:
    groups: dict[K, list[T]] = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return groups


def kind_of(record: ExperimentRecord) -> dict[str, str]:
    """The record's fault, what the device was doing, and its workload."""
    conditions = record.get("conditions", {})
    if USUAL_KIND.keys().isdisjoint(conditions):
        return USUAL_KIND
    return {name: str(conditions.get(name, usual)) for name, usual in USUAL_KIND.items()}


def window_origin_of(record: ExperimentRecord) -> str | None:
    """Where the window in a record's conditions counts from, or None if they have no window."""
    conditions = record.get("conditions", {})
    return conditions.get("window_from", "start") if conditions.get("window") else None


def stops_of(device: Sequence[Record]) -> list[StopRecord]:
    """A device's stops that still hold. A resumed run plans again, and answers for what stopped it before."""
    resumed = max((index for index, record in enumerate(device) if record["kind"] == "plan"), default=0)
    return [record for record in device[resumed:] if record["kind"] == "stop"]


def gate_stop_of(device: Sequence[Record]) -> StopRecord | None:
    """The stop that ended a device's trials because their gate could no longer be met."""
    return next((stop for stop in stops_of(device) if stop.get("gate_out_of_reach")), None)


def one_per_setup(trials: Iterable[TrialRecord]) -> list[TrialRecord]:
    """Drops most trials whose conditions, system, plug and updater repeat another's.

    The reader keeps equal values as one object, so comparing identities is enough to leave only a few.
    """
    setups = {(id(it.get("conditions")), id(it.get("system")), id(it.get("plug")), it["updater"]): it for it in trials}
    return list(setups.values())
