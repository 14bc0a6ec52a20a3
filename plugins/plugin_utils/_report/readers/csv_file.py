"""Reads measurements from CSV, as spreadsheets save it."""

from __future__ import annotations

import csv
import hashlib
import itertools
import re
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Final

from ..._records.loaded import ImportedFigure, Importer, LoadedResults, open_text, refuse
from .numbers import read_numbers

_COLUMNS = ("label", "category", "metric", "unit", "better", "value")
#: Columns of our own measurements.csv that must not be lost on the way back in.
_KEPT: Final = ("engine", "profile", "site", "host", "run", "reason")
_WANTED = "os (or label), category, metric, unit, better and value"
_BETTER = {"higher": "higher", "hib": "higher", "lower": "lower", "lib": "lower"}
_TITLE_ROWS = 50
#: A row takes about 1 kB of memory, however short it is.
MOST_ROWS = 200_000
_LONGEST_LINE = 100_000
#: A file that repeats so many figures of another, and has no more, is a copy of it.
_BEYOND_CHANCE = 10
_AFTER_QUOTE = re.compile(r'" +(?=[,;|\t]|$)')
_GUARD = re.compile(r"^'(?=\s*[=+@-])")


def read(path: Path, loaded: LoadedResults) -> None:
    delimiter, start, header = _header(path)
    records: dict[int, ImportedFigure] = {}
    values, room = {}, MOST_ROWS - loaded.tabulated.total()
    for line, cells in _rows(path, delimiter, strict_from=start):
        if line <= start or _names(cells) == header:
            continue
        if any(cells[len(header) :]):
            refuse(path, line, f"it has more cells than the header. Put quotes round a cell that holds {delimiter!r}.")
        if len(records) >= room:
            refuse(path, line, f"a report reads at most {MOST_ROWS:,} rows of CSV. Make several reports of fewer.")
        row = dict(zip(header, cells, strict=False))
        records[line] = _fields(path, line, row)
        if row.get("value"):
            values[line] = row["value"]
    if not records:
        refuse(path, start, "the header has no rows below it.")
    numbers = read_numbers(path, values, delimiter)
    digest = hashlib.sha256(ascii([*records.values(), *numbers.values()]).encode()).digest()
    if len(numbers) >= _BEYOND_CHANCE and digest in loaded.tables:
        return
    loaded.tables.add(digest)
    importer = Importer(path, loaded, loaded.tabulated)
    for line, fields in records.items():
        if line in numbers:
            fields["value"], fields["samples"] = numbers[line], [numbers[line]]
        importer.add(fields)


def _fields(path: Path, line: int, row: dict[str, str]) -> ImportedFigure:
    if empty := [name for name in ("label", "category", "metric", "better") if not row.get(name)]:
        refuse(path, line, f"it has no {', '.join(empty).replace('label', 'os')}. Fill the row in, or remove it.")
    if (better := _BETTER.get(row["better"].lower())) is None:
        refuse(path, line, f"better is {row['better']!r:.40}. Write higher or lower.")
    fields: ImportedFigure = {
        "label": sys.intern(row["label"]),
        "category": sys.intern(row["category"].lower()),
        "metric": sys.intern(row["metric"]),
        "unit": row.get("unit", ""),
        "better": better,
        # A number can be read only once the whole column shows how the file writes them.
        "value": None,
        "samples": [],
    }
    for name in _KEPT:
        if row.get(name):
            fields[name] = sys.intern(row[name])
    if not row.get("value"):
        fields.setdefault("reason", f"line {line} of {path.name} has no value")
    if row.get("record_id"):
        fields["id"] = row["record_id"]
    if row.get("noisy", "").lower() == "true":
        fields["noisy"] = True
    for flag in ("emulated", "throttled", "under_voltage"):
        if row.get(flag, "").lower() == "true":
            fields.setdefault("conditions", {})[flag] = True
    return fields


def _header(path: Path) -> tuple[str, int, list[str]]:
    """The delimiter, line and names of the row that has the most of our columns."""
    candidates = [
        (delimiter, line, _names(cells))
        for delimiter in ",;\t|"
        for line, cells in itertools.islice(_rows(path, delimiter), _TITLE_ROWS)
    ]
    delimiter, line, names = max(candidates, key=lambda it: len(set(it[2]) & set(_COLUMNS)), default=(",", 0, []))
    missing = [name for name in _COLUMNS if name not in names]
    if len(missing) > 3:
        refuse(path, None, f"it is not a record file, composite.xml, or CSV with the columns {_WANTED}.")
    if missing:
        refuse(path, line, f"the header lacks {', '.join(missing).replace('label', 'os')}. It needs {_WANTED}.")
    if twice := [name for name in _COLUMNS if names.count(name) > 1]:
        refuse(path, line, f"the header has {twice[0]} twice. Rename one.")
    return delimiter, line, names


def _names(cells: list[str]) -> list[str]:
    names = [cell.lower() for cell in cells]
    return names if "label" in names else ["label" if name == "os" else name for name in names]


def _rows(path: Path, delimiter: str, strict_from: int | None = None) -> Iterator[tuple[int, list[str]]]:
    """Each row that is not empty, with the line on which it starts."""
    with open_text(path, "replace") as file:
        # Left to itself, a quote that is never closed swallows the rest of the file.
        lines = (_AFTER_QUOTE.sub('"', text) for text in _bounded_lines(path, file))
        reader, line = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=bool(strict_from)), 1
        try:
            for cells in reader:
                if strict_from and line > strict_from and "\ufffd" in "".join(cells):
                    refuse(path, line, 'it is not in UTF-8 or UTF-16. Save it as "CSV UTF-8".')
                cleaned = [_GUARD.sub("", " ".join(cell.strip("\ufeff\x1a").split())) for cell in cells]
                if any(cleaned):
                    yield line, cleaned
                line = reader.line_num + 1
        except csv.Error as error:
            if strict_from:
                refuse(path, line, f"{error}. Look for a quote that is not closed.")


def _bounded_lines(path: Path, file: IO[str]) -> Iterator[str]:
    for line, text in enumerate(iter(lambda: file.readline(_LONGEST_LINE), ""), 1):
        if len(text) == _LONGEST_LINE:
            refuse(path, line, f"it has {_LONGEST_LINE:,} characters or more. CSV has one row on each line.")
        yield text
