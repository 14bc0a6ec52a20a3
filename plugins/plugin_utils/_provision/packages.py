"""Plans an installation that leaves a pending update pending, on any distro but NixOS."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence
from typing import TypedDict

from ...module_utils._errors import InputError
from .device import ManagedDevice
from .managers.apt import Apt
from .managers.base import PackageManager
from .managers.pacman import Pacman
from .managers.rpm import Dnf, Transactional

MANAGERS: dict[str, type[PackageManager]] = {"apt": Apt, "pacman": Pacman, "dnf": Dnf, "transactional": Transactional}


class InstallPlan(TypedDict):
    #: What the device lacks, by the names that were asked for.
    missing: list[str]
    #: What to ask the package manager for. Check mode leaves out those that the device's old lists lack.
    packages: list[str]
    #: Those of `packages` that are named only to fix their version. They are marked as automatically installed.
    dependencies: list[str]
    #: Installs `packages` without Python.
    command: str
    #: Whether something is missing, and check mode will leave it so.
    deferred: bool


def manager_of(device: ManagedDevice, updater: str) -> PackageManager:
    return MANAGERS[updater](device, updater)


def plan_missing(
    manager: PackageManager, names: Sequence[str], if_offered: Sequence[str], commands: Mapping[str, str]
) -> InstallPlan:
    """Plans to install the missing packages. A package is not missing if the device has its program in `commands`."""
    device = manager.device
    if names or if_offered:
        manager.await_idle()
    missing = _missing_packages(manager, names, commands)
    if missing and not device.check_mode:
        manager.fetch_lists()
    unknown = [name for name in missing if not manager.offers(name)]
    if unknown and not device.check_mode:
        raise InputError(
            f"The device's package sources do not offer {', '.join(unknown)}, so nothing was installed. "
            "Check the spelling, or add a source that has the package."
        )
    if unknown:
        device.tell(f"would fetch the package lists, and stop unless they then offer {', '.join(unknown)}")
    missing += filter(manager.offers, _missing_packages(manager, if_offered, commands))
    plan = plan_install(manager, [name for name in missing if name not in unknown])
    return {**plan, "missing": missing, "deferred": device.check_mode and bool(missing)}


def plan_install(manager: PackageManager, names: list[str]) -> InstallPlan:
    """Makes every check that can refuse an installation. Only the package manager's cache changes."""
    versions = {}
    if names:
        manager.check_install(names)
        versions = manager.versions_avoiding_upgrades(names)
    packages = [name for name in names if name not in versions]
    packages += [manager.with_version(name, version) for name, version in versions.items()]
    asked = {name.partition("=")[0] for name in names}
    dependencies = [name for name in versions if name not in asked]
    return {
        "missing": names,
        "packages": packages,
        "dependencies": dependencies,
        "command": manager.install_command(packages, dependencies),
        "deferred": manager.device.check_mode and bool(names),
    }


def install_offered(manager: PackageManager, names: Sequence[str]) -> None:
    """Installs those of the packages that the distro offers. The device needs no Python."""
    missing = manager.find_missing(names)
    if not missing:
        return
    manager.fetch_lists()
    plan = plan_install(manager, list(filter(manager.offers, missing)))
    if plan["missing"] and manager.device.announce_change(f"install {', '.join(plan['missing'])}"):
        manager.run_when_idle(plan["command"], "install the packages")
        if manager.needs_reboot:
            manager.device.reboot()


def _missing_packages(manager: PackageManager, names: Sequence[str], commands: Mapping[str, str]) -> list[str]:
    absent = manager.find_missing(list(dict.fromkeys(names))) if names else []
    return [
        name
        for name in absent
        if name not in commands or not manager.device.succeeds(f"command -v {shlex.quote(commands[name])}")
    ]
