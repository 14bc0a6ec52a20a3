"""The conditions of a measurement, from what files/measure/conditions.sh printed."""

from __future__ import annotations

import statistics
from collections.abc import Sequence

from .._records.kinds import MeasurementConditions
from .job import Output


def of_device(output: Output) -> MeasurementConditions:
    khz = _integer(output.fact("max_khz"))
    return {
        "kernel": output.fact("kernel"),
        "libc": output.fact("libc"),
        "compiler": output.fact("compiler"),
        "filesystem": output.fact("filesystem"),
        "storage": output.fact("storage"),
        "cpu": output.fact("cpu"),
        "governor": output.fact("governor"),
        "page_size": _integer(output.fact("page_size")),
        "cores": _integer(output.fact("cores")),
        "max_mhz": khz and round(khz / 1000),
        "emulated": bool(output.fact("emulated")),
    }


def of_samples(outputs: Sequence[Output]) -> MeasurementConditions:
    """The conditions that were seen during the samples. None where the device has no such sensor."""
    rows = [row for output in outputs for line in output.facts.get("sensors", ()) if len(row := line.split()) == 5]
    khz, millidegrees, limited, events, under_voltage = (
        [number for row in rows if (number := _integer(row[column])) is not None] for column in range(5)
    )
    seen: MeasurementConditions = {
        "mhz": round(statistics.median(khz) / 1000) if khz else None,
        "celsius": round(max(millidegrees) / 1000, 1) if millidegrees else None,
        "throttled": any(limited) or len(set(events)) > 1 if limited or events else None,
        "under_voltage": any(under_voltage) if under_voltage else None,
        "load": outputs[-1].fact("load") if outputs else None,
    }
    if any(output.fact("emulated") for output in outputs):
        seen["emulated"] = True
    return seen


def _integer(text: str | None) -> int | None:
    return int(text) if text and text.removeprefix("-").isdecimal() else None
