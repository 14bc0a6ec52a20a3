"""Ends a run: its facts, its report, and the text that the user sees last."""

from __future__ import annotations

from typing import Any

from .readers import record_file
from .readers.evidence import Evidence
from .records import grouped
from .report import write_report
from .store import RunFolder
from .table import closing_table


def close_run(folder: RunFolder) -> tuple[dict[str, Any], str]:
    """Returns the summary and the text."""
    evidence = Evidence()
    record_file.read(folder.records_file, evidence)
    for host, own in grouped(folder.records(), lambda record: record["host"]).items():
        folder.write_facts(host, own)
    summary = write_report(evidence, folder.path)
    return summary, f"{closing_table(evidence.records, summary)}\n\nReport: {folder.path / 'report.html'}"
