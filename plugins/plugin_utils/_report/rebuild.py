"""The playbook report: writes a report from stored results."""

from __future__ import annotations

import gc
import os
import textwrap
from collections.abc import Mapping
from pathlib import Path

from .._settings.results import read_results
from .._text import WIDTH, printable
from .._variables import read_variable
from .overview.first_screen import statistics, terminal_lines
from .readers.inputs import newest_run, read_inputs
from .report import require_plotting, write_report


def rebuild_report(variables: Mapping[str, object], check_mode: bool) -> str:
    """Returns the text for the terminal."""
    require_plotting()
    results, run = read_results(variables)
    inputs = _input_paths(variables) or [results / run if run else newest_run(results)]
    # Records hold no cycles, and the collector's search for them is slow. This process ends with the task.
    gc.disable()
    loaded = read_inputs(inputs)
    gc.freeze()
    gc.enable()
    own = loaded.files[0].parent if [file.name for file in loaded.files] == ["records.jsonl"] else None
    folder = _absolute(read_variable(variables, "report_dir") or own or results / "report")
    if check_mode:
        return printable(f"Would report on {len(loaded.by_id):,} records, in {folder}")
    summary = write_report(loaded, folder)
    warnings = (f"Warning: {warning}" for warning in summary["warnings"])
    lines = (printable(line) for line in (*statistics(summary), *summary["caveats"], *warnings))
    shown = (textwrap.fill(line, WIDTH, break_long_words=False, break_on_hyphens=False) for line in lines)
    return "\n".join(
        [*shown, "", *terminal_lines(summary["overview"]), "", printable(f"Report: {folder / 'report.html'}")]
    )


def _input_paths(variables: Mapping[str, object]) -> list[Path]:
    given = variables.get("report_inputs")
    # A path with a comma in it is no list. Unlike pathlib, os.path does not raise on a name that is too long.
    if given and isinstance(given, str) and os.path.exists(_absolute(given)):  # noqa: PTH110
        return [_absolute(given)]
    return [_absolute(name) for name in read_variable(variables, "report_inputs") or ()]


def _absolute(name: str | Path) -> Path:
    return Path(name).expanduser().absolute()
