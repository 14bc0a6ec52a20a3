"""Makes measurements of the results in a composite.xml."""

from __future__ import annotations

import re
from collections import defaultdict
from pathlib import Path
from statistics import fmean
from typing import Literal

from ..._records.composite import Entry, read_composite, read_systems
from ..._records.kinds import MeasurementConditions, ToolFields
from ..._records.loaded import ImportedFigure, Importer, LoadedResults, refuse
from ..._stats import is_noisy
from ..._text import listed

_BETTER = {"HIB": "higher", "LIB": "lower"}
_VERSIONED = re.compile(r"(.+)-(\d[\d.]*)")
_CONDITIONS: dict[Literal["cpu", "kernel", "compiler", "filesystem", "storage"], str] = {
    "cpu": r"Processor: ([^@(,]+)",
    "kernel": r"Kernel: ([^ ,]+)",
    "compiler": r"Compiler: ([^,]+)",
    "filesystem": r"File-System: ([^,]+)",
    "storage": r"Disk: ([^,]+)",
}


def read(path: Path, loaded: LoadedResults) -> None:
    content = path.read_bytes()
    try:
        entries, systems = read_composite(content), read_systems(content)
    except ValueError as error:
        refuse(path, None, f"{error}. Give the composite.xml that the Phoronix Test Suite wrote.")
    importer, conditions = Importer(path, loaded), {name: _conditions(text) for name, text in systems.items()}
    for entry in _merged(entries):
        importer.add(_figure(entry, entry.system or path.stem, conditions.get(entry.system, {})))
    if idle := sorted(set(systems) - {entry.system for entry in entries}):
        loaded.warnings.append(f"{path} has no result for {listed(idle)}.")


def _merged(entries: list[Entry]) -> list[Entry]:
    """One entry for each system and test. A copy adds nothing, and another run adds its samples."""
    repeats: dict[tuple[str, ...], dict[object, Entry]] = defaultdict(dict)
    for entry in entries:
        test = entry.profile, entry.title, entry.version, entry.arguments, entry.description, entry.scale
        repeats[entry.system, *test].setdefault((entry.value, *entry.samples), entry)
    merged = []
    for runs in repeats.values():
        own = list(runs.values())
        if good := [entry for entry in own if entry.value]:
            samples = [sample for entry in good for sample in entry.samples]
            merged.append(good[0]._replace(value=fmean(entry.value or 0 for entry in good), samples=samples))
        else:
            merged.append(own[0])
    return merged


def _figure(entry: Entry, label: str, conditions: MeasurementConditions) -> ImportedFigure:
    if test := entry.thesis_test:
        category, metric, unit, better, _ = test.metric
    else:
        category, unit, better = "other", entry.scale, _BETTER.get(entry.proportion, "")
        metric = ": ".join(filter(None, [entry.title or entry.profile, entry.description or entry.arguments]))
    reason = entry.error or (None if better else "its result does not say whether higher or lower is better")
    samples = [] if reason else entry.samples
    return {
        "label": label,
        "category": category,
        "metric": metric,
        "unit": unit,
        "better": better or "higher",
        "engine": "phoronix",
        "value": None if reason else entry.value,
        "samples": samples,
        "noisy": is_noisy(samples),
        "reason": reason,
        "tool": _tool(entry),
        "arguments": entry.arguments,
        "conditions": conditions,
    }


def _tool(entry: Entry) -> ToolFields:
    """The tool's name and version. A result may have no profile, and a local profile no version."""
    if profile := _VERSIONED.fullmatch(entry.profile):
        return {"name": profile[1], "version": f"{entry.version} (profile {profile[2]})".strip()}
    return {"name": entry.profile or entry.title or entry.description, "version": entry.version or None}


def _conditions(described: str) -> MeasurementConditions:
    found: MeasurementConditions = {}
    for name, pattern in _CONDITIONS.items():
        if match := re.search(pattern, described):
            found[name] = match[1].strip()
    if speed := re.search(r"Processor: [^,]*@ (\d{1,2}\.\d+)GHz", described):
        found["max_mhz"] = round(float(speed[1]) * 1000)
    return found
