"""Validates the inventory variable testbed_lab."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from ...module_utils._errors import InputError
from .._paths import FILES

CHOICES = {
    "updater": tuple(sorted(path.name for path in (FILES / "lab" / "guests").iterdir())),
    "update": ("quick", "full"),
}


@dataclass(frozen=True)
class LabOptions:
    updater: str = "apt"
    update: str = "quick"


def parse_lab(raw: object) -> LabOptions:
    """An empty value asks for the default guest."""
    if raw is None:
        return LabOptions()
    if not isinstance(raw, Mapping):
        raise InputError(f"testbed_lab is {raw!r}. Make it a mapping, such as {{updater: apt, update: quick}}.")
    for key, value in raw.items():
        if key not in CHOICES:
            raise InputError(f"testbed_lab has the unknown key {key!r}. Use only: {', '.join(CHOICES)}.")
        if value not in CHOICES[key]:
            raise InputError(f"testbed_lab.{key} is {value!r}. Use one of: {', '.join(CHOICES[key])}.")
    return LabOptions(**{str(key): str(value) for key, value in raw.items()})
