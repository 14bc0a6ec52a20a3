"""Reads one variable's value as people write it: in YAML, or as the text of `-e name=value`."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from ..module_utils._errors import InputError


def refuse(name: str, value: object, wanted: str) -> NoReturn:
    raise InputError(f"{name} is {value!r}. Set it to {wanted}.")


def flag(name: str, value: object) -> bool:
    word = str(value).lower()
    if word not in ("true", "yes", "on", "1", "false", "no", "off", "0"):
        refuse(name, value, "true or false")
    return word in ("true", "yes", "on", "1")


def text(name: str, value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float) or not str(value).strip():
        refuse(name, value, "a piece of text, in quotes")
    return str(value)


def quoted_text(name: str, value: object) -> str:
    """Refuses a number from which YAML may have dropped a last zero."""
    if isinstance(value, float) and value == round(value, 1):
        raise InputError(f"{name} is the number {value}, which is how YAML reads {value}0 too. Put it in quotes.")
    return text(name, value)


def whole(least: int) -> Callable[[str, object], int]:
    def read(name: str, value: object) -> int:
        if not str(value).strip().isdecimal() or int(str(value)) < least:
            refuse(name, value, f"a whole number, {least} or more")
        return int(str(value))

    return read


def _number(value: object) -> float:
    try:
        return float(str(value))
    except ValueError:
        return math.nan


def number(name: str, value: object) -> float:
    if not math.isfinite(_number(value)):
        refuse(name, value, "a number")
    return _number(value)


def mapping(name: str, value: object) -> Mapping[str, object]:
    if not isinstance(value, Mapping):
        # It may hold a password, so the value is left out.
        raise InputError(f"{name} must be a mapping.")
    return value


def fraction(name: str, value: object) -> float:
    if not 0 <= _number(value) <= 1:
        refuse(name, value, "a fraction from 0 to 1, such as 0.9 for 90%")
    return _number(value)


def seconds(name: str, value: object) -> float:
    if not 0 < _number(value) < math.inf:
        refuse(name, value, "a number of seconds above 0")
    return _number(value)


def items(name: str, value: object) -> tuple[str, ...]:
    """A list, or one item alone."""
    return tuple(text(f"An item of {name}", item) for item in (value if isinstance(value, list | tuple) else [value]))


def words(name: str, value: object) -> tuple[str, ...]:
    """A list of words, which may also be written as `a,b` or `[a, b]`."""
    if isinstance(value, str):
        return tuple(word.strip("'\"") for word in value.strip("[] ").replace(",", " ").split())
    return items(name, value)


def phrases(name: str, value: object) -> list[str]:
    """A list of texts that may hold spaces, which may also be written as `a,b` or `[a, b]`."""
    parts = value.strip("[] ").split(",") if isinstance(value, str) else items(name, value)
    return [phrase for part in parts if (phrase := part.strip("'\" "))]


def one_of(choices: Sequence[str]) -> Callable[[str, object], str]:
    def read(name: str, value: object) -> str:
        if value not in choices:
            refuse(name, value, f"one of: {', '.join(choices)}")
        return str(value)

    return read
