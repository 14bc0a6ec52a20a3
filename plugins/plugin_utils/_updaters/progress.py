"""Turns an update's output into progress events."""

from __future__ import annotations

import importlib
from collections import Counter
from pathlib import Path
from typing import NamedTuple

PHASES = ("refresh", "download", "install", "finish", "settle")
#: How long after an update reports success its data is often still unflushed.
SETTLE_SECONDS = 45.0
#: What the window is a part of, where a workload runs with no update.
WORKLOAD_SECONDS = 30


class Event(NamedTuple):
    #: The same moment of the same update has the same key on every run.
    key: str
    phase: str
    package: str | None


class Progress:
    """Understands the `phase NAME` lines of any script. A subclass in parsers/ adds its tool's own lines."""

    def __init__(self) -> None:
        self.phase = PHASES[0]
        self.error = ""
        self._error_is_heading = False
        self._seen: Counter[str] = Counter()

    def feed(self, line: str) -> Event | None:
        word, _, phase = line.partition(" ")
        if word == "phase" and phase in PHASES[:-1]:
            return self.event(phase, "start")
        if self._error_is_heading and line.strip() and not line.startswith("Warning: "):
            self.error = f"{self.error} {line.strip()}"
            # A solver first names its problem, and then the cause.
            self._error_is_heading = line.lstrip().startswith("Problem")
        return self.parse(line)

    def parse(self, line: str) -> Event | None:
        """Reads a line of output, and keeps in `error` the one that best says why the update failed."""
        return None

    def keep_error(self, line: str, *, is_heading: bool = False) -> None:
        """Keeps the first error. A heading, like any line that ends with a colon, takes the next line as well."""
        if not self.error:
            self.error = line.strip()
            self._error_is_heading = is_heading or self.error.endswith(":")

    def event(self, phase: str, action: str, package: str | None = None) -> Event:
        # Phases only move forward, whatever the tool prints.
        self.phase = max(self.phase, phase, key=PHASES.index)
        name = f"{action} {package or self.phase}"
        self._seen[name] += 1
        return Event(f"{name} {self._seen[name]}", self.phase, package)


class Pause(Progress):
    """For the time in which a workload runs alone. Its one line is the start."""

    def feed(self, line: str) -> Event | None:
        return Event("start workload", "workload", None)


def progress_for(updater: str) -> Progress:
    if "/" in updater or not (Path(__file__).parent / "parsers" / f"{updater}.py").exists():
        return Progress()
    module = importlib.import_module(f".parsers.{updater}", __package__)
    parser: Progress = getattr(module, f"{updater.title()}Progress")()
    return parser
