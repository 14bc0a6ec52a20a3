"""The types that every suite is written in: jobs, their shared setup steps, and their output."""

from __future__ import annotations

import difflib
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from .._records.metrics import Metric

#: The needs of a job that compiles C.
COMPILER = ("gcc", "glibc_headers")


class NoFigureError(Exception):
    """A tool gave no figure. The reason is recorded as the result, and the run continues."""


@dataclass(frozen=True)
class Output:
    """What one call on the device printed."""

    #: The tool's own lines.
    text: str
    facts: Mapping[str, list[str]]
    log: Sequence[str] = ()

    def fact(self, name: str) -> str | None:
        return self.facts[name][-1] or None if name in self.facts else None

    @property
    def seconds(self) -> float:
        started, ended = map(float, self.facts["seconds"][-1].split())
        return ended - started

    def number(self, pattern: str) -> float:
        found = re.search(pattern, self.text, re.MULTILINE)
        if not found:
            raise NoFigureError(f"the tool printed no figure: {self.error_summary}")
        return float(found[1])

    @property
    def error_summary(self) -> str:
        lines = [" ".join(line.split()) for line in self.log if line.strip()] or self.text.split("\n")
        errors = [line for line in lines if re.search(r"\berror\b", line, re.IGNORECASE)]
        return " ".join(errors[:2] or lines[-2:]).strip()[:400] or "nothing"


@dataclass(frozen=True)
class Setup:
    """A step that several jobs share. The step runs once, and its failure is the reason for all of those jobs."""

    title: str
    call: tuple[str, ...]
    #: Gives the controller's files and folders to send first, and downloads them if need be.
    files: Callable[[], Sequence[Path]] = field(default=tuple, compare=False)
    #: Gives further files, which depend on the device's `uname -m`.
    files_for_machine: Callable[[str], Sequence[Path]] = field(default=lambda _: (), compare=False, kw_only=True)
    #: Whether the first file's name is the call's first argument.
    takes_file: bool = False


class Figures(NamedTuple):
    samples: Mapping[Metric, Sequence[float]]
    version: str | None = None


@dataclass(frozen=True)
class Job:
    """One tool's run, which gives a sample of each of its metrics."""

    title: str
    metrics: tuple[Metric, ...]
    engine: str
    tool: str
    #: A function of files/measure, with its arguments.
    call: tuple[str, ...] = ()
    read: Callable[[Output], Figures] = lambda _: Figures({})
    #: Keys of `packages` or `tools` in the distro's file.
    needs: tuple[str, ...] = ()
    setups: tuple[Setup, ...] = ()
    mebibytes: int = 1
    #: False where the tool repeats by itself, or where a repeat would only give the same figure.
    repeats: bool = True
    runs_under_load: bool = False
    #: Left out unless it is selected.
    on_request: bool = False
    #: Why the job cannot run on any device.
    skip_reason: str | None = None


def read_labelled_lines(metrics: Sequence[Metric]) -> Callable[[Output], Figures]:
    """Reads the lines "OPERATION: FIGURE" that our own programs print."""
    return lambda output: Figures({it: [output.number(rf"^{it.operation}: ([\d.]+)$")] for it in metrics})


def select(jobs: Sequence[Job], variable: str, words: Sequence[str]) -> list[Job]:
    """Narrows the jobs to what the words name.

    A word names a category, a metric, an algorithm or its family. A word that matches a default job selects no job that
    runs only on request.
    """
    usual = [job for job in jobs if not job.on_request]
    if not words:
        return usual
    chosen: set[Metric] = set()
    for word in words:
        found = (
            _metrics_named(jobs, word)
            if word.lower() == "all"
            else _metrics_named(usual, word) or _metrics_named(jobs, word)
        )
        if not found:
            metrics = [metric for job in jobs for metric in job.metrics]
            categories = dict.fromkeys(metric.category for metric in metrics)
            names = [*categories, *dict.fromkeys(metric.algorithm or metric.name for metric in metrics)]
            near = "".join(f" Did you mean {name}?" for name in difflib.get_close_matches(word, names, 1))
            raise InputError(
                f"{variable} has {word!r}, which is not measured.{near} "
                f"Use all, a category ({', '.join(categories)}), or the name of a metric or algorithm."
            )
        chosen |= found
    narrowed = (replace(job, metrics=tuple(metric for metric in job.metrics if metric in chosen)) for job in jobs)
    return [job for job in narrowed if job.metrics]


def _metrics_named(jobs: Sequence[Job], word: str) -> set[Metric]:
    word = word.lower()
    return {
        metric
        for job in jobs
        for metric in job.metrics
        if word in ("all", metric.category, metric.name.lower())
        or (metric.algorithm and re.match(rf"{re.escape(word)}(?!\w)", metric.algorithm.lower()))
    }
