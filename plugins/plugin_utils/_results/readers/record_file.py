"""Reads records.jsonl."""

from __future__ import annotations

import json
import marshal
import sys
from pathlib import Path
from typing import Any

from ..._text import listed
from ..records import SCHEMA, Record
from .evidence import Evidence, open_text, refuse
from .shape import flaw, rules_of

_OWN_TO_EACH = ("id", "time")


def read(path: Path, evidence: Evidence) -> None:
    torn, clashes, count, known = [], [], 0, _Known()
    with open_text(path, "replace") as file:
        for number, line in enumerate(file, 1):
            try:
                parsed = json.loads(line.lstrip("\0\ufeff"))
            except (ValueError, RecursionError):
                # A run that goes on after a crash leaves the torn line in the middle.
                torn += [str(number)] * bool(line.strip())
                continue
            count += 1
            try:
                record = known.checked(parsed)
            except ValueError as error:
                refuse(path, number, str(error))
            if record:
                first = evidence.by_id.setdefault(record["id"], record)
                if first is not record and first != record:
                    clashes.append(str(number))
                evidence.folders.setdefault((record["run"], record["site"], record["host"]), path.parent)
    if len(torn) > 1 and not count:
        refuse(path, int(torn[0]), "it is not a record. A record file has one whole JSON object on each line.")
    if torn:
        evidence.warnings.append(f"{path}, line {listed(torn)}: torn, as by a crash, and left out.")
    if clashes:
        evidence.warnings.append(f"{path}, line {listed(clashes)}: left out, as another record has the same id.")


class _Known:
    """Most of a record repeats the others. Each value is checked once and kept once, which saves time and memory."""

    def __init__(self) -> None:
        self._fields: dict[str, dict[bytes, tuple[str, Any]]] = {}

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
        fields, record = self._fields.setdefault(parsed["kind"], {}), {}
        for item in parsed.items():
            # From version 3, equal values can give different bytes.
            if (field := fields.get(key := marshal.dumps(item, 2))) is None:
                name, value = field = sys.intern(item[0]), item[1]
                if name in rules["properties"] and (cause := flaw(name, value, rules["properties"][name])):
                    raise ValueError(f"{cause}. Mend or remove the line.")
                if name not in _OWN_TO_EACH and len(fields) < 100_000:
                    fields[key] = field
            record[field[0]] = field[1]
        return record
