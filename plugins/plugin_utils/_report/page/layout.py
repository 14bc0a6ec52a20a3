"""report.html: its sections in order, and the template that they fill."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import jinja2

from ..._paths import FILES
from ..._text import listed, undirected
from ..advice import Summary
from ..index import RecordIndex
from ..overview.first_screen import QUESTIONS, statistics
from . import conditions, fleet
from .blocks import Block, Section, Text


def to_html(index: RecordIndex, summary: Summary, folders: Mapping[tuple[str, str, str], Path]) -> str:
    """`folders` has the run's folder for each run, site and host, where the trials' logs are."""
    records = index.others
    contents: dict[tuple[str, str], Iterable[Block]] = {
        ("boots", "Outages"): fleet.outages(records),
        ("update", "The rollout"): fleet.rollout(records),
        ("health", "The fleet's status"): fleet.status(records),
    }
    if index.devices or index.measurements or summary["sweeps"]:
        from . import charted

        contents = charted.experiments(index, summary, folders) | contents | charted.measurements(index, summary)
    if sentences := statistics(summary):
        contents = {("statistics", "In numbers"): list(map(Text, sentences)), **contents}
    contents["conditions", "Conditions and warnings"] = conditions.section(summary, index.counted, index.measurements)
    sections = [Section(*names, own) for names, blocks in contents.items() if (own := list(blocks))]
    days = sorted(index.days)
    about = [f"From {listed(summary['runs'])}", " to ".join(dict.fromkeys(days[:1] + days[-1:]))]
    return fill_template(summary, sections, ", ".join(filter(None, about)))


def fill_template(summary: Mapping[str, object], sections: Sequence[Section], about: str) -> str:
    """The page starts with the summary's `overview` and `caveats`."""
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(FILES / "report"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = environment.get_template("page.html.j2")
    return undirected(template.render(summary=summary, questions=QUESTIONS, sections=sections, about=about))
