"""CSV that a spreadsheet opens as text and numbers, never as formulas."""

from __future__ import annotations

import csv
import re
from collections.abc import Iterable, Iterator, Sequence

#: Matches a row of CSV that may have a cell which a spreadsheet would run as a formula.
_SUSPECT_ROW = re.compile(r',"?[\s=+@-]')


def csv_lines(rows: Iterable[Sequence[object]]) -> Iterator[str]:
    writer = csv.writer(_Echo())
    for row in rows:
        line = writer.writerow(row)
        # Few rows need a guard, and one search of the line is faster than a test of each cell.
        if _SUSPECT_ROW.search(f",{line[:-2]}"):
            line = writer.writerow([_guarded(cell) if isinstance(cell, str) else cell for cell in row])
        yield line


class _Echo:
    """A file for csv.writer that makes `writerow` return the line."""

    def write(self, line: str) -> str:
        return line


def _guarded(cell: str) -> str:
    is_formula = cell.lstrip()[:1] in ("=", "+", "-", "@") or cell[:1] in ("\t", "\r")
    return f"'{cell}" if is_formula else cell
