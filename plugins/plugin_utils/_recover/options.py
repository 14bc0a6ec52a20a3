"""Reads the variables of the playbook recover."""

from __future__ import annotations

import posixpath
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from ...module_utils._errors import InputError
from .._values import refuse
from .._variables import read_variable


class RecoverOptions(NamedTuple):
    upgrade: bool
    reboot: bool
    restore: tuple[str, ...]


def read_options(variables: Mapping[str, object], is_controller: bool = False) -> RecoverOptions:
    options = RecoverOptions(
        upgrade=read_variable(variables, "recover_upgrade"),
        reboot=read_variable(variables, "recover_reboot"),
        restore=read_variable(variables, "recover_restore", _absolute_paths),
    )
    if options.reboot and is_controller:
        raise InputError("recover_reboot would reboot the controller. Leave it unset for this host.")
    return options


def _absolute_paths(name: str, paths: Sequence[str]) -> tuple[str, ...]:
    for path in paths:
        if not path.startswith("/") or not path.isprintable():
            refuse(f"An item of {name}", path, "the absolute path of a file, as recover lists it")
    return tuple(posixpath.normpath(path) for path in paths)
