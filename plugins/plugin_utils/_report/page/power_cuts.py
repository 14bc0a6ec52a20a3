"""The sections on rates: outcomes, comparisons and timelines."""

from __future__ import annotations

import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from markupsafe import Markup

from ..._records.kinds import ExperimentRecord, MarkFields
from ..._records.records import COUNTED, EXCLUDED, grouped, is_counted
from ..._text import listed
from ..._updaters.progress import SETTLE_SECONDS
from ..advice import Summary, p_value, verdict
from ..answer import percent
from ..index import RecordIndex
from ..sides import in_rank, sides_of
from . import charts
from .blocks import MOST_LABELS, Block, Charts, Fold, Items, Text, table

_MEANINGS = (
    "clean: nobody was needed.",
    "needs_repair: it took a repair step or another power cycle, or services were down after the first boot.",
    "silent_damage: the update, run again, reported success, but the system did not verify.",
    "data_lost: a write that the workload had acknowledged was gone, or its data was unreadable.",
    "broken: it could be reached, but not repaired.",
    "lost: it could not be reached.",
    "Not counted: no cut happened in time (missed), or the plug, controller or restore failed (rig_error).",
)


def outcomes(summary: Summary, index: RecordIndex) -> Iterator[Block]:
    sides = sides_of(index, summary)
    labels = {it.full_name: it.rates for it in in_rank([it for it in sides if it.rates["clean_rate"] is not None])}
    if rated := {label: own for label, own in labels.items() if own["clean_interval"]}:
        title = "Clean recoveries: the rate that was seen, and its 95% Wilson interval."
        points = {
            label: (own["outcomes"]["clean"], own["trials"], own["clean_interval"])
            for label, own in itertools.islice(rated.items(), 2 * MOST_LABELS)
        }
        yield Charts([(title, charts.rates(title, points))])
    if summary["resilience"]:
        header = ("System", "Clean rate", "95% interval", *COUNTED, "Not counted")
        unrated = {side.full_name: side.rates for side in sides if side.rates["clean_rate"] is None}
        unrated |= {label: rates for label, rates in summary["resilience"].items() if not rates["trials"]}
        rows = itertools.starmap(_outcome_row, (labels | unrated).items())
        yield table("Trials by outcome.", header, rows, "summary.json", words=1)
        yield Fold("What the outcomes mean", [Items(_MEANINGS)])


def comparisons(summary: Summary) -> Iterator[Block]:
    if pairs := summary["comparisons"]:
        header = ("Before, or first", "After, or second", "Change (95% interval)", "Test", "Verdict")
        yield table("Clean recoveries, side by side.", header, map(_comparison_row, pairs), "summary.json")
        yield Text(
            "Trials that share an update, a seed and a design are cut at matching points, and are compared in pairs "
            "by McNemar's exact test; others by Fisher's. A difference is real if p is below 0.05, after Holm's "
            "correction for the number of comparisons. The intervals have no such correction, so one may leave out "
            "zero and not be enough."
        )


def timelines(labels: Mapping[str, Sequence[ExperimentRecord]]) -> Iterator[Block]:
    """Charts where the cuts landed, for each update apart, since its phases hold for no other."""
    updates = [
        (label, own)
        for label, records in labels.items()
        for own in grouped(records, lambda record: record.get("conditions", {}).get("update")).values()
        if any(is_counted(record) and record["cut"]["actual"] is not None for record in own)
    ]
    if updates:
        yield Charts([_timeline(*update) for update in updates[:MOST_LABELS]])
    if len(updates) > MOST_LABELS:
        yield Text(f"These are {MOST_LABELS} of {len(updates)} updates. trials.csv has every cut.")


def phase_spans(timeline: Sequence[MarkFields]) -> list[tuple[str, float, float]]:
    starts = [next(marks) for _, marks in itertools.groupby(timeline, lambda mark: mark["phase"])]
    return [(one["phase"], one["seconds"], two["seconds"]) for one, two in itertools.pairwise(starts)]


def _outcome_row(label: str, rates: Summary) -> Sequence[object]:
    counts, interval = rates["outcomes"], " to ".join(map(percent, rates["clean_interval"] or ()))
    excluded = ", ".join(f"{counts[name]:,} {name}" for name in EXCLUDED if counts[name])
    why_none = "cut too early" if rates["trials"] else "no trials"
    rate = why_none if rates["clean_rate"] is None else percent(rates["clean_rate"])
    return label, rate, interval, *(f"{counts[name]:,}" for name in COUNTED), excluded or 0


def _comparison_row(pair: Summary) -> Sequence[object]:
    lead = f"{pair['runs_of']}, run " if pair["runs_of"] else ""
    sides = (f"{lead}{side['name']}: {side['clean']:,} of {side['trials']:,}" for side in pair["sides"])
    change, low, high = (f"{100 * gap:+.0f}" for gap in (pair["difference"], *pair["difference_interval"]))
    test = f"{pair['pairs']:,} pairs" if pair["pairs"] else "Unpaired"
    differing = listed(pair["differing_conditions"])
    warning = f" Warning: the conditions differ in {differing}." if differing else ""
    return *sides, f"{change} points ({low} to {high})", f"{test}, {p_value(pair['p'])}", verdict(pair) + warning


def _timeline(label: str, records: Sequence[ExperimentRecord]) -> tuple[str, Markup]:
    control: Mapping[str, Any] = next((r for r in records if r.get("timeline") and r.get("update_seconds")), {})
    scale = control.get("update_seconds", 100)
    times: dict[str, list[float]] = {outcome: [] for outcome in COUNTED}
    cut_phases = set()
    for record in records:
        if is_counted(record) and (actual := record["cut"]["actual"]) is not None:
            times[record["outcome"]].append(scale * actual)
            cut_phases.add(record["cut"]["phase"])
    times = {outcome: each for outcome, each in times.items() if each or outcome == "clean"}
    if not control:
        title = f"{label}: each cut, by its outcome. No control gives this update's phases."
        return title, charts.timeline(title, [("", 0, 100)], times, "Percent of the update's duration")
    phases = phase_spans(control["timeline"])
    if "settle" in cut_phases:
        phases.append(("settle", scale, scale + SETTLE_SECONDS))
    spans = listed([f"{name} {stop - start:.1f} s" for name, start, stop in phases])
    title = f"{label}: each cut, by its outcome. Phases of its control: {spans}."
    return title, charts.timeline(title, phases, times, "Seconds from the start of the update")
