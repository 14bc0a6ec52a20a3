"""Draws each kind of chart. A shape, a position or a word repeats whatever a colour says."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence

from markupsafe import Markup
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.ticker import EngFormatter, FuncFormatter, LogLocator, NullFormatter, PercentFormatter

from ..._text import figure
from .canvas import BLUE, chart, legend, rows, series, short

#: The points of each line, by its name. A place on the x axis is a number or a word.
Curves = Mapping[str, Mapping[str | float, float]]
_MOST_CURVES = 12
_OUTCOMES = {
    "clean": ("o", "#007A58"),
    "needs_repair": ("^", "#B07A00"),
    "silent_damage": ("D", "#A0508A"),
    "data_lost": ("v", "#0072B2"),
    "broken": ("s", "#D55E00"),
    "lost": ("X", "#000000"),
    "unknown": (".", "#767676"),
}


def rates(title: str, labels: Mapping[str, tuple[int, int, Sequence[float]]]) -> Markup:
    """Takes each label's clean trials, counted trials and interval."""

    def draw(axes: Axes) -> None:
        for row, (clean, trials, interval) in enumerate(labels.values()):
            axes.plot(interval, [row, row], color=BLUE, marker="|", markersize=9, linewidth=2)
            axes.plot(clean / trials, row, color=BLUE, marker="o", markersize=8, clip_on=False)
            axes.text(1.06, row, f"{clean:,} of {trials:,}", va="center")
        rows(axes, list(labels))
        axes.set(xlim=(-0.03, 1.03), xlabel="Clean rate")
        axes.xaxis.set_major_formatter(PercentFormatter(1))
        axes.grid(axis="x")

    return chart(title, 0.8 + 0.36 * len(labels), draw)


def timeline(
    title: str,
    phases: Sequence[tuple[str, float, float]],
    cuts: Mapping[str, Sequence[float]],
    unit: str,
    spans: Mapping[str, Sequence[tuple[float, float]]] | None = None,
) -> Markup:
    """Draws cuts on an update's phases. `spans` has the start and length of each stretch that an outcome holds."""
    end = max([*(stop for *_, stop in phases), *(at for each in cuts.values() for at in each)]) or 1

    def draw(axes: Axes) -> None:
        for number, (_, start, stop) in enumerate(phases):
            axes.axvspan(start, stop, color="#e4e9ef" if number % 2 else "#f7f8fa", linewidth=0, zorder=0)
        # The longest phases are named first. A name may overhang its phase, but not another name.
        named: list[tuple[float, float]] = []
        for name, start, stop in sorted(phases, key=lambda phase: phase[1] - phase[2]):
            middle, reach = (start + stop) / 2, 0.011 * end * (len(name) + 1)
            if stop - start > 0.03 * end and all(abs(middle - other) > reach + its_reach for other, its_reach in named):
                axes.text(middle, -0.6, name, fontsize=9, ha="center")
                named.append((middle, reach))
        for row, (outcome, times) in enumerate(cuts.items()):
            marker, colour = _OUTCOMES[outcome]
            if spans:
                axes.broken_barh(_joined(spans[outcome], end / 400), (row - 0.3, 0.6), color=colour, linewidth=0)
            distinct = sorted({round(200 * at / end) * end / 200 for at in times})
            axes.plot(distinct, [row] * len(distinct), marker, color=colour, mec="white", ms=9, mew=0.6, clip_on=False)
        rows(axes, [outcome if spans else f"{outcome} ({len(times):,})" for outcome, times in cuts.items()])
        axes.set(xlim=(0, end), xlabel=unit)

    return chart(title, 1.0 + 0.32 * len(cuts), draw)


def _joined(spans: Sequence[tuple[float, float]], least: float) -> list[tuple[float, float]]:
    """Widens each until it can be seen, and joins those that touch."""
    joined: list[tuple[float, float]] = []
    for start, length in spans:
        first = joined.pop()[0] if joined and sum(joined[-1]) + least / 4 >= start else start
        joined.append((first, max(start + length - first, least)))
    return joined


def bars(title: str, scores: Mapping[str, float]) -> Markup:
    def draw(axes: Axes) -> None:
        drawn = axes.barh(range(len(scores)), list(scores.values()), color=BLUE, height=0.65)
        axes.bar_label(drawn, fmt="%.3f", padding=3)
        rows(axes, list(scores))
        axes.set(xlim=(0, 1.15), xticks=[0, 0.25, 0.5, 0.75, 1], xlabel="Score (higher is better)")

    return chart(title, 0.8 + 0.3 * len(scores), draw)


def parallel(title: str, names: Sequence[str], labels: Mapping[str, Sequence[float]], order: Sequence[str]) -> Markup:
    """Draws parallel coordinates.

    Each axis runs from its lowest value to its highest. `order` keeps a label's mark the same in every chart.
    """
    spans = [(min(column), max(column)) for column in zip(*labels.values(), strict=True)]

    def draw(axes: Axes) -> None:
        for label, values in labels.items():
            scaled = [(value - low) / (high - low or 1) for value, (low, high) in zip(values, spans, strict=True)]
            axes.plot(scaled, **series(order.index(label)))
        axes.set_xticks(range(len(names)), names)
        axes.set_yticks([0, 1], ["least", "most"])
        axes.grid(axis="x", color="#888888")
        legend(axes, labels)

    return chart(title, 2.4 + 0.11 * len(labels), draw)


def latency(title: str, names: Sequence[str], labels: Mapping[str, Mapping[str, float]]) -> Markup:
    def draw(axes: Axes) -> None:
        for index, times in enumerate(labels.values()):
            shift = 0.6 * ((index + 0.5) / len(labels) - 0.5)
            points = [(times[name], row + shift) for row, name in enumerate(names) if name in times]
            axes.plot(*zip(*points, strict=True), **series(index), linewidth=0)
        rows(axes, names, longest=34)
        axes.set(xscale="log", xlabel="Microseconds (lower is better)")
        _plain(axes.xaxis)
        axes.grid()
        legend(axes, labels)

    return chart(title, 1.0 + (0.22 + 0.02 * len(labels)) * len(names) + 0.11 * len(labels), draw)


def time_against_size(title: str, families: Mapping[str, Mapping[str, tuple[float, float]]], size: str) -> Markup:
    """Takes each algorithm's bytes and microseconds."""
    is_sparse = sum(map(len, families.values())) <= 8

    def draw(axes: Axes) -> None:
        for index, points in enumerate(families.values()):
            axes.plot(*zip(*sorted(points.values()), strict=True), **series(index), linewidth=0)
            for name, point in points.items() if is_sparse else ():
                axes.annotate(short(name), point, (0, 7), textcoords="offset points", fontsize=8.5, ha="center")
        axes.set(xscale="log", yscale="log", xlabel=f"Bytes: {size}", ylabel="Microseconds, all three operations")
        axes.margins(0.15)
        _plain(axes.xaxis)
        _plain(axes.yaxis)
        axes.grid()
        legend(axes, families)

    return chart(title, 3.3 + 0.11 * len(families), draw)


def curves(title: str, lines: Curves, x: str, y: str, x_scale: str = "log") -> Iterator[tuple[str, Markup]]:
    """Yields a chart with its title, unless the lines have fewer than two places on the x axis between them."""
    lines = dict(itertools.islice(lines.items(), _MOST_CURVES))
    places = list(dict.fromkeys(place for points in lines.values() for place in points))

    def draw(axes: Axes) -> None:
        for index, points in enumerate(lines.values()):
            ordered = sorted(points, key=lambda place: places.index(place) if isinstance(place, str) else place)
            axes.plot(ordered, [points[place] for place in ordered], **series(index))
        axes.set(xlabel=x, ylabel=y, yscale="log")
        if not isinstance(places[0], str):
            axes.set(xscale=x_scale)
            axes.minorticks_off()
            axes.set_xticks(places, [_compact(float(place)) for place in places])
        _plain(axes.yaxis)
        axes.grid()
        legend(axes, lines)

    if len(places) > 1:
        yield title, chart(title, 3.0 + 0.11 * len(lines), draw)


def _compact(number: float) -> str:
    return EngFormatter(sep="")(float(f"{number:.3g}"))


def _plain(axis: Axis) -> None:
    """Numbers written out, on a logarithmic axis of any span."""
    low, high = axis.get_data_interval()
    steps = (1,) if high > 100 * low else (1, 2, 5) if high > 5 * low else (1, 1.5, 2, 3, 5, 7)
    axis.set_major_locator(LogLocator(subs=steps, numticks=6))
    axis.set_major_formatter(FuncFormatter(lambda value, _: figure(value)))
    axis.set_minor_formatter(NullFormatter())
