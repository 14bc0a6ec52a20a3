"""The thesis's scores: equations 6.1 to 6.7, and section 8.1.4."""

from __future__ import annotations

import math
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from .._records.kinds import MeasurementRecord
from .._records.records import value_of
from .._text import listed

ALL = "all"
DISPERSIONS = ("sd", "variance", "range", "iqr", "cv")
#: Sizes are the algorithm's, and a test of fixed length uses energy for no fixed work.
_UNSCORED = ("size", "energy")
_SECOND_ENGINE = "/packages"


class ScoredMetric(NamedTuple):
    category: str
    name: str
    unit: str
    better: str


#: Each label's mean for each metric.
Figures = dict[str, dict[ScoredMetric, float]]


@dataclass
class Scoreboard:
    #: For each category, its labels from the best to the worst.
    scores: dict[str, dict[str, dict[str, float]]] = field(default_factory=dict)
    left_out: list[dict[str, Any]] = field(default_factory=list)

    def leave_out(self, category: str, what: str, metrics: Sequence[str] = ()) -> None:
        self.left_out.append({"category": category, "what": what, "metrics": list(metrics)})


def score(measurements: Sequence[MeasurementRecord]) -> Scoreboard:
    board = Scoreboard()
    unscored = {r["category"] for r in measurements if r["category"] in _UNSCORED and "engine" in r}
    categories: dict[str, Figures] = defaultdict(lambda: defaultdict(dict))
    for label, own in figures(measurements).items():
        for metric, value in own.items():
            if metric.category.removesuffix(_SECOND_ENGINE) not in unscored:
                categories[metric.category][label][metric] = value
                if not metric.category.endswith(_SECOND_ENGINE):
                    categories[ALL][label][metric] = value
    for category in sorted(categories, key=lambda name: name == ALL):
        _compare(board, category, categories[category])
    if any(category.endswith(_SECOND_ENGINE) for category in categories):
        board.leave_out(ALL, "the figures of the engine packages, which are never pooled with Phoronix's")
    return board


def figures(measurements: Sequence[MeasurementRecord]) -> Figures:
    series: dict[tuple[str, str, str, str, str, str | None], list[float]] = defaultdict(list)
    for r in measurements:
        if (value := value_of(r)) > 0:
            series[r["label"], r["category"], r["metric"], r["unit"], r["better"], r.get("engine")].append(value)
    # Published tables name no engine, and are Phoronix's if they are the thesis's.
    is_split = any(engine == "phoronix" for *_, engine in series)
    spellings: dict[tuple[str, ...], ScoredMetric] = {}
    values: dict[str, dict[ScoredMetric, list[float]]] = defaultdict(lambda: defaultdict(list))
    for (label, written, name, unit, better, engine), measured in series.items():
        category = written.lower()
        if is_split and engine == "packages":
            category += _SECOND_ENGINE
        metric = spellings.setdefault(
            (category, name.lower(), unit, better), ScoredMetric(category, name, unit, better)
        )
        values[label][metric] += measured
    return {label: {metric: statistics.fmean(each) for metric, each in own.items()} for label, own in values.items()}


def _compare(board: Scoreboard, category: str, systems: Figures) -> None:
    labels, shared = _sharing(systems)
    if len(labels) < len(systems):
        apart = sorted(set(systems) - set(labels) if len(labels) > 1 else systems)
        board.leave_out(category, f"{listed(apart)}, for lack of a metric that all systems share")
        if len(labels) == 1:
            return
    every = dict.fromkeys(metric for label in labels for metric in systems[label])
    lacking, spelt = defaultdict(list), Counter(metric.name.lower() for metric in every)
    for metric in every:
        if metric not in shared:
            lacking[listed(sorted(label for label in labels if metric not in systems[label]))].append(metric)
    for who, metrics in lacking.items():
        # Two metrics of one name are told apart by what keeps them from being compared.
        names = [
            f"{metric.name} ({metric.unit}, {metric.better} is better)"
            if spelt[metric.name.lower()] > 1
            else metric.name
            for metric in metrics
        ]
        board.leave_out(category, f"{len(metrics)} of {len(every)} metrics, not measured on {who}", names)
    best = {m: (max if m.better == "higher" else min)(systems[label][m] for label in labels) for m in shared}
    results = {label: _measures(_normalised(systems[label], best)) for label in sorted(labels)}
    board.scores[category] = dict(sorted(results.items(), key=lambda item: -item[1]["geomean"]))


def _sharing(systems: Figures) -> tuple[list[str], set[ScoredMetric]]:
    """The systems that can be compared.

    A system that shares nothing with the better measured ones must not keep them from being compared.
    """
    first, *rest = sorted(systems, key=lambda label: (-len(systems[label]), label))
    labels, shared = [first], set(systems[first])
    for label in rest:
        if common := shared.intersection(systems[label]):
            labels.append(label)
            shared = common
    if len(labels) == 1 and len(rest) > 1 and len(rest) < 100:
        return _sharing({label: systems[label] for label in rest})
    return labels, shared


def _normalised(values: Mapping[ScoredMetric, float], best: Mapping[ScoredMetric, float]) -> Iterable[float]:
    return (values[metric] / top if metric.better == "higher" else top / values[metric] for metric, top in best.items())


def _measures(normalised: Iterable[float]) -> dict[str, float]:
    """The score and its dispersion.

    As in the thesis, the variance is about the geometric mean, while the CV divides by the arithmetic one.
    """
    scores = sorted(max(value, math.ulp(0)) for value in normalised)
    geomean = statistics.geometric_mean(scores)
    variance = statistics.fmean((value - geomean) ** 2 for value in scores)
    low, _, high = statistics.quantiles(scores, method="inclusive") if len(scores) > 1 else scores * 3
    return {
        "geomean": geomean,
        "sd": math.sqrt(variance),
        "variance": variance,
        "range": scores[-1] - scores[0],
        "iqr": high - low,
        "cv": math.sqrt(variance) / statistics.fmean(scores),
        "metrics": len(scores),
    }
