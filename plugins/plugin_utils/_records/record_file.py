"""Reads records.jsonl."""

from __future__ import annotations

import itertools
import json
import marshal
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any, cast

from .._text import listed
from .evidence import Evidence, open_text, refuse
from .kinds import Record
from .records import SCHEMA, grouped
from .shape import Shape, rules_of

#: Fields that seldom repeat, so that remembering their values would only cost time and memory.
_OWN_TO_EACH = ("id", "time", "logs", "steps", "value", "samples")
#: How many values of one field are remembered.
_MOST_KNOWN = 20_000
#: No value of one of these types equals a value of another, so each can be its own key.
_OWN_KEYS = frozenset({str, int, type(None)})
#: Stands for an optional field that says nothing.
_ABSENT = object()
#: What stands in where another program has written null.
_BLANKS: dict[str, Any] = {
    "trial": 0,
    "cut": dict.fromkeys(("planned", "actual", "phase", "package")),
    "boot": {"attempts": 0, "seconds": None},
    "services": "unknown",
    **{name: [] for name in ("findings", "repairs", "samples")},
}


def parse(line: str | bytes) -> object:
    """Parses a line, or returns None for a torn one."""
    try:
        return json.loads(line)
    except (ValueError, RecursionError):
        return None


def read(path: Path, evidence: Evidence) -> None:
    """Adds a file's records to the evidence. Of two records with one id, the first holds."""
    numbered = _checked_lines(path, evidence)
    _tell_runs_apart(path, list(numbered.values()), evidence)
    clashes = []
    for number, record in numbered.items():
        first = evidence.by_id.setdefault(record["id"], record)
        if first is not record and first != record:
            clashes.append(str(number))
        evidence.folders.setdefault((record["run"], record["site"], record["host"]), path.parent)
    if clashes:
        evidence.warnings.append(f"{path}, line {listed(clashes)}: left out, as another record has the same id.")


def _checked_lines(path: Path, evidence: Evidence) -> dict[int, Record]:
    records, torn, unknown, known = {}, [], [], _Known()
    with open_text(path, "replace") as file:
        for number, line in enumerate(file, 1):
            parsed: Any = parse(line.lstrip("\0\ufeff"))
            if parsed is None:
                # A run that goes on after a crash leaves the torn line in the middle.
                if line.strip():
                    torn.append(str(number))
                continue
            try:
                record = known.checked(parsed)
            except ValueError as error:
                refuse(path, number, str(error))
            if record:
                records[number] = record
            else:
                unknown.append(parsed)
    if len(torn) > 1 and not records and not unknown:
        refuse(path, int(torn[0]), "it is not a record. A record file has one whole JSON object on each line.")
    if torn:
        evidence.warnings.append(f"{path}, line {listed(torn)}: torn, as by a crash, and left out.")
    if kinds := sorted({record["kind"] for record in unknown}):
        evidence.unknown += unknown
        evidence.warnings.append(
            f"{path}: records of a kind that this release does not know are left out: {listed(kinds)}."
        )
    return records


def _tell_runs_apart(path: Path, records: list[Record], evidence: Evidence) -> None:
    """Renames a run whose name and site are those of a run in another folder, unless it is a copy of that."""
    for (name, site), own in grouped(records, lambda record: (record["run"], record["site"])).items():
        taken = {run: folder for (run, at, _), folder in evidence.folders.items() if at == site}
        if twin := next((evidence.by_id[record["id"]] for record in own if record["id"] in evidence.by_id), None):
            new_name = twin["run"]
        elif taken.get(name, path.parent) == path.parent:
            continue
        else:
            new_name = next(each for number in itertools.count(2) if (each := f"{name} ({number})") not in taken)
            evidence.warnings.append(f"Two runs are named {name}. The one in {path.parent} is shown as {new_name}.")
        for record in own:
            record["run"] = new_name


class _Known:
    """Most of a record repeats the others. Each value is checked once and kept once, which saves time and memory."""

    def __init__(self) -> None:
        self._kinds: dict[str, dict[str, _Field]] = defaultdict(dict)

    def checked(self, parsed: object) -> Record | None:
        if not isinstance(parsed, dict) or not isinstance(parsed.get("kind"), str) or "schema" not in parsed:
            raise ValueError("it is not a record, which has a schema and a kind. Give records.jsonl, or its folder.")
        if parsed["schema"] != SCHEMA:
            raise ValueError(
                f"its schema is {parsed['schema']!r:.20}, and this release reads schema {SCHEMA}. "
                "If a newer release wrote it, upgrade edgelab.testbed."
            )
        if (rules := rules_of(parsed["kind"])) is None:
            return None
        if missing := rules["required"].difference(parsed):
            raise ValueError(f"the record lacks {', '.join(sorted(missing))}. Mend or remove the line.")
        record = self._checked_fields(parsed, rules)
        if record["kind"] == "measurement" and record["value"] is not None and record["value"] <= 0:
            record |= {
                "value": None,
                "samples": [],
                "reason": f"its value is {record['value']}, which cannot be scored",
            }
        # Its fields have passed the schema's rules for its kind, which a test holds against the types.
        return cast("Record", record)

    def _checked_fields(self, parsed: dict[str, Any], rules: dict[str, Any]) -> dict[str, Any]:
        fields, record = self._kinds[parsed["kind"]], {}
        for name, value in parsed.items():
            field = fields.get(name)
            if field is None:
                field = fields[name] = _Field(name, rules)
            if field.known is None:
                kept = field.checked(value)
            else:
                # Marshal tells true from 1 and 1.0. From its version 3, equal values can give different bytes.
                key = value if type(value) in _OWN_KEYS else marshal.dumps(value, 2)
                try:
                    kept = field.known[key]
                except KeyError:
                    kept = field.checked(value)
                    if len(field.known) < _MOST_KNOWN:
                        field.known[key] = kept
            if kept is not _ABSENT:
                record[field.name] = kept
        return record


class _Field:
    """One field of one kind of record."""

    def __init__(self, name: str, rules: dict[str, Any]) -> None:
        self.name = sys.intern(name)
        #: The values that have passed. None for a field whose values are not remembered.
        self.known: dict[object, Any] | None = None if name in _OWN_TO_EACH else {}
        self._shape = Shape(name, rules["properties"][name]) if name in rules["properties"] else None
        self._is_required = name in rules["required"]

    def checked(self, value: Any) -> Any:
        """Returns the value to keep, or _ABSENT. Raises ValueError."""
        if self._shape and (cause := self._shape.flaw(value)):
            if value is None and self.name in _BLANKS:
                return _BLANKS[self.name]
            if value is None and not self._is_required:
                return _ABSENT
            if isinstance(value, dict) and isinstance(_BLANKS.get(self.name), dict):
                value = _BLANKS[self.name] | {key: part for key, part in value.items() if part is not None}
                cause = self._shape.flaw(value)
            if cause:
                raise ValueError(f"{cause}. Mend or remove the line.")
        if isinstance(value, dict):
            # The parser makes new keys for each line, which outweigh the numbers under them.
            return {sys.intern(key): part for key, part in value.items()}
        return value
