"""The user's health checks. A command may hold a secret, so only a check's name is ever shown or stored."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ...module_utils._errors import InputError


@dataclass(frozen=True)
class Check:
    name: str
    command: str = field(repr=False)


def read_checks(name: str, listed: Sequence[object]) -> tuple[Check, ...]:
    """A check with no name is called by its number."""
    return tuple(_read_check(name, number, item) for number, item in enumerate(listed, 1))


def _read_check(variable: str, number: int, item: object) -> Check:
    fields = dict(item) if isinstance(item, Mapping) else {"command": item}
    name, command = fields.pop("name", f"check {number}"), fields.pop("command", None)
    if fields or not _is_text(command) or not _is_text(name):
        raise InputError(
            f"Item {number} of {variable} must be a command in quotes, or {{name: ..., command: ...}}. "
            "YAML reads a command that has a colon and a space as a mapping, unless it is in quotes."
        )
    return Check(" ".join(str(name).split()), str(command))


def _is_text(value: object) -> bool:
    return isinstance(value, str | int | float) and not isinstance(value, bool) and bool(str(value).strip())


def check_settings(checks: Sequence[Check]) -> dict[str, str]:
    """The updater script's variables for these checks."""
    return {
        "CHECKS": shlex.join(check.command for check in checks),
        "CHECK_NAMES": "\n".join(check.name for check in checks),
    }
