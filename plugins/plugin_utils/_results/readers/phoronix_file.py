"""Makes measurements of the results in a composite.xml."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

from ..._text import listed
from ..composite import Entry, read_composite, read_systems
from .evidence import Evidence, Importer, refuse

_BETTER = {"HIB": "higher", "LIB": "lower"}
_CONDITIONS = {
    "cpu": r"Processor: ([^@(,]+)",
    "kernel": r"Kernel: ([^ ,]+)",
    "compiler": r"Compiler: ([^,]+)",
    "filesystem": r"File-System: ([^,]+)",
    "storage": r"Disk: ([^,]+)",
}


def read(path: Path, evidence: Evidence) -> None:
    content = path.read_bytes()
    try:
        entries, systems = read_composite(content), read_systems(content)
    except ValueError as error:
        refuse(path, None, f"{error}. Give the composite.xml that the Phoronix Test Suite wrote.")
    importer, conditions = Importer(path, evidence), {name: _conditions(text) for name, text in systems.items()}
    for entry in entries:
        importer.add(entry.system or path.stem, **_fields(entry), conditions=conditions.get(entry.system, {}))
    if idle := sorted(set(systems) - {entry.system for entry in entries}):
        evidence.warnings.append(f"{path} has no result for {listed(idle)}.")


def _fields(entry: Entry) -> dict[str, Any]:
    if test := entry.thesis_test:
        category, metric, unit, better, _ = test.metric
    else:
        category, unit, better = "other", entry.scale, _BETTER.get(entry.proportion, "")
        metric = ": ".join(filter(None, [entry.title or entry.profile, entry.description or entry.arguments]))
    reason = entry.error or (None if better else "its result does not say whether higher or lower is better")
    tool, _, release = entry.profile.rpartition("-")
    return {
        **{"category": category, "metric": metric, "unit": unit, "better": better or "higher", "engine": "phoronix"},
        **{"value": None if reason else entry.value, "samples": [] if reason else entry.samples, "reason": reason},
        "tool": {"name": tool or release, "version": f"{entry.version} (profile {release})".strip()},
        "arguments": entry.arguments,
    }


def _conditions(described: str) -> dict[str, object]:
    found: dict[str, object] = {
        name: match[1].strip() for name, pattern in _CONDITIONS.items() if (match := re.search(pattern, described))
    }
    if speed := re.search(r"Processor: [^,]*@ (\d{1,2}\.\d+)GHz", described):
        found["max_mhz"] = round(float(speed[1]) * 1000)
    return found
