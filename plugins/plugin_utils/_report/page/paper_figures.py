"""The sections on signed updates and on runtimes, with the things compared side by side."""

from __future__ import annotations

import itertools
import re
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from markupsafe import Markup

from ..._records.kinds import MeasurementRecord
from ..._records.metrics import SERVERKERNEL
from ..._records.records import grouped, value_of
from ..._text import figure
from .. import measurements, serverkernel
from . import charts
from .blocks import MOST_LABELS, Block, Charts, Table, Text, table

_SUIT = "SUIT "
#: As files/measure/runtimes.sh names it in the tool's version.
_OUR_OS = "the library OS of edgelab.testbed"
#: The end of a metric's name, which holds the place on the x axis. Then what the chart shows, and that axis.
_CURVES = {
    r"start of ([1-9]\d*)": ("the mean wait for a first reply", "Instances started together"),
    r"request time for ([1-9]\d*)": ("the time of empty requests", "Requests"),
    r"receiving ([1-9]\d*) kB": ("the time to receive data", "Kilobytes"),
    r"MD5 CPU time for ([1-9]\d*)": ("the CPU time of MD5", "Hashes"),
    r"MD5 outside time for ([1-9]\d*)": ("MD5, timed from outside", "Hashes"),
    r"UDP echo time for ([1-9]\d*)": ("the time of UDP echoes", "Echoes"),
}


def signed_updates(measured: Sequence[MeasurementRecord]) -> Iterator[Block]:
    ours = [record for record in measured if str(record.get("algorithm")).startswith(_SUIT)]
    signatures = (record for record in ours if record["better"] == "lower")
    yield from _side_by_side(signatures, "The manifest includes its signature, and is the overhead on an update.")
    yield from _side_by_side((record for record in ours if record["better"] == "higher"), "Hashing the update.")


def runtimes(measured: Sequence[MeasurementRecord]) -> Iterator[Block]:
    ours = [it for it in measured if it.get("engine") == "runtimes" and it.get("algorithm") and it["value"]]
    caption = "Lower is better. A start is the mean wait for a first reply, of so many at once."
    yield from _side_by_side((record for record in ours if record["category"] != SERVERKERNEL), caption)
    if any(_OUR_OS in str(record.get("tool")) for record in ours):
        yield Text(
            f"The unikernel and the serverkernel are {_OUR_OS} on lwIP. They are not Unikraft, Nanos, OSv or jonOS."
        )
    for label, own in itertools.islice(sorted(grouped(ours, lambda record: record["label"]).items()), MOST_LABELS):
        if rows := list(serverkernel.ratio_rows(own)):
            yield Table(f"{label}. {serverkernel.caption(own)}.", serverkernel.HEADER, rows, words=1)
        if drawn := list(_curves(label, own)):
            yield Charts(drawn)


def _curves(label: str, records: Sequence[MeasurementRecord]) -> Iterator[tuple[str, Markup]]:
    """Emulated runtimes get charts of their own."""
    for pattern, (what, x_axis) in _CURVES.items():
        places = {it["metric"]: float(found[1]) for it in records if (found := re.search(f" {pattern}$", it["metric"]))}
        ours = (record for record in records if record["metric"] in places)
        for is_emulated, own in grouped(ours, measurements.is_emulated).items():
            lines: dict[str, dict[str | float, float]] = defaultdict(dict)
            for metric, same in grouped(own, lambda record: record["metric"]).items():
                lines[same[0]["algorithm"]][places[metric]] = statistics.fmean(map(value_of, same))
            title = f"{label}{', emulated' if is_emulated else ''}: {what}."
            yield from charts.curves(title, lines, x_axis, "Milliseconds (lower is better)")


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
