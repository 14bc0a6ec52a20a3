"""report.html: its sections in order, and the template that they fill."""

from __future__ import annotations

from collections.abc import Iterable

from ..._records.loaded import LoadedResults
from ..._text import listed, undirected
from .. import measurements, scores, sweeps
from ..advice import Summary
from ..summary import by_label
from ..templates import render
from . import conditions, durations, each_trial, fleet, moments, papers, post_quantum, power_cuts, speed
from .blocks import Block, Section


def to_html(loaded: LoadedResults, summary: Summary) -> str:
    records = loaded.records
    labels, measured = by_label(records), measurements.of(records)
    figures = scores.figures(measured)
    contents: dict[tuple[str, str], Iterable[Block]] = {
        ("outcomes", "Outcomes of the power cuts"): power_cuts.outcomes(summary, labels),
        ("comparisons", "Is the difference real?"): power_cuts.comparisons(summary),
        ("timeline", "Where the cuts landed"): power_cuts.timelines(labels),
        ("resilience", "Resilience to power failure"): each_trial.thesis_table(labels),
        ("trials", "Each trial"): each_trial.details(labels, loaded),
        ("durations", "Where the time went"): durations.section(labels),
        ("sweep", "Every moment of the update"): moments.section(sweeps.of(records), summary["sweeps"]),
        ("boots", "Outages"): fleet.outages(records),
        ("update", "The rollout"): fleet.rollout(records),
        ("health", "The fleet's status"): fleet.status(records),
        ("scores", "Benchmark scores"): speed.scores(summary),
        ("post-quantum", "Post-quantum cryptography"): post_quantum.section(
            {speed.marked(label, summary): own for label, own in figures.items()}
        ),
        ("suit", "The cost of a signed update"): papers.signed_updates(measured),
        ("runtimes", "Runtimes"): papers.runtimes(measured),
        ("measurements", "Measurements"): speed.figures(figures, measured),
        ("conditions", "Conditions and warnings"): conditions.section(summary, labels, measured),
    }
    sections = [Section(*names, own) for names, blocks in contents.items() if (own := list(blocks))]
    days = sorted({record["time"][:10] for record in records} - {""})
    about = [f"From {listed(summary['runs'])}", " to ".join(dict.fromkeys(days[:1] + days[-1:]))]
    about_text = ", ".join(filter(None, about))
    return undirected(render("page.html.j2", summary=summary, sections=sections, about=about_text))
