"""The steps of the roles stack, kernel and suit that no module can do, or that must work without Python."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

from ..plugin_utils import _distros
from ..plugin_utils._ansible.action import TaskResult
from ..plugin_utils._ansible.provision_action import ProvisionAction
from ..plugin_utils._provision import kernels, options, packages, readiness, suit
from ..plugin_utils._provision.nixos import NixosSystem
from ..plugin_utils._variables import names_of

_CAPABILITY_TESTS = {
    "has_systemd": "command -v systemctl",
    "has_apparmor": "grep -qs Y /sys/module/apparmor/parameters/enabled",
    "runs_systemd": "test -e /run/systemd/system",
    "has_python": "python3 -c ''",
    "has_dnf5": 'readlink -f "$(command -v dnf)" | grep -q dnf5',
}


def read_variables(action: ProvisionAction, role: str) -> TaskResult:
    return options.READERS[role](action.variables(*names_of(role)))


def survey(action: ProvisionAction) -> TaskResult:
    """Waits until the device may be changed, and returns its distro, login and capabilities."""
    readiness.require_no_obstacle(action.device)
    distro = _distros.detect(action.connection.identify(), action.provisioning_bench().distro)
    return {
        "distro": distro["name"],
        **{name: distro[name] for name in ("family", "title", "updater")},
        "login": action.connection.login_name(),
        **action.device.which_succeed(_CAPABILITY_TESTS),
    }


def run_script(
    action: ProvisionAction, script: str = "", files: Sequence[str] = (), touches: Sequence[str] = ()
) -> TaskResult:
    """Runs the role's files and then the script. Unlike ansible.builtin.raw, this reports a change in check mode."""
    parts = [(action.role_files / name).read_text(encoding="utf-8") for name in files]
    lines = [] if action.check_mode else action.device.run("\n".join([*parts, script]), "finish")
    return {"changed": True, "diff": [{"prepared": f"changes {path}"} for path in touches], "lines": lines}


def reboot(action: ProvisionAction, reason: str) -> None:
    action.device.require_reboot(reason)
    action.device.reboot()


def await_package_manager(action: ProvisionAction, updater: str) -> None:
    readiness.await_idle(action.device, updater)


def list_packages(action: ProvisionAction, updater: str) -> TaskResult:
    return {"installed": packages.manager_of(action.device, updater).list_installed()}


def plan_packages(
    action: ProvisionAction,
    updater: str,
    names: Sequence[str],
    if_offered: Sequence[str],
    commands: Mapping[str, str] | None = None,
) -> TaskResult:
    return {**packages.plan_missing(packages.manager_of(action.device, updater), names, if_offered, commands or {})}


def plan_kernel(
    action: ProvisionAction, updater: str, series: str | None, names: Sequence[str], advice: str
) -> TaskResult:
    return {**kernels.plan_kernel(packages.manager_of(action.device, updater), series, names, advice)}


def plan_nixos_kernel(action: ProvisionAction, series: str | None) -> TaskResult:
    system = NixosSystem(action.device)
    is_new = bool(series and not kernels.in_series(kernels.running_release(action.device), series))
    if is_new:
        action.device.require_reboot(f"to start kernel {series}")
    is_forced = bool(series and system.must_force_kernel(series))
    return {"is_new": is_new, "is_forced": is_forced, "is_held": system.has_module("kernel.nix")}


def try_nixos_build(action: ProvisionAction, modules: Mapping[str, str | None]) -> None:
    NixosSystem(action.device).try_build(modules)


def switch_nixos(action: ProvisionAction, modules: Mapping[str, str | None], needs_cache: bool = False) -> TaskResult:
    system = NixosSystem(action.device)
    system.apply(modules, needs_cache)
    return {
        "deferred": action.check_mode and bool(action.device.changes),
        "runs_configured_kernel": system.runs_configured_kernel(),
    }


def install_suit_verifier(action: ProvisionAction) -> TaskResult:
    settings = suit.read_settings(action.variables(*names_of("suit")))
    readiness.require_no_obstacle(action.device)
    return {"summary": suit.install(action.device, settings)}


class ActionModule(ProvisionAction):
    STEPS = (
        *(read_variables, survey, run_script, reboot, await_package_manager, list_packages, plan_packages),
        *(plan_kernel, plan_nixos_kernel, try_nixos_build, switch_nixos, install_suit_verifier),
    )
