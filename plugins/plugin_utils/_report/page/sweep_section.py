"""The section on sweeps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from markupsafe import Markup

from ..._records.records import COUNTED, grouped
from .. import sweeps
from . import charts
from .blocks import MOST_LABELS, Block, Charts, Code, Fold, Text, table
from .power_cuts import phase_spans

_HEADER = ("Outcome", "From second", "For seconds", "Package", "File", "State")


def section(found: Sequence[sweeps.SweepResult], summaries: Sequence[dict[str, Any]]) -> Iterator[Block]:
    for sweep, own in list(zip(found, summaries, strict=True))[:MOST_LABELS]:
        yield Text(" ".join([sweeps.sentence(own), *sweeps.validation(own)]))
        title = (
            f"{own['host']}, run {own['run']}: the outcome of a cut at each moment. Dots are states that were booted."
        )
        yield Charts([(title, _chart(title, sweep))])
        if own["windows"]:
            caption = "When a cut needs a person, worst first. A window with no booted state is marked as inferred."
            yield table(caption, _HEADER, map(_window_row, own["windows"]), "summary.json")
        caption = "States with the same findings. A torn state has lost some unflushed writes, and takes no time."
        yield Fold("The groups", [table(caption, sweeps.HEADER, sweeps.group_rows(sweep), "states.csv")])
        yield Text("To boot a state and look at it, put its number in sweep_boot:")
        yield Code(sweep.repeat_command(next((window["state"] for window in own["windows"]), 0)))


def _window_row(window: dict[str, Any]) -> Sequence[object]:
    result = f"{window['outcome']} (inferred)" if window["inferred"] else window["outcome"]
    where = window["package"] or f"({window['phase']})"
    return result, f"{window['start']:.2f}", f"{window['seconds']:.3f}", where, window["file"] or "", window["state"]


def _chart(title: str, sweep: sweeps.SweepResult) -> Markup:
    seen = grouped(sweep.states, sweeps.outcome)
    names = [name for name in (*COUNTED, sweeps.UNKNOWN) if name in seen]
    spans = {name: [(it["seconds"], it["lasts"]) for it in seen[name] if it["origin"] != "torn"] for name in names}
    booted = {name: [it["seconds"] for it in seen[name] if sweeps.was_booted(it)] for name in names}
    phases = [*phase_spans(sweep.timeline), ("settle", sweep.head["update_seconds"], sweep.head["logged_seconds"])]
    return charts.timeline(title, phases, booted, "Seconds from the start of the update", spans)
