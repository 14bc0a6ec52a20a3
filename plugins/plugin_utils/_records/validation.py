"""Checks a record against its type in kinds.py, and words the error for a person."""

from __future__ import annotations

import re
from typing import Any, cast

import msgspec

from .kinds import RECORD_TYPES, SCHEMA, Record

#: The value that stands in where another program has written null, or has left out a part of `cut` or `boot`.
_DEFAULTS: dict[str, Any] = {
    "trial": 0,
    "cut": dict.fromkeys(("planned", "actual", "phase", "package")),
    "boot": {"attempts": 0, "seconds": None},
    "services": "unknown",
    "findings": [],
    "repairs": [],
    "samples": [],
}


def check_record(parsed: object) -> Record | None:
    """Returns the record with all its fields, or None for a kind that this release does not know.

    Raises ValueError.
    """
    if not isinstance(parsed, dict) or not isinstance(parsed.get("kind"), str) or "schema" not in parsed:
        raise ValueError("this is not a record, which has a schema and a kind. Give records.jsonl, or its folder.")
    if parsed["schema"] != SCHEMA:
        raise ValueError(
            f"the record's schema is {parsed['schema']!r:.20}, and this release reads schema {SCHEMA}. "
            "If a newer release wrote it, upgrade edgelab.testbed."
        )
    if (record_type := RECORD_TYPES.get(parsed["kind"])) is None:
        return None
    while True:
        try:
            # The converted copy is not kept, because it lacks the fields that this release does not know.
            msgspec.convert(parsed, record_type)
            break
        except msgspec.ValidationError as error:
            if missing := record_type.__required_keys__.difference(parsed):
                problem = f"the record lacks {', '.join(sorted(missing))}"
                raise ValueError(f"{problem}. Correct or remove the line.") from None
            _tolerate_or_raise(parsed, str(error))
    if parsed["kind"] == "measurement" and parsed["value"] is not None and parsed["value"] <= 0:
        parsed |= {"value": None, "samples": [], "reason": f"its value is {parsed['value']}, which cannot be scored"}
    return cast("Record", parsed)


def _tolerate_or_raise(record: dict[str, Any], error: str) -> None:
    """Corrects the field that msgspec's error names, if its meaning is clear. Raises ValueError otherwise."""
    problem, _, path = error.partition(" - at `$.")
    keys: list[Any] = [int(key) if key.isdigit() else key for key in re.findall(r"\w+", path)]
    parent: Any = record
    for key in keys[:-1]:
        parent = parent[key]
    name, key = path.rstrip("`"), keys[-1]
    value, default = parent[key], _DEFAULTS.get(name)
    if value is None and default is not None:
        parent[key] = default
    elif value is None and isinstance(parent, dict):
        # If the field is required, the next check reports that it is missing.
        del parent[key]
    elif isinstance(value, dict) and isinstance(default, dict) and default.keys() - value.keys():
        parent[key] = default | value
    elif isinstance(value, float) and value.is_integer() and problem.startswith("Expected `int"):
        # To JSON Schema, 3.0 is an integer.
        parent[key] = int(value)
    else:
        raise ValueError(f"{name} {_describe(value, problem)}. Correct or remove the line.")


def _describe(value: object, problem: str) -> str:
    if missing := re.search(r"missing required field `(\w+)`", problem):
        return f"lacks {missing[1]}"
    if choices := re.search(r"matching regex '\^\((.*)\)", problem):
        return f"is {value!r:.60}, and should be one of: {choices[1].replace('|', ', ')}"
    if expected := re.match(r"Expected `(.*)`, got", problem):
        return f"is {value!r:.60}, and should be of the type {expected[1]}"
    return f"is {value!r:.60}, which is out of range"
