"""Validates and defaults the variables that describe the bench and the experiment."""

from __future__ import annotations

import difflib
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from ..module_utils._errors import InputError
from ..module_utils._power.options import PowerOptions, parse_switch
from . import _distros
from ._lab.options import parse_lab
from ._paths import EXAMPLES
from ._updaters import script
from ._updaters.checks import Check, read_checks
from ._updaters.progress import PHASES
from ._values import flag, fraction, items, one_of, optional, refuse, seconds, text, title, whole, words
from ._workloads.options import Workload, read_workload

#: Typos in these prefixes are ours to catch. The others are words that anybody's variables may resemble.
_OWN_PREFIXES = ("testbed", "resilience")
_POWER_FAULTS = ("power", "power_twice")
_FAULTS = (*_POWER_FAULTS, "kill", "disk_full")
NAMES = (
    *("testbed_allow_power_cut", "testbed_checks", "testbed_console", "testbed_distro", "testbed_hosts"),
    *("testbed_lab", "testbed_label", "testbed_power", "testbed_prepare", "testbed_restore"),
    *("testbed_results_dir", "testbed_run", "testbed_services", "testbed_site", "testbed_updater", "testbed_workload"),
    *("stack_authorized_keys", "stack_extra_packages", "stack_packages", "stack_pause_updates"),
    *("kernel_hold", "kernel_series", "harden_boot", "harden_notify", "harden_state"),
    *("suit_device_class", "suit_public_key", "suit_sequence_number", "suit_vendor"),
    *("sweep_boot", "sweep_minutes", "sweep_seed", "sweep_states", "sweep_validate"),
    *("recover_reboot", "recover_restore", "recover_upgrade", "report_dir", "report_inputs"),
    *("update_from", "update_reboot", "update_rollback", "update_soak", "update_waves"),
    *("benchmark_dir", "benchmark_engine", "benchmark_profile", "benchmark_select", "pqc_profile", "pqc_select"),
    *("runtimes_echo_endpoints", "runtimes_images", "runtimes_profile", "runtimes_select"),
    *("resilience_boot_attempts", "resilience_boot_timeout", "resilience_min_clean_rate"),
    *("resilience_during", "resilience_fault"),
    *("resilience_phase", "resilience_resume", "resilience_seed", "resilience_trials", "resilience_window"),
)


@dataclass(frozen=True)
class Bench:
    """What the inventory says of one device. None means that the device itself is asked."""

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

    @property
    def is_reimaged(self) -> bool:
        """Whether a restore replaces the whole system."""
        return self.restore != "rewind"


@dataclass(frozen=True)
class Design:
    """The experiment. It has a window or phases, never both."""

    trials: int
    window: tuple[float, float] | None
    phases: tuple[str, ...]
    seed: int
    boot_attempts: int
    boot_timeout: float | None
    min_clean_rate: float | None
    resumes: bool = False
    fault: str = "power"
    #: update or workload.
    during: str = "update"

    @property
    def needs_plug(self) -> bool:
        return self.fault in _POWER_FAULTS

    @property
    def replacements(self) -> int:
        """How many trials may be run again after a missed cut or a fault of the rig."""
        return max(2, self.trials // 4)


def read_bench(host: str, variables: Mapping[str, object]) -> Bench:
    is_lab = "testbed_lab" in variables
    lab = parse_lab(variables["testbed_lab"]) if is_lab else None
    lab_updater = lab.known_updater if lab else None
    restore, restore_command = optional(variables, "testbed_restore", _restore, None) or ("rewind", None)
    if lab and lab.copies not in (None, 1) and variables.get("testbed_restore") in ("rewind", "prompt"):
        raise InputError("The copies in testbed_lab start each trial from a snapshot. Remove testbed_restore, or them.")
    return Bench(
        host=host,
        site=optional(variables, "testbed_site", title, "lab" if is_lab else "default"),
        # A stand-in must not pass for the distro whose tools it runs.
        label=optional(variables, "testbed_label", title, f"lab-{lab.updater}" if lab and lab_updater else None),
        distro=optional(variables, "testbed_distro", one_of(_distros.names()), None),
        updater=optional(variables, "testbed_updater", script.read_updater, _lab_script(lab_updater)),
        services=optional(variables, "testbed_services", _units, None),
        checks=optional(variables, "testbed_checks", read_checks, ()),
        console=optional(variables, "testbed_console", _console, None),
        prepare=optional(variables, "testbed_prepare", _roles, ()),
        restore=restore,
        restore_command=restore_command,
        power=optional(variables, "testbed_power", _power, None),
        is_lab=is_lab,
        is_sealed=lab_updater is not None,
        allows_power_cut=optional(variables, "testbed_allow_power_cut", flag, False),
        workload=optional(variables, "testbed_workload", read_workload, None),
    )


def read_design(variables: Mapping[str, object], random_seed: int) -> Design:
    phases: tuple[str, ...] = optional(variables, "resilience_phase", _phases, ())
    window = optional(variables, "resilience_window", _window, None)
    if phases and window:
        raise InputError("resilience_window and resilience_phase both say where to cut. Set only one of them.")
    trials = optional(variables, "resilience_trials", whole(1), 10)
    if trials < len(phases):
        refuse("resilience_trials", trials, f"{len(phases)} or more, so that each phase in resilience_phase is cut")
    fault = optional(variables, "resilience_fault", one_of(_FAULTS), "power")
    during = optional(variables, "resilience_during", one_of(("update", "workload")), "update")
    is_after_end = "settle" in phases or bool(window and window[1] > 1)
    if fault not in _POWER_FAULTS and (during == "workload" or is_after_end):
        raise InputError(f"The fault {fault} interrupts a running update. Choose a moment in one, or another fault.")
    if during == "workload" and not variables.get("testbed_workload"):
        raise InputError("resilience_during is workload, and there is none. Set testbed_workload, such as to card.")
    if during == "workload" and (phases or is_after_end):
        raise InputError("A workload has no phases, and no end. Set resilience_window within [0, 1], or leave it out.")
    return Design(
        fault=fault,
        during=during,
        trials=trials,
        window=None if phases else window or (0.3, 0.6),
        phases=phases,
        seed=optional(variables, "resilience_seed", whole(0), random_seed),
        boot_attempts=optional(variables, "resilience_boot_attempts", whole(1), 2),
        boot_timeout=optional(variables, "resilience_boot_timeout", seconds, None),
        min_clean_rate=optional(variables, "resilience_min_clean_rate", fraction, None),
        resumes=optional(variables, "resilience_resume", flag, False),
    )


def require_power_cuts(bench: Bench, design: Design) -> None:
    if not bench.allows_power_cut and not design.needs_plug:
        raise InputError(
            f"The fault {design.fault} can destroy a device's system and data, and this host has not consented. "
            "If you can flash it again, set testbed_allow_power_cut: true for it."
        )
    if not bench.allows_power_cut:
        raise InputError(
            "Cutting power in mid-update can destroy a device's system and data, and this host has not consented. "
            "If you can flash it again, set testbed_allow_power_cut: true for it."
        )
    if design.needs_plug and not bench.is_lab:
        require_plug(bench)


def require_plug(bench: Bench) -> PowerOptions:
    if bench.power is None:
        raise InputError(
            "It has no plug. Name the one that feeds it, as in testbed_power: {host: plug-01.site.example}."
        )
    return bench.power


def names_of(*jobs: str) -> list[str]:
    """The variables of the bench, and those with the jobs' prefixes."""
    return [name for name in NAMES if name.partition("_")[0] in ("testbed", *jobs)]


def misspellings(names: Iterable[str]) -> dict[str, str]:
    """Maps each near miss to the name that was meant. Other variables may share our prefixes."""
    prefixes = {name.partition("_")[0] for name in NAMES}
    found = {}
    for name in names:
        prefix = name.lower().partition("_")[0]
        if name in NAMES or not (prefix in prefixes or difflib.get_close_matches(prefix, _OWN_PREFIXES, 1, 0.8)):
            continue
        if near := difflib.get_close_matches(name.lower(), NAMES, 1, 0.88):
            found[name] = near[0]
    return found


def _window(name: str, value: object) -> tuple[float, float]:
    ends = words(name, value)
    if len(ends) != 2:
        refuse(name, value, "two fractions of the update's duration, such as [0.3, 0.6]")
    # One point may lie after the update's end, so that a cut in the phase settle can be repeated.
    # From 10 on, it is a percentage.
    if ends[0] == ends[1] and re.fullmatch(r"\d\.\d+", ends[0]):
        return float(ends[0]), float(ends[0])
    start, end = (fraction(f"An end of {name}", item) for item in ends)
    if start > end:
        refuse(name, value, f"[{end}, {start}]: the start comes first")
    return start, end


def _phases(name: str, value: object) -> tuple[str, ...]:
    chosen = {one_of(PHASES)(name, word) for word in words(name, value)}
    return tuple(phase for phase in PHASES if phase in chosen)


def _units(name: str, value: object) -> tuple[str, ...]:
    units = words(name, value)
    for unit in units:
        if not re.fullmatch(r"[\w:.@\\-]+", unit, re.ASCII):
            refuse(f"An item of {name}", unit, "the name of a systemd unit, such as docker.service")
    return units


def _roles(name: str, value: object) -> tuple[str, ...]:
    if not isinstance(value, list):
        refuse(name, value, "a list of roles, such as [edgelab.testbed.stack]")
    return items(name, value)


def _console(name: str, value: object) -> str:
    if not re.fullmatch(r"/.+|[^\s/]+:\d+", str(value)):
        refuse(name, value, "a serial device such as /dev/ttyUSB0, or host:port")
    return str(value)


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


def _power(name: str, value: object) -> PowerOptions:
    if not isinstance(value, Mapping):
        raise InputError(f"{name} must be a mapping, as in {name}: {{host: plug-01.site.example}}.")
    try:
        return parse_switch(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
