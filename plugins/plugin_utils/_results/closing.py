"""Everything that a run's folder derives from its records."""

from __future__ import annotations

from typing import Any

from . import health, measurements
from .records import grouped
from .spreadsheet import to_csv
from .store import RunFolder, write_json, write_text
from .summary import summarise
from .table import closing_table


def close_run(folder: RunFolder) -> tuple[dict[str, Any], str]:
    """Writes the facts and the summary. Returns the summary, and the text that ends the run."""
    records = folder.records()
    for host, own in grouped(records, lambda record: record["host"]).items():
        folder.write_facts(host, own)
    summary = summarise(records)
    write_json(folder.path / "summary.json", summary)
    if summary["health"]:
        write_text(folder.path / "health.csv", to_csv(health.csv_rows(records)))
    if summary["measurements"]:
        write_text(folder.path / "measurements.csv", to_csv(measurements.csv_rows(records)))
    return summary, f"{closing_table(records, summary)}\n\nResults: {folder.path}"
