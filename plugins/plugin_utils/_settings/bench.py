"""What the inventory says of one device: the variables that start with testbed_."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from ...module_utils._errors import InputError
from ...module_utils._power.options import PowerOptions, parse_switch
from .. import _distros
from .._lab.options import parse_lab
from .._paths import EXAMPLES
from .._updaters import script
from .._updaters.checks import Check, read_checks
from .._values import one_of, refuse, text
from .._variables import read_variable
from .._workloads.options import Workload, read_workload


@dataclass(frozen=True)
class Bench:
    """A device with its plug, its console and its restore. None means that the device itself is asked."""

    host: str
    site: str
    label: str | None
    distro: str | None
    updater: str | None
    services: tuple[str, ...] | None
    checks: tuple[Check, ...]
    console: str | None
    prepare: tuple[str, ...]
    #: rewind, prompt or command.
    restore: str
    restore_command: str | None
    power: PowerOptions | None
    is_lab: bool
    #: A built-in lab guest, which can install nothing but its update.
    is_sealed: bool
    allows_power_cut: bool
    workload: Workload | None = None
    #: Whether a cut never garbles a file that is not being written.
    has_honest_disk: bool = False
    #: The earlier runs that a lab device starts from, and whose update it is to test again.
    starts_from: Path | None = None
    repeats: Path | None = None

    @property
    def is_reimaged(self) -> bool:
        """Whether a restore replaces the whole system."""
        return self.restore != "rewind"

    def require_plug(self) -> PowerOptions:
        if self.power is None:
            raise InputError(
                "The device has no plug. Name the one that feeds it, as in testbed_power: {host: plug-01.site.example}."
            )
        return self.power


def read_bench(host: str, variables: Mapping[str, object]) -> Bench:
    lab = parse_lab(variables["testbed_lab"]) if "testbed_lab" in variables else None
    lab_updater = lab.known_updater if lab else None
    restore, restore_command = read_variable(variables, "testbed_restore", _restore)
    if lab and lab.copies not in (None, 1) and variables.get("testbed_restore") in ("rewind", "prompt"):
        raise InputError("The copies in testbed_lab start each trial from a snapshot. Remove testbed_restore, or them.")
    if lab and lab.repeated_run and variables.get("testbed_restore") == "rewind":
        raise InputError("An earlier run's update is repeated only from a snapshot. Remove testbed_restore.")
    is_honest = read_variable(variables, "testbed_honest_disk")
    return Bench(
        host=host,
        site=read_variable(variables, "testbed_site") or ("lab" if lab else "default"),
        # A stand-in must not pass for the distro whose tools it runs.
        label=read_variable(variables, "testbed_label") or (f"lab-{lab.updater}" if lab and lab_updater else None),
        distro=read_variable(variables, "testbed_distro", one_of(_distros.names())),
        updater=read_variable(variables, "testbed_updater", script.read_updater) or _lab_script(lab_updater),
        services=read_variable(variables, "testbed_services", _units),
        checks=read_variable(variables, "testbed_checks", read_checks),
        console=read_variable(variables, "testbed_console", _console),
        prepare=read_variable(variables, "testbed_prepare"),
        restore=restore,
        restore_command=restore_command,
        power=read_variable(variables, "testbed_power", _power),
        is_lab=lab is not None,
        is_sealed=lab_updater is not None,
        allows_power_cut=read_variable(variables, "testbed_allow_power_cut"),
        workload=read_variable(variables, "testbed_workload", read_workload),
        has_honest_disk=lab is not None if is_honest is None else is_honest,
        starts_from=Path(lab.start_from) if lab and lab.start_from else None,
        repeats=lab.repeated_run if lab else None,
    )


def _units(name: str, listed: Sequence[str]) -> tuple[str, ...]:
    units = tuple(" ".join(listed).split())
    for unit in units:
        if not re.fullmatch(r"[\w:.@\\-]+", unit, re.ASCII):
            refuse(f"An item of {name}", unit, "the name of a systemd unit, such as docker.service")
    return units


def _console(name: str, value: str) -> str:
    if not re.fullmatch(r"/.+|[^\s/]+:\d+", value):
        refuse(name, value, "a serial device such as /dev/ttyUSB0, or host:port")
    return value


def _lab_script(guest: str | None) -> str | None:
    """The updater of a lab guest. A guest with no built-in updater runs the example of a user's own."""
    return guest if guest in (None, *script.names()) else str(EXAMPLES / f"{guest}.sh")


def _restore(name: str, value: object) -> tuple[str, str | None]:
    if value in ("rewind", "prompt"):
        return str(value), None
    if not isinstance(value, Mapping) or set(value) != {"command"} or not isinstance(value["command"], str):
        # A command may hold a password, so the value is left out.
        raise InputError(
            f"{name} must be rewind, prompt, or {{command: ...}} with a command that puts the device back."
        )
    return "command", text(f"{name}.command", value["command"])


def _power(name: str, value: Mapping[str, object]) -> PowerOptions:
    try:
        return parse_switch(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
