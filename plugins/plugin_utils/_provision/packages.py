"""Plans an installation that leaves a pending update pending, on any distro but NixOS."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._errors import InputError
from .device import ManagedDevice
from .managers.apt import Apt
from .managers.base import Manager
from .managers.pacman import Pacman
from .managers.rpm import Dnf, Transactional

MANAGERS: dict[str, type[Manager]] = {"apt": Apt, "pacman": Pacman, "dnf": Dnf, "transactional": Transactional}


class Plan(TypedDict):
    #: What the device lacks, by the names that were asked for.
    missing: list[str]
    #: What to ask the package manager for. In check mode, less those that the device's old lists lack.
    packages: list[str]
    #: Those of `packages` that are named only for their version.
    dependencies: list[str]
    #: Installs `packages` without Python.
    command: str
    #: Whether something is missing, and check mode will leave it so.
    deferred: bool


def manager_of(device: ManagedDevice, updater: str) -> Manager:
    return MANAGERS[updater](device)


def plan_missing(
    manager: Manager, names: Sequence[str], if_offered: Sequence[str], commands: Mapping[str, str]
) -> Plan:
    """Plans to install those packages that are missing, unless another has supplied their command."""
    device = manager.device
    if names or if_offered:
        manager.await_idle()
    missing = _missing(manager, names, commands)
    if missing and not device.check_mode:
        manager.refresh()
    unknown = [name for name in missing if not manager.offers(name)]
    if unknown and not device.check_mode:
        raise InputError(
            f"Its package sources do not offer {', '.join(unknown)}, so nothing was installed. "
            "Check the spelling, or add a source that has it."
        )
    if unknown:
        device.tell(f"would fetch the package lists, and stop unless they then offer {', '.join(unknown)}")
    missing += filter(manager.offers, _missing(manager, if_offered, commands))
    plan = plan_install(manager, [name for name in missing if name not in unknown])
    return {**plan, "missing": missing, "deferred": device.check_mode and bool(missing)}


def plan_install(manager: Manager, names: list[str]) -> Plan:
    """Makes every check that can refuse an installation. It changes only the package manager's cache."""
    device, versions = manager.device, {}
    if names:
        manager.vet(names)
        if manager.needs_reboot:
            device.require_reboot("to use new packages")
        if not device.check_mode:
            manager.download(names)
        versions = manager.sparing(names)
    packages = [name for name in names if name not in versions]
    packages += [manager.exactly(name, version) for name, version in versions.items()]
    asked = {name.partition("=")[0] for name in names}
    dependencies = [name for name in versions if name not in asked]
    return {
        "missing": names,
        "packages": packages,
        "dependencies": dependencies,
        "command": " && ".join([manager.command(packages), *manager.marking(dependencies)]),
        "deferred": device.check_mode and bool(names),
    }


def install_offered(manager: Manager, names: Sequence[str]) -> None:
    """Installs those that the distro offers, with no Python on the device."""
    missing = manager.missing(names)
    if not missing:
        return
    manager.refresh()
    plan = plan_install(manager, list(filter(manager.offers, missing)))
    if plan["missing"] and manager.device.will(f"install {', '.join(plan['missing'])}"):
        manager.run(plan["command"], "install the packages")
        if manager.needs_reboot:
            manager.device.reboot()


def _missing(manager: Manager, names: Sequence[str], commands: Mapping[str, str]) -> list[str]:
    absent = manager.missing(list(dict.fromkeys(names))) if names else []
    return [
        name
        for name in absent
        if name not in commands or not manager.device.succeeds(f"command -v {shlex.quote(commands[name])}")
    ]
