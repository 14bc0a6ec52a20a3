"""What a reader sees first, on the page and in the terminal: what was tested, what happened, and what to do next."""

from __future__ import annotations

import shlex
import textwrap
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._text import WIDTH, listed, printable
from .. import early_cuts, health, sweeps, updates
from ..advice import Summary
from ..answer import power_alarm, unfinished
from ..comparison import MOST
from ..index import RecordIndex
from ..sides import sides_of
from . import fleet, measured, trials
from .parts import Overview, Step, step

QUESTIONS = {"tested": "What was tested", "happened": "What happened", "next": "What to do next"}


def first_screen(index: RecordIndex, summary: Summary, folders: Mapping[tuple[str, str, str], Path]) -> Overview:
    """`folders` has the run's folder for each run, site and host."""
    by_run = {run: str(folder).removeprefix(f"{Path.cwd()}/") for (run, _, _), folder in folders.items()}
    parts = []
    if rated := [side for side in sides_of(index, summary) if side.rates["clean_rate"] is not None]:
        parts.append(trials.overview(rated, summary, by_run))
    if summary["update"]:
        parts.append(fleet.of_rollout(updates.latest(index.others)))
    if summary["health"]:
        parts.append(fleet.of_health(health.latest(index.others)))
    if summary["sweeps"]:
        parts.append(_of_sweeps(index, summary))
    if not parts and len(summary["measurements"]) == 1 and not summary["resilience"]:
        parts.append(measured.of_one_system(index.measurements, summary))
    if not parts:
        parts.append(_other_results(summary))
    obstacles, remedies = list(_obstacles(summary)), list(_remedies(summary))
    headline = next(iter(obstacles), parts[0]["headline"])
    happened = [*obstacles, *(line for part in parts for line in part["happened"])]
    return {
        "headline": printable(headline),
        "tested": [printable(line) for part in parts for line in part["tested"]],
        "happened": [printable(line) for line in dict.fromkeys(happened) if line != headline],
        # No advice rests on results that are incomplete.
        "next": [
            step(printable(it["text"]), it["command"] and printable(it["command"]))
            for it in remedies or [it for part in parts for it in part["next"]]
        ],
    }


def _of_sweeps(index: RecordIndex, summary: Summary) -> Overview:
    totals = summary["sweeps"][:MOST]
    sentences = list(map(sweeps.sentence, totals))
    return {
        "headline": sentences[0],
        "tested": [f"Every moment of one update of {own['label']}, on a virtual device." for own in totals],
        "happened": sentences,
        "next": [
            step("Boot the sweep's worst state, to look at it.", sweep.repeat_command(own["windows"][0]["state"]))
            for sweep, own in zip(sweeps.of(index.others), totals, strict=False)
            if own["windows"]
        ],
    }


def _other_results(summary: Summary) -> Overview:
    tested = [f"The speed of {listed(list(summary['measurements']))}."] if summary["measurements"] else []
    headline, *rest = summary["answer"]
    return {"headline": headline, "tested": tested, "happened": rest, "next": []}


def _obstacles(summary: Summary) -> Iterator[str]:
    """What a reader must know before any result."""
    yield from filter(None, [power_alarm(summary)])
    if faults := [fault["host"] for fault in summary["rig_faults"]]:
        yield f"The test rig failed for {listed(faults)}, so the results are incomplete."
    if refused := [refusal["host"] for refusal in summary["refusals"]]:
        yield f"The input for {listed(refused)} was refused, so the results are incomplete."
    if not all(device["ended_by_damage"] for device in summary["unfinished"]):
        yield from unfinished(summary)


def _remedies(summary: Summary) -> Iterator[Step]:
    if summary["rig_faults"] or summary["refusals"]:
        yield step("Correct what the messages name, and run the same command again.")
    elif runs := [device["run"] for device in summary["unfinished"] if not device["ended_by_damage"]]:
        options = f"-e {shlex.quote(f'testbed_run={runs[0]}')} -e resilience_resume=true"
        yield step(f"Finish the run. Add this to the same command: {options}")
    elif summary["resilience"] and all(rates["cut_before_install"] for rates in summary["resilience"].values()):
        yield step(early_cuts.ADVICE)


def statistics(summary: Summary) -> list[str]:
    """The answer's sentences that the first screen lacks. It has a fleet's counts, and one system's speed."""
    if not summary["resilience"] and len(summary["measurements"]) <= 1 and not summary["sweeps"]:
        return []
    shown = {summary["overview"]["headline"], *summary["overview"]["happened"]}
    return [sentence for sentence in summary["answer"] if sentence not in shown]


def terminal_lines(overview: Overview) -> Iterator[str]:
    def wrapped(text: str, indent: str = "  ") -> Sequence[str]:
        lines = textwrap.wrap(text, WIDTH - len(indent), break_long_words=False, break_on_hyphens=False)
        return [indent + line for line in lines]

    yield from wrapped(overview["headline"], "")
    for question, sentences in (("tested", overview["tested"]), ("happened", overview["happened"])):
        if sentences:
            yield from ("", f"{QUESTIONS[question]}:")
            yield from (line for sentence in sentences for line in wrapped(sentence))
    if overview["next"]:
        yield from ("", f"{QUESTIONS['next']}:")
    for each in overview["next"]:
        yield from wrapped(each["text"])
        if each["command"]:
            yield f"    {each['command']}"
