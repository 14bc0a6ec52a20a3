"""Checks that a record has the fields and types of the JSON Schema, which is all that a reader relies on.

A library would refuse over details that harm no report, and pass numbers that overflow in one. jsonschema also takes
over twenty times as long.
"""

from __future__ import annotations

import functools
import json
from collections.abc import Mapping
from typing import Any

from .._paths import FILES

_TYPES: dict[str, tuple[type, ...]] = {
    "string": (str,),
    "integer": (int,),
    "number": (int, float),
    "boolean": (bool,),
    "array": (list,),
    "object": (dict,),
    "null": (type(None),),
}
# No measurement comes near it, and sums and squares of such numbers stay finite.
LARGEST = 1e100


@functools.cache
def _schema() -> dict[str, Any]:
    return dict(json.loads((FILES / "records.schema.json").read_text(encoding="utf-8")))


@functools.cache
def rules_of(kind: str) -> dict[str, Any] | None:
    """The schema's rules for a kind of record. None for a kind that this release does not know."""
    schema = _schema()
    for case in schema["allOf"]:
        if kind in case["if"]["properties"]["kind"]["enum"]:
            own = _resolved(case["then"])
            return {
                "required": frozenset(schema["required"] + own["required"]),
                "properties": schema["properties"] | own["properties"],
            }
    return None


class Shape:
    """The schema's rules for one value, looked up once for all the records. `name` is what a message calls it."""

    def __init__(self, name: str, rules: Mapping[str, Any]) -> None:
        rules = _resolved(rules)
        self._name = name
        self._stated = rules.get("type", list(_TYPES))
        names = [self._stated] if isinstance(self._stated, str) else self._stated
        self._types = {each for name in names for each in _TYPES[name]}
        self._choices = rules.get("enum")
        self._least, self._most = rules.get("minimum", -LARGEST), rules.get("maximum", LARGEST)
        self._items = Shape(f"an item of {name}", rules["items"]) if "items" in rules else None
        self._required = rules.get("required", ())
        self._parts = {key: Shape(f"{name}.{key}", own) for key, own in rules.get("properties", {}).items()}

    def flaw(self, value: Any) -> str | None:
        """The first thing that is wrong with a value, if any."""
        found = type(value)
        # To JSON Schema, 3.0 is an integer.
        if found not in self._types and not (found is float and int in self._types and value.is_integer()):
            return f"{self._name} is {value!r:.60}, and should be of the type {self._stated}"
        if self._choices is not None and value not in self._choices:
            return f"{self._name} is {value!r:.60}, and should be one of: {', '.join(map(str, self._choices))}"
        if found is float or found is int:
            if not self._least <= value <= self._most:
                return f"{self._name} is {value!r:.60}, which is out of range"
        elif found is dict:
            return self._flaw_in_parts(value)
        elif found is list and self._items:
            return next(filter(None, map(self._items.flaw, value)), None)
        return None

    def _flaw_in_parts(self, value: dict[str, Any]) -> str | None:
        if missing := [key for key in self._required if key not in value]:
            return f"{self._name} lacks {', '.join(missing)}"
        for key, part in value.items():
            if key in self._parts and (cause := self._parts[key].flaw(part)):
                return cause
        return None


def _resolved(rules: Mapping[str, Any]) -> Mapping[str, Any]:
    return dict(_schema()["$defs"][rules["$ref"].rpartition("/")[2]]) if "$ref" in rules else rules
