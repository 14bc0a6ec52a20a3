"""Sorts a report's records once, so that no part of the report has to search all of them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import chain

from .._records.kinds import ExperimentRecord, MeasurementRecord, Record, TrialRecord
from .._records.records import device_of, grouped, is_counted, window_origin_of
from . import trials


class RecordIndex:
    def __init__(self, records: Iterable[Record]) -> None:
        self.measurements: list[MeasurementRecord] = []
        #: Trials and controls.
        self.trials: list[TrialRecord] = []
        #: Everything but the two kinds that come in large numbers: measurements, and the trials of a series.
        self.others: list[Record] = []
        self.runs: set[str] = set()
        #: The dates of the records. An imported figure has none.
        self.days: set[str] = set()
        devices: dict[tuple[str, str, str], list[ExperimentRecord]] = defaultdict(list)
        for record in records:
            self.runs.add(record["run"])
            self.days.add(record["time"][:10])
            if record["kind"] == "measurement":
                self.measurements.append(record)
            elif record["kind"] != "trial" or "for_sweep" in record:
                self.others.append(record)
            if record["kind"] in ("trial", "control"):
                self.trials.append(record)
            if record["kind"] in ("trial", "control", "plan", "stop"):
                devices[device_of(record)].append(record)
        self.days.discard("")
        #: The records of each device's power-cut experiment in each run.
        self.devices = list(devices.values())
        #: The same records by label, without those of sweeps. Each label has one clean rate.
        self.labels = _by_label(self.devices)
        #: The trials that count towards a rate, for each label that has any.
        self.counted = {
            label: counted for label, own in self.labels.items() if (counted := list(filter(is_counted, own)))
        }


def _by_label(devices: Iterable[Sequence[ExperimentRecord]]) -> dict[str, list[ExperimentRecord]]:
    labels: dict[str, list[list[ExperimentRecord]]] = defaultdict(list)
    for device in devices:
        series = [record for record in device if not record.get("for_sweep")]
        parts = defaultdict(list)
        for record in series:
            # A plan is written before the device's label is known.
            parts[(series[-1] if record["kind"] == "plan" else record)["label"]].append(record)
        for label, part in parts.items():
            labels[label].append(part)
    named = {}
    for label, label_devices in labels.items():
        # Trials with different faults or workloads never share a rate.
        kinds = grouped(label_devices, lambda device: trials.kind_in_words(device[-1]))
        for kind, alike in kinds.items():
            for window, same_window in _by_window_origin(alike).items():
                detail = "; ".join(filter(None, [kind if len(kinds) > 1 else "", window]))
                named[f"{label} ({detail})" if detail else label] = list(chain(*same_window))
    return dict(sorted(named.items()))


def _by_window_origin(devices: list[list[ExperimentRecord]]) -> dict[str, list[list[ExperimentRecord]]]:
    """Sets windows of the whole update apart from those that count from its first package, if there are both."""
    origins = grouped(devices, lambda device: next(filter(None, map(window_origin_of, reversed(device))), None))
    if "start" not in origins or "install" not in origins:
        return {"": devices}
    whole = origins.pop("start")
    return {"": list(chain(*origins.values())), "window of the whole update": whole}
