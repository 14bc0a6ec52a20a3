"""Reads records.jsonl."""

from __future__ import annotations

import itertools
import json
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from .._text import listed
from .kinds import Record
from .loaded import LoadedResults, open_text, refuse
from .records import device_of, grouped
from .validation import check_record

#: Fields that most records repeat. Keeping one object for each distinct value halves a report's memory.
_REPEATED_OBJECTS = ("system", "plug", "conditions", "findings", "repairs", "tool")
_REPEATED_TEXTS = (
    *("kind", "run", "site", "host", "distro", "label", "updater", "outcome", "services"),
    *("category", "metric", "unit", "better", "suite", "engine", "profile"),
)


def parse_json(line: str | bytes) -> Any:
    """Returns None for a line that is not JSON, such as one that a crash has torn."""
    try:
        return msgspec.json.decode(line)
    except (ValueError, RecursionError):
        # Python's parser also reads NaN and lone surrogates, which Python's writer can produce.
        with suppress(ValueError, RecursionError):
            return json.loads(line)
        return None


def read(path: Path, results: LoadedResults) -> None:
    """Adds a file's records to the results. Of two records with the same id, the first is kept."""
    numbered = _read_lines(path, results)
    if replaced := _replaced_ids(numbered.values()):
        numbered = {number: record for number, record in numbered.items() if record["id"] not in replaced}
    if results.by_id:
        _rename_clashing_runs(path, list(numbered.values()), results)
    clashes = []
    for number, record in numbered.items():
        first = results.by_id.setdefault(record["id"], record)
        if first is not record and first != record:
            clashes.append(str(number))
    for device in set(map(device_of, numbered.values())):
        results.folders.setdefault(device, path.parent)
    if clashes:
        results.warnings.append(f"{path}, line {listed(clashes)}: left out, as another record has the same id.")


def read_host(path: Path, host: str) -> list[Record]:
    """One host's records. Only the lines that name the host are parsed, so a large fleet adds little time."""
    escaped, unescaped = json.dumps(host), json.dumps(host, ensure_ascii=False)
    records: dict[str, Record] = {}
    with open_text(path, "replace") as file:
        for number, line in enumerate(file, 1):
            if (escaped in line or unescaped in line) and (parsed := _parse_line(line)):
                record = _check_line(path, number, parsed)
                if record and record["host"] == host:
                    records.setdefault(record["id"], record)
    replaced = _replaced_ids(records.values())
    return [record for record in records.values() if record["id"] not in replaced]


def _replaced_ids(records: Iterable[Record]) -> set[str]:
    return {id_ for record in records for id_ in record.get("replaces", ())}


def _parse_line(line: str) -> Any:
    # A crash can leave zeros in a file, and joined files can have a byte-order mark on any line.
    return parse_json(line.lstrip("\0\ufeff"))


def _check_line(path: Path, number: int, parsed: object) -> Record | None:
    try:
        return check_record(parsed)
    except ValueError as error:
        refuse(path, number, str(error))


def _read_lines(path: Path, results: LoadedResults) -> dict[int, Record]:
    """The records of known kinds, by line number."""
    records, torn, unknown = {}, [], []
    distinct_values: dict[bytes, object] = {}
    with open_text(path, "replace") as file:
        for number, line in enumerate(file, 1):
            if (parsed := _parse_line(line)) is None:
                # A run that goes on after a crash leaves the torn line in the middle.
                if line.strip():
                    torn.append(str(number))
            elif record := _check_line(path, number, parsed):
                _share_repeated_values(parsed, distinct_values)
                records[number] = record
            else:
                unknown.append(parsed)
    if len(torn) > 1 and not records and not unknown:
        refuse(path, int(torn[0]), "this is not a record. A record file has one whole JSON object on each line.")
    if torn:
        results.warnings.append(f"{path}, line {listed(torn)}: torn, as by a crash, and left out.")
    if kinds := sorted({record["kind"] for record in unknown}):
        results.unknown += unknown
        results.warnings.append(
            f"{path}: records of a kind that this release does not know are left out: {listed(kinds)}."
        )
    return records


def _share_repeated_values(record: dict[str, Any], distinct_values: dict[bytes, object]) -> None:
    for name in _REPEATED_TEXTS:
        if type(text := record.get(name)) is str:
            record[name] = sys.intern(text)
    try:
        for name in _REPEATED_OBJECTS:
            if value := record.get(name):
                record[name] = distinct_values.setdefault(msgspec.json.encode(value), value)
    except (UnicodeEncodeError, RecursionError):
        # The record keeps its own copies.
        return


def _rename_clashing_runs(path: Path, records: list[Record], results: LoadedResults) -> None:
    """Renames a run that has the name and site of a run in another folder, unless it is a copy of that run."""
    for (name, site), run in grouped(records, lambda record: (record["run"], record["site"])).items():
        taken = {other: folder for (other, other_site, _), folder in results.folders.items() if other_site == site}
        if twin := next((results.by_id[record["id"]] for record in run if record["id"] in results.by_id), None):
            new_name = twin["run"]
        elif taken.get(name, path.parent) == path.parent:
            continue
        else:
            new_name = next(each for number in itertools.count(2) if (each := f"{name} ({number})") not in taken)
            results.warnings.append(f"Two runs are named {name}. The one in {path.parent} is shown as {new_name}.")
        for record in run:
            record["run"] = new_name
