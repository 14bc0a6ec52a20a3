"""Validates and defaults the variables of `update`."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from .._values import refuse
from .._variables import read_variable

_LONGEST_SOAK = 7 * 24 * 3600
#: With less, a slow login would roll a good update back.
_SHORTEST_CONFIRM = 20


class UpdateOptions(NamedTuple):
    source: Path
    accept: tuple[str, ...]
    waves: tuple[int, ...]
    soak: int
    reboot: bool
    rollback: bool
    confirm: int
    no_restart: tuple[str, ...]


def read_options(variables: Mapping[str, object], is_controller: bool = False) -> UpdateOptions:
    source, soak = read_variable(variables, "update_from"), read_variable(variables, "update_soak")
    if source is None:
        raise InputError("Name the run that tested the update, as in -e update_from=results/tested.")
    if soak > _LONGEST_SOAK:
        refuse("update_soak", soak, f"a number of seconds up to {_LONGEST_SOAK}, which is a week")
    if not _SHORTEST_CONFIRM <= (confirm := read_variable(variables, "update_confirm")) <= _LONGEST_SOAK:
        refuse("update_confirm", confirm, f"a number of seconds from {_SHORTEST_CONFIRM} to {_LONGEST_SOAK}")
    if (reboot := read_variable(variables, "update_reboot")) and is_controller:
        raise InputError("update_reboot would reboot the controller. Leave it unset for this host.")
    path = Path(source).expanduser().absolute()
    return UpdateOptions(
        source=path.parent if path.is_file() else path,
        accept=read_variable(variables, "update_accept"),
        waves=read_variable(variables, "update_waves", _waves),
        soak=soak,
        reboot=reboot,
        rollback=read_variable(variables, "update_rollback"),
        confirm=confirm,
        no_restart=read_variable(variables, "update_no_restart", _unit_patterns),
    )


def wave_of(position: int, waves: Sequence[int]) -> int:
    """The wave, counted from 1, of the device at this position, counted from 0. The last size repeats."""
    for number, size in enumerate(waves[:-1], 1):
        if position < size:
            return number
        position -= size
    return len(waves) + position // waves[-1]


def _waves(name: str, sizes: tuple[int, ...]) -> tuple[int, ...]:
    if not sizes or 0 in sizes:
        refuse(name, list(sizes), "how many devices each wave has, each 1 or more, such as [1, 4, 20]")
    return sizes


def _unit_patterns(name: str, patterns: tuple[str, ...]) -> tuple[str, ...]:
    for pattern in patterns:
        if not re.fullmatch(r"[\w*][\w:.@*\\-]*", pattern, re.ASCII):
            refuse(name, pattern, "a list of units, such as [postgresql@*, plc.service]")
    return patterns
