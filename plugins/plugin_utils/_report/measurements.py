"""What `benchmark`, `pqc` and `runtimes` measured: for the summary, as a table and as CSV."""

from __future__ import annotations

from collections.abc import Container, Iterable, Iterator, Sequence
from typing import Any

from .._records.kinds import MeasurementRecord, Record
from .._records.records import grouped
from .._stats import relative_error
from .._text import columns, figure, printable
from . import fairness, serverkernel

# Beyond this many devices the closing text has totals alone.
_MOST_DEVICES = 6
_FIELDS = ("label", "category", "metric", "unit", "better", "value", "engine", "profile", "site", "host", "run")
_CONDITIONS = (*fairness.CONDITIONS, "mhz", "celsius", "throttled", "load", "under_voltage")


def of(records: Iterable[Record]) -> list[MeasurementRecord]:
    return [record for record in records if record["kind"] == "measurement"]


def totals(records: Iterable[Record]) -> dict[str, dict[str, Any]]:
    return {
        label: {
            "measured": sum(bool(record["value"]) for record in own),
            "noisy": sum(bool(record.get("noisy")) for record in own),
            "not_measured": {record["metric"]: why_not(record) for record in own if not record["value"]},
            "emulated": any(map(is_emulated, own)),
        }
        for label, own in sorted(grouped(of(records), lambda record: record["label"]).items())
    }


def is_emulated(record: MeasurementRecord) -> bool:
    return bool(record.get("conditions", {}).get("emulated"))


def rig_faults(records: Iterable[Record], refused: Container[tuple[str, str, str]] = ()) -> list[dict[str, str]]:
    """The devices whose measurements fail the run.

    A metric that fails is a result. The run fails when a device was cut short, or gave no figure at all.
    """
    ours = (record for record in records if record["kind"] in ("measurement_plan", "measurement") and "suite" in record)
    faults = []
    for (run, site, host, suite), own in grouped(ours, lambda r: (r["run"], r["site"], r["host"], r["suite"])).items():
        planned = sum(record["metrics"] for record in own if record["kind"] == "measurement_plan")
        done = [record for record in of(own) if record["category"] != "energy"]
        reasons = [record.get("reason") for record in done if record.get("fault") == "rig"]
        # A refusal explains why metrics are missing.
        if (run, site, host) in refused and not reasons:
            continue
        if len(done) < planned:
            reasons.append(f"It ended after {len(done)} of {planned} metrics.")
        if not any(record["value"] for record in done):
            reasons.append("No metric could be measured.")
        faults += [{"site": site, "host": host, "reason": f"{suite}: {reason}"} for reason in reasons[:1]]
    return faults


def why_not(record: MeasurementRecord) -> str:
    return record.get("reason") or "no reason is known"


def flags(record: MeasurementRecord) -> list[str]:
    words, conditions = [], record.get("conditions", {})
    if record.get("noisy"):
        words.append("noisy")
    if conditions.get("throttled"):
        words.append("throttled")
    if conditions.get("under_voltage"):
        words.append("under-voltage")
    if conditions.get("emulated") and record["value"] is not None:
        words.append("emulated")
    if "plug" in record and "emulated" in str(record["plug"]).lower():
        words.append("emulated plug")
    return words


def notes(record: MeasurementRecord) -> str:
    parts = flags(record)
    if watts := record.get("watts"):
        parts.insert(0, f"{figure(watts)} W")
    if reason := record.get("reason"):
        parts.append(reason)
    return "; ".join(parts)


def table(records: Iterable[Record]) -> list[str]:
    lines: list[str] = []
    devices = grouped(of(records), lambda record: (record["site"], record["host"]))
    for (_, host), own in devices.items():
        shown = [record for record in own if "fault" not in record]
        system = own[0].get("system", {})
        about = [system.get("os", own[0]["distro"])]
        if system.get("virtual"):
            about.append("virtual device")
        about += [f"{profile} profile" for profile in dict.fromkeys(record.get("profile") for record in own)]
        lines += ["", printable(f"Measurements: {host} ({', '.join(about)})")]
        if shown and len(devices) <= _MOST_DEVICES:
            lines += ["", *columns([("Category", "Metric", "Value", "Samples", "Notes"), *map(_row, shown)]), ""]
            if ratios := list(serverkernel.ratio_rows(shown)):
                lines += [f"{serverkernel.caption(shown)}:", "", *columns([serverkernel.HEADER, *ratios]), ""]
        measured = sum(record["value"] is not None for record in own)
        lines.append(f"Measured {measured} of {len(own)}; {sum(bool(record.get('noisy')) for record in own)} noisy")
    return lines


def _row(record: MeasurementRecord) -> tuple[str, ...]:
    samples = record["samples"]
    value = "-" if record["value"] is None else f"{figure(record['value'])} {record['unit']}"
    spread = f"{len(samples)}, ±{relative_error(samples):.1%}" if len(samples) > 1 else str(len(samples))
    return record["category"], record["metric"], value, spread, notes(record)


def csv_rows(records: Iterable[Record]) -> Iterator[Sequence[object]]:
    yield *_FIELDS, "samples", "noisy", "reason", "tool", "tool_version", "arguments", *_CONDITIONS, "record_id"
    yield from map(_cells, of(records))


def _cells(record: MeasurementRecord) -> list[object]:
    tool, conditions = record.get("tool", {}), record.get("conditions", {})
    return [
        *map(record.get, _FIELDS),
        " ".join(map(str, record["samples"])),
        *(record.get("noisy"), record.get("reason"), tool.get("name"), tool.get("version"), record.get("arguments")),
        *map(conditions.get, _CONDITIONS),
        record["id"],
    ]
