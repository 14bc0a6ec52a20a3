"""The page's sections that may have a chart. Importing them loads Matplotlib, which takes a second."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

from .. import scores, sweeps
from ..advice import Summary
from ..index import RecordIndex
from ..measurements import is_emulated
from . import durations, each_trial, paper_figures, post_quantum, power_cuts, speed, sweep_section
from .blocks import Block

#: The blocks of each section, by its anchor and its title.
Contents = dict[tuple[str, str], Iterable[Block]]


def experiments(index: RecordIndex, summary: Summary, folders: Mapping[tuple[str, str, str], Path]) -> Contents:
    labels, swept = index.labels, sweeps.of(index.others)
    return {
        ("outcomes", "Outcomes of the power cuts"): power_cuts.outcomes(summary, index),
        ("comparisons", "Is the difference real?"): power_cuts.comparisons(summary),
        ("timeline", "Where the cuts landed"): power_cuts.timelines(labels),
        ("resilience", "Resilience to power failure"): each_trial.thesis_table(index),
        ("trials", "Each trial"): each_trial.details(labels, folders),
        ("durations", "Where the time went"): durations.section(index.counted),
        ("sweep", "Every moment of the update"): sweep_section.section(swept, summary["sweeps"]),
    }


def measurements(index: RecordIndex, summary: Summary) -> Contents:
    measured = index.measurements
    figures = scores.figures(measured)
    # A device that emulates the guests of runtimes is not emulated itself.
    emulated = {it["label"] for it in measured if is_emulated(it) and it.get("engine") != "runtimes"}
    return {
        ("scores", "Benchmark scores"): speed.scores(summary),
        ("post-quantum", "Post-quantum cryptography"): post_quantum.section(figures, emulated),
        ("suit", "The cost of a signed update"): paper_figures.signed_updates(measured),
        ("runtimes", "Runtimes"): paper_figures.runtimes(measured),
        ("measurements", "Measurements"): speed.figures(figures, measured),
    }
