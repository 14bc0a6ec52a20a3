"""report.html: its sections in order, and the template that they fill."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from pathlib import Path

import jinja2

from ..._paths import FILES
from ..._text import listed, undirected
from .. import scores, sweeps
from ..advice import Summary
from ..index import RecordIndex
from . import conditions, durations, each_trial, fleet, paper_figures, post_quantum, power_cuts, speed, sweep_section
from .blocks import Block, Section


def to_html(index: RecordIndex, summary: Summary, folders: Mapping[tuple[str, str, str], Path]) -> str:
    """`folders` has the run's folder for each run, site and host, where the trials' logs are."""
    labels, measured, records = index.labels, index.measurements, index.others
    figures = scores.figures(measured)
    contents: dict[tuple[str, str], Iterable[Block]] = {
        ("outcomes", "Outcomes of the power cuts"): power_cuts.outcomes(summary, labels),
        ("comparisons", "Is the difference real?"): power_cuts.comparisons(summary),
        ("timeline", "Where the cuts landed"): power_cuts.timelines(labels),
        ("resilience", "Resilience to power failure"): each_trial.thesis_table(index),
        ("trials", "Each trial"): each_trial.details(labels, folders),
        ("durations", "Where the time went"): durations.section(index.counted),
        ("sweep", "Every moment of the update"): sweep_section.section(sweeps.of(records), summary["sweeps"]),
        ("boots", "Outages"): fleet.outages(records),
        ("update", "The rollout"): fleet.rollout(records),
        ("health", "The fleet's status"): fleet.status(records),
        ("scores", "Benchmark scores"): speed.scores(summary),
        ("post-quantum", "Post-quantum cryptography"): post_quantum.section(
            {speed.marked(label, summary): own for label, own in figures.items()}
        ),
        ("suit", "The cost of a signed update"): paper_figures.signed_updates(measured),
        ("runtimes", "Runtimes"): paper_figures.runtimes(measured),
        ("measurements", "Measurements"): speed.figures(figures, measured),
        ("conditions", "Conditions and warnings"): conditions.section(summary, index.counted, measured),
    }
    sections = [Section(*names, own) for names, blocks in contents.items() if (own := list(blocks))]
    days = sorted(index.days)
    about = [f"From {listed(summary['runs'])}", " to ".join(dict.fromkeys(days[:1] + days[-1:]))]
    about_text = ", ".join(filter(None, about))
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FILES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    page = environment.get_template("page.html.j2").render(summary=summary, sections=sections, about=about_text)
    return undirected(page)
