"""The devices that were stopped because their input was refused, which is no fault of the rig or of the device."""

from __future__ import annotations

from .._records.kinds import Record
from .._records.records import device_of, stops_of
from .index import RecordIndex


def by_device(index: RecordIndex) -> dict[tuple[str, str, str], dict[str, str]]:
    """The site, host and reason of each refusal, by run, site and host."""
    records: list[Record] = [*index.measurements, *(stop for device in index.devices for stop in stops_of(device))]
    return {
        device_of(record): {"site": record["site"], "host": record["host"], "reason": str(record.get("reason"))}
        for record in records
        if record.get("fault") == "input"
    }
