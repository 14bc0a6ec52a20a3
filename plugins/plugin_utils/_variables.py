"""Reads a variable by its declaration. Each is declared once, in the meta/argument_specs.yml of its role."""

from __future__ import annotations

import difflib
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import yaml

from ..module_utils._errors import InputError
from . import _values
from ._paths import ROLES

DECLARATIONS: dict[str, dict[str, Any]] = {
    name: declaration
    for file in sorted(ROLES.glob("*/meta/argument_specs.yml"))
    for entry_point in yaml.safe_load(file.read_bytes())["argument_specs"].values()
    for name, declaration in entry_point["options"].items()
}
#: Typos in these prefixes are ours to catch. The others are words that anybody's variables may resemble.
_OWN_PREFIXES = ("testbed", "resilience")
_CONVERTERS: dict[str, Callable[[str, Any], object]] = {
    "bool": _values.flag,
    "int": _values.whole(0),
    "float": _values.number,
    "str": _values.quoted_text,
    "path": _values.text,
    "dict": _values.mapping,
    "raw": lambda _, value: value,
}


def read_variable(variables: Mapping[str, object], name: str, check: Callable[[str, Any], Any] | None = None) -> Any:
    """The value in its declared type, or the declared default if the variable is unset or empty.

    `check` gets the name and that value. It refuses what a type cannot, such as a range, and returns the result.
    """
    declaration = DECLARATIONS[name]
    value = variables.get(name)
    if value is None or value == "":
        value = declaration.get("default")
    if value is None:
        return None
    try:
        value = _convert(name, value, declaration)
    except InputError as error:
        problem = f"{name} must be one piece of text, in quotes." if declaration.get("no_log") else error
        raise InputError(f"{problem} {declaration['description']}") from None
    return check(name, value) if check else value


def _convert(name: str, value: object, declaration: Mapping[str, Any]) -> object:
    if declaration["type"] != "list":
        converted = _CONVERTERS[declaration["type"]](name, value)
        return _values.one_of(declaration["choices"])(name, converted) if "choices" in declaration else converted
    element = {**declaration, "type": declaration["elements"]}
    if isinstance(value, str) and element["type"] != "raw":
        # Only free text can hold a space.
        is_free_text = element["type"] in ("str", "path") and "choices" not in element
        value = _values.phrases(name, value) if is_free_text else _values.words(name, value)
    listed = value if isinstance(value, list | tuple) else [value]
    return tuple(_convert(f"An item of {name}", item, element) for item in listed)


def names_of(*prefixes: str) -> list[str]:
    return [name for name in DECLARATIONS if name.partition("_")[0] in prefixes]


def misspellings(names: Iterable[str]) -> dict[str, str]:
    """Maps each near miss to the name that was meant. Other variables may share our prefixes."""
    prefixes = {name.partition("_")[0] for name in DECLARATIONS}
    found = {}
    for name in names:
        prefix = name.lower().partition("_")[0]
        if name in DECLARATIONS or not (prefix in prefixes or difflib.get_close_matches(prefix, _OWN_PREFIXES, 1, 0.8)):
            continue
        if near := difflib.get_close_matches(name.lower(), DECLARATIONS, 1, 0.88):
            found[name] = near[0]
    return found
