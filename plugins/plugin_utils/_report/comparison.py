"""Compares the clean rates of labels, and of one label's runs."""

from __future__ import annotations

import itertools
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any

from .._records.kinds import ExperimentRecord, TrialRecord
from .._records.records import (
    USUAL_KIND,
    VISITS,
    grouped,
    is_counted,
    kind_of,
    moment_of,
    one_per_setup,
    window_origin_of,
)
from .._stats import wilson_interval
from . import significance
from .early_cuts import all_before_install
from .index import RecordIndex

#: The most labels that are compared, and the most runs of each.
MOST = 8
#: Rates that are shown to be closer than this are alike.
_CLOSE = 0.1
_PAIRED_SHARE = 0.8
# A preparation is what a fix consists of, so it is expected to differ.
_CONDITIONS = ("update", "window", "phases", "restore", "board")


class _Side:
    """A label or a run, as one side of a comparison. `trials` has the records that count."""

    def __init__(self, name: str, records: Sequence[ExperimentRecord], trials: Sequence[TrialRecord]) -> None:
        self.name, self.records, self.trials = name, records, trials
        self._outcomes = Counter(trial["outcome"] for trial in self.trials)
        self.rate = self._outcomes["clean"], len(self.trials)

    @property
    def visit_rate(self) -> float:
        return sum(self._outcomes[name] for name in VISITS) / len(self.trials)

    @cached_property
    def start(self) -> datetime:
        """When the run began: the time of its plan, if it has one.

        A trial is dated at its end, which is late if the device was lost.
        """
        return min(map(moment_of, self.records))

    @cached_property
    def points(self) -> dict[Hashable, list[bool]]:
        """Whether each trial was clean, by cut point. One seed and design give the same moments of one update."""
        points = defaultdict(list)
        for trial in self.trials:
            if "seed" in trial.get("conditions", ()):
                points[_point(trial)].append(trial["outcome"] == "clean")
        return points

    @cached_property
    def window_origins(self) -> set[str]:
        return set(filter(None, map(window_origin_of, one_per_setup(self.trials))))

    @cached_property
    def conditions(self) -> dict[str, set[str]]:
        stated = one_per_setup(self.trials)
        found = {name: {str(trial.get("conditions", {}).get(name)) for trial in stated} for name in _CONDITIONS}
        found |= {name: {kind_of(trial)[name] for trial in stated} for name in USUAL_KIND}
        found["updater"] = {trial["updater"] for trial in stated}
        found["virtual or real device"] = {str(trial.get("system", {}).get("virtual")) for trial in stated}
        return {name: values - {"None"} for name, values in found.items()}


def compare(index: RecordIndex) -> list[dict[str, Any]]:
    """Each pair of the best labels, then each label's runs in turn. The earlier side comes first."""
    sides = [_Side(label, index.labels[label], counted) for label, counted in index.counted.items()]
    sides = [side for side in sides if not all_before_install(side.records)]
    sides = sorted(sides, key=lambda side: (side.visit_rate, -wilson_interval(*side.rate)[0]))[:MOST]
    sides.sort(key=lambda side: (side.start, side.name))
    # The same fractions of two kinds of window are different parts of an update.
    pairs = [(a, b) for a, b in itertools.combinations(sides, 2) if len(a.window_origins | b.window_origins) < 2]
    found = _test_pairs(pairs, None)
    for side in sides:
        if len(index.runs) > 1 and len(by_run := grouped(side.records, lambda record: record["run"])) > 1:
            runs = sorted(_run_sides(by_run), key=lambda run: run.start)
            found += _test_pairs(list(itertools.pairwise(runs[-MOST:])), side.name)
    return found


def _run_sides(runs: Mapping[str, Sequence[ExperimentRecord]]) -> list[_Side]:
    sides = (_Side(run, own, list(filter(is_counted, own))) for run, own in runs.items())
    return [side for side in sides if side.trials and not all_before_install(side.records)]


def _test_pairs(pairs: list[tuple[_Side, _Side]], label: str | None) -> list[dict[str, Any]]:
    """Tests the pairs together, with a correction for their number. `label` is set if the sides are its runs."""
    tests = [_test(*pair) for pair in pairs]
    found = []
    for (one, two), test, chance in zip(pairs, tests, significance.holm([test["p"] for test in tests]), strict=True):
        first, second = one.rate[0] / one.rate[1], two.rate[0] / two.rate[1]
        low, high = significance.difference_interval(one.rate, two.rate)
        verdict = "real" if chance < significance.LEVEL else "alike" if max(-low, high) < _CLOSE else "too_few_trials"
        needed = None
        if verdict == "too_few_trials" and first != second:
            needed = significance.trials_needed(first, second, significance.LEVEL / len(pairs))
        found.append(
            {
                "runs_of": label,
                "sides": [{"name": side.name, "clean": side.rate[0], "trials": side.rate[1]} for side in (one, two)],
                "difference": second - first,
                "difference_interval": [low, high],
                **test | {"p": chance},
                "verdict": verdict,
                "trials_needed": needed if needed and needed > min(one.rate[1], two.rate[1]) else None,
                "differing_conditions": _differing(one, two),
            }
        )
    return found


def _test(one: _Side, two: _Side) -> dict[str, Any]:
    shared = one.points.keys() & two.points.keys()
    pairs = Counter(pair for point in shared for pair in zip(one.points[point], two.points[point], strict=False))
    if pairs.total() >= _PAIRED_SHARE * max(one.rate[1], two.rate[1]):
        chance = significance.mcnemar(pairs[False, True], pairs[True, False])
        return {"test": "mcnemar", "pairs": pairs.total(), "p": chance}
    return {"test": "fisher", "pairs": 0, "p": significance.fisher(one.rate, two.rate)}


def _differing(one: _Side, two: _Side) -> list[str]:
    return [name for name, ours in one.conditions.items() if ours and two.conditions[name] not in (ours, set())]


def _point(trial: TrialRecord) -> Hashable:
    design = trial["conditions"]
    where = design.get("window") or design.get("phases", ())
    return trial["updater"], design.get("update"), design["seed"], design.get("trials"), *where, trial["trial"]
