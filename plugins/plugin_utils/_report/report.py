"""Writes everything that is derived from records: the page, the summary, JUnit and CSV."""

from __future__ import annotations

import importlib.util
import sys
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .._records.loaded import LoadedResults
from .._records.store import write_json, write_lines, write_text
from . import health, measurements, sweeps, trials, updates
from .index import RecordIndex
from .junit import junit_lines
from .page.layout import to_html
from .scores import DISPERSIONS
from .spreadsheet import csv_lines
from .summary import summarise_index

SHEETS = ("trials.csv", "measurements.csv", "scores.csv", "health.csv", "states.csv", "update.csv")


def require_plotting() -> None:
    if not importlib.util.find_spec("matplotlib"):
        raise InputError(f"The report needs matplotlib. Run: {sys.executable} -m pip install matplotlib")


def write_report(loaded: LoadedResults, folder: Path) -> dict[str, Any]:
    """Returns the summary."""
    outputs = {(folder / name).resolve() for name in (*SHEETS, "summary.json", "junit.xml", "report.html")}
    if overwritten := [file for file in loaded.files if file.resolve() in outputs]:
        raise InputError(f"The report would overwrite its input {overwritten[0]}. Set report_dir to another folder.")
    index = RecordIndex(loaded.by_id.values())
    summary = summarise_index(index, loaded.warnings, loaded.folders)
    is_rebuilt = (folder / "summary.json").exists()
    write_json(folder / "summary.json", summary)
    write_lines(folder / "junit.xml", junit_lines(index, summary))
    sheets = (
        trials.csv_rows(index.trials),
        measurements.csv_rows(index.measurements),
        _scores(summary),
        health.csv_rows(index.others),
        sweeps.csv_rows(index.others),
        updates.csv_rows(index.others),
    )
    for name, rows in zip(SHEETS, sheets, strict=True):
        lines = csv_lines(rows)
        header = next(lines)
        if first_row := next(lines, None):
            write_lines(folder / name, chain([header, first_row], lines))
        elif is_rebuilt and _starts_with(folder / name, header):
            # An earlier report's figures must not pass for this one's.
            (folder / name).unlink()
    write_text(folder / "report.html", to_html(index, summary, loaded.folders))
    return summary


def _scores(summary: dict[str, Any]) -> Iterator[Sequence[object]]:
    names = ("geomean", *DISPERSIONS, "metrics")
    yield "category", "label", *names, "emulated"
    for category, labels in summary["scores"].items():
        for label, measures in labels.items():
            yield category, label, *map(measures.get, names), summary["measurements"][label]["emulated"]


def _starts_with(path: Path, header: str) -> bool:
    try:
        with path.open("rb") as file:
            return file.readline(4096).strip() == header.strip().encode()
    except OSError:
        return False
