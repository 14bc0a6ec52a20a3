"""The sections on signed updates and on runtimes, with the things compared side by side."""

from __future__ import annotations

import itertools
import statistics
from collections.abc import Iterable, Iterator, Sequence

from ..._records.kinds import MeasurementRecord
from ..._records.records import grouped, value_of
from ..._text import figure
from .. import measurements
from .blocks import MOST_LABELS, Block, table

_SUIT = "SUIT "


def signed_updates(measured: Sequence[MeasurementRecord]) -> Iterator[Block]:
    ours = [record for record in measured if str(record.get("algorithm")).startswith(_SUIT)]
    signatures = (record for record in ours if record["better"] == "lower")
    yield from _side_by_side(signatures, "The manifest includes its signature, and is the overhead on an update.")
    yield from _side_by_side((record for record in ours if record["better"] == "higher"), "Hashing the update.")


def runtimes(measured: Sequence[MeasurementRecord]) -> Iterator[Block]:
    ours = (record for record in measured if record.get("engine") == "runtimes" and record.get("algorithm"))
    yield from _side_by_side(ours, "Lower is better. A start is the mean wait for a first reply, of so many at once.")


def _side_by_side(records: Iterable[MeasurementRecord], caption: str) -> Iterator[Block]:
    by_label = grouped((record for record in records if record["value"]), lambda record: record["label"])
    for label, own in itertools.islice(sorted(by_label.items()), MOST_LABELS):
        columns = list(grouped(own, lambda record: record["algorithm"]).items())[:MOST_LABELS]
        header = [_column_name(name, records) for name, records in columns]
        rows = (
            (what, *(_cell([record for record in row if record["algorithm"] == name]) for name, _ in columns))
            for what, row in grouped(own, _heading).items()
        )
        yield table(f"{label}. {caption}", ("", *header), rows, "measurements.csv", words=1)


def _heading(record: MeasurementRecord) -> str:
    return f"{record['metric'].removeprefix(record['algorithm']).strip()}, {record['unit']}"


def _cell(records: Sequence[MeasurementRecord]) -> str:
    if not records:
        return "-"
    mean = figure(statistics.fmean(map(value_of, records)))
    return f"{mean} (noisy)" if any(record.get("noisy") for record in records) else mean


def _column_name(algorithm: str, records: Sequence[MeasurementRecord]) -> str:
    name = algorithm.removeprefix(_SUIT)
    return f"{name} (emulated)" if any(map(measurements.is_emulated, records)) else name
