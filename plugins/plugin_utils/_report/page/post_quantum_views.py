"""The views of Commey et al.: by security level, by family, by message size and by platform."""

from __future__ import annotations

import itertools
import statistics
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

from markupsafe import Markup

from . import charts
from .algorithms import family_of, security_level

#: One system's figures by the metric's name, such as "Falcon-512 sign 1 kB". Times are in microseconds.
Named = Mapping[str, float]
_MESSAGE_BYTES = {"1 kB": 1e3, "10 kB": 1e4, "100 kB": 1e5, "1 MB": 1e6}
_TIME = "Microseconds (lower is better)"
_MOST_PLATFORMS = 3


def best_measured(systems: Mapping[str, Named]) -> str:
    """The system that has the most figures."""
    return max(sorted(systems), key=lambda label: len(systems[label]))


def by_security_level(lead: str, times: Named, operations: Sequence[str]) -> Iterator[tuple[str, Markup]]:
    totals = (
        (name, level, sum(times[f"{name} {operation}"] for operation in operations))
        for name, _, _ in _figures(times, operations[:1])
        if (level := security_level(name)) and all(f"{name} {operation}" in times for operation in operations)
    )
    title = f"{lead}: the time of all three operations, by NIST security level."
    yield from charts.curves(title, _family_means(totals), "Security level", _TIME, x_scale="linear")


def by_family(lead: str, figures: Named, parts: Sequence[str], unit: str) -> Iterator[tuple[str, Markup]]:
    if len(families := _family_means(_figures(figures, parts))) > 1:
        yield from charts.curves(f"{lead}, by family.", families, "", unit, x_scale="linear")


def by_message_size(lead: str, times: Named) -> Iterator[tuple[str, Markup]]:
    for operation in ("sign", "verify"):
        sizes = {f"{operation} {size}": length for size, length in _MESSAGE_BYTES.items()}
        points = ((name, sizes[part], time) for name, part, time in _figures(times, list(sizes)))
        title = f"{lead}: the time to {operation}, by the message's size."
        yield from charts.curves(title, _family_means(points), "Bytes", _TIME)


def by_platform(kind: str, systems: Mapping[str, Named], operations: Sequence[str]) -> Iterator[tuple[str, Markup]]:
    reference = best_measured(systems)
    for label in itertools.islice((label for label in sorted(systems) if label != reference), _MOST_PLATFORMS):
        base = systems[reference]
        ratios = {name: time / base[name] for name, time in systems[label].items() if name in base}
        title = f"{kind}: the time on {label}, divided by that on {reference}."
        families = _family_means(_figures(ratios, operations))
        yield from charts.curves(title, families, "", "Ratio (above 1 is slower)", x_scale="linear")


def _figures(figures: Named, parts: Sequence[str]) -> Iterator[tuple[str, str, float]]:
    """Yields the algorithm, the part and the figure, for each metric that is named for one of the parts."""
    for part in parts:
        for metric, value in figures.items():
            if metric.endswith(f" {part}"):
                yield metric.removesuffix(f" {part}"), part, value


def _family_means(points: Iterable[tuple[str, str | float, float]]) -> charts.Curves:
    """Takes each algorithm's points. A family's point is the geometric mean of its algorithms'."""
    families: dict[str, dict[str | float, list[float]]] = defaultdict(lambda: defaultdict(list))
    for name, x, y in points:
        families[family_of(name)][x].append(y)
    return {
        family: {x: statistics.geometric_mean(values) for x, values in own.items()} for family, own in families.items()
    }
