"""Provisions NixOS through generated modules, and switches only to a system that the user can still log in to."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from ...module_utils._errors import EdgelabError, InputError, RigError
from .._updaters.lines import after
from . import kernels, readiness
from .device import ManagedDevice, source, writing
from .managers.base import in_series

FOLDER = "/etc/nixos/edgelab-testbed"
_CONFIGURATION = "/etc/nixos/configuration.nix"
_USERS_OWN = "/etc/nixos/configuration.user.nix"
_CURRENT = "/run/current-system"
_HEADER = "# edgelab.testbed wrote this file, and will not write it again.\n"
_SWITCH_LOCK = "/run/nixos/switch-to-configuration.lock"


class NixosSystem:
    def __init__(self, device: ManagedDevice) -> None:
        self.device = device

    def must_force(self, series: str) -> bool:
        """Whether nixpkgs's kernel must replace the configuration's own, which it does only to change the series."""
        configured = self.device.run(f"ls {_CURRENT}/kernel-modules/lib/modules")[0]
        built_with = self.device.read(f"{_CURRENT}/etc/edgelab-testbed/kernel.nix") or ""
        is_forced = "lib.mkForce" in built_with or not in_series(configured, series)
        if is_forced and self.device.succeeds(f"readlink {_CURRENT}/kernel | grep -q -- '-linux[-_]rpi'"):
            raise InputError(
                f"Its configuration has Raspberry Pi's own kernel, {configured}. Nixpkgs's {series} is the mainline "
                "one, under which a Pi 5 can lose its network. Nothing was changed. Set boot.kernelPackages to a "
                f"{series} kernel that suits the board, and rebuild; or set "
                f'kernel_series: "{kernels.series_of(configured)}" or kernel_series: keep.'
            )
        return is_forced

    def has_module(self, name: str) -> bool:
        return self.device.exists(f"{FOLDER}/{name}")

    def runs_its_kernel(self) -> bool:
        return self.device.succeeds(f"[ /run/booted-system/kernel -ef {_CURRENT}/kernel ]")

    def apply(self, modules: Mapping[str, str | None], needs_cache: bool = False) -> None:
        """Writes the modules, and switches to the system that has them. None removes a module."""
        if not self._lacks(modules):
            return
        self._get_ready(needs_cache)
        self.device.note_diffs(_files(modules))
        if self.device.will(f"change {', '.join(modules)} in {FOLDER}, and rebuild the system"):
            self._build_with(modules)
            readiness.await_locks(self.device, [_SWITCH_LOCK])
            self.device.run("nixos-rebuild switch", "switch to the new system")

    def try_build(self, modules: Mapping[str, str | None]) -> None:
        """Refuses what `apply` would, and leaves the configuration as it was."""
        if self._lacks(modules) and not self.device.check_mode:
            self._get_ready(needs_cache=True)
            undo = self._build_with(modules)
            self.device.run(undo, "undo the module")

    def _lacks(self, modules: Mapping[str, str | None]) -> bool:
        if not any(text or self.has_module(name) for name, text in modules.items()):
            return False
        files = _files(modules)
        return self.device.read_all(files) != files or not self._holds(_CURRENT, modules)

    def _get_ready(self, needs_cache: bool) -> None:
        # For its refusals, which check mode is to show too.
        self._linking()
        readiness.await_locks(self.device, [_SWITCH_LOCK])
        if needs_cache and not self.device.check_mode:
            self._require_caches()

    def _build_with(self, modules: Mapping[str, str | None]) -> str:
        """Writes the modules and builds a safe system from them. Returns the script that takes them back."""
        files, (link, unlink) = _files(modules), self._linking()
        undo = unlink + "".join(writing(path, text) for path, text in self.device.read_all(files).items())
        self.device.run("".join(writing(path, text) for path, text in files.items()) + link, "write the module")
        try:
            built = self._build()
            if self._holds(built, modules):
                self._vet(built)
                return undo
        except EdgelabError:
            self.device.run(undo, "undo the module")
            raise
        # A flake sees only what git knows, so one `git add` is to cover the modules that are yet to come.
        absent = [name for name in ("stack.nix", "background.sh", "kernel.nix") if not self.has_module(name)]
        placeholders = "".join(writing(f"{FOLDER}/{name}", "{ }\n") for name in absent)
        self.device.run(f"{placeholders}{unlink}sync", "undo the import")
        raise InputError(
            f"The module is in {FOLDER}, but the system's configuration does not import it, so nothing was "
            "activated. Add ./edgelab-testbed to your flake's modules or to your imports, and git add it if the "
            "flake is in git. Then run this again."
        )

    def _require_caches(self) -> None:
        lines = self.device.updater_client("nix").run("caches").lines
        if errors := after("error", lines):
            raise RigError(f"Nothing was changed: {errors[0]}")

    def _holds(self, system: str, modules: Mapping[str, str | None]) -> bool:
        """Whether a system was built with these modules. Each copies itself into its system."""
        copies = {f"{system}/etc/edgelab-testbed/{name}": text for name, text in modules.items()}
        return self.device.read_all(copies) == copies

    def _linking(self) -> tuple[str, str]:
        """Scripts that make the configuration import our folder, and that undo it. No file of the user's is edited."""
        configuration = self.device.read(_CONFIGURATION)
        if self.device.exists("/etc/nixos/flake.nix") or "./edgelab-testbed" in (configuration or ""):
            return "", ""
        if configuration is None:
            if not self.device.succeeds('[ -e /dev/disk/by-label/NIXOS_SD ] && [ "$(uname -m)" = aarch64 ]'):
                raise InputError(
                    f"It has no {_CONFIGURATION} or flake.nix and is not the aarch64 SD image, so a rebuild would "
                    "lose its settings. Put the configuration that it was built from in /etc/nixos."
                )
            image = '(modulesPath + "/installer/sd-card/sd-image-aarch64-installer.nix")'
            text = f"{_HEADER}{{ modulesPath, ... }}:\n{{\n  imports = [ {image} ./edgelab-testbed ];\n}}\n"
            return writing(_CONFIGURATION, text), writing(_CONFIGURATION, None)
        if self.device.exists(_USERS_OWN):
            raise InputError(f"{_USERS_OWN} is in the way. Add ./edgelab-testbed to the imports in {_CONFIGURATION}.")
        text = f"{_HEADER}{{\n  imports = [ ./configuration.user.nix ./edgelab-testbed ];\n}}\n"
        return (
            f"mv {_CONFIGURATION} {_USERS_OWN}\n{writing(_CONFIGURATION, text)}",
            f"mv {_USERS_OWN} {_CONFIGURATION}\n",
        )

    def _build(self) -> str:
        build = 'cd "$(mktemp -d)"; trap \'rm -r "$PWD"\' EXIT; nixos-rebuild build >&2; readlink -f result'
        status, lines, stderr = self.device.attempt(build)
        if status:
            # A trace comes before the cause.
            cause = " ".join(stderr.rpartition("  error: ")[2].split())[-1500:]
            raise RigError(f"The system could not be built, so its configuration was put back: {cause}")
        return lines[-1]

    def _version(self, system: str) -> str:
        """A system's NixOS version.

        The file nixos-version will not do: it holds a label, with tags such as sd-card or the kernel's version.
        """
        return self.device.run(f'. {shlex.quote(system)}/etc/os-release; echo "$BUILD_ID"')[0]

    def _vet(self, built: str) -> None:
        old, new = self._version(_CURRENT), self._version(built)
        if old != new:
            raise InputError(
                f"It runs NixOS {old}, but a rebuild gives {new} and so would use up the update that a trial needs. "
                "Nothing was changed. Go back with nix-channel --rollback or the earlier flake.lock, or take that "
                "update with nixos-rebuild switch. Then run this again."
            )
        comparison = f"old={_CURRENT} new={shlex.quote(built)}\n{source('lost-logins.sh')}"
        if lost := self.device.run(comparison):
            raise InputError(
                f"A rebuild would drop {', '.join(lost)}, which could lock you out. Nothing was changed. "
                f"Declare the same in {_CONFIGURATION}, and run this again."
            )


def _files(modules: Mapping[str, str | None]) -> dict[str, str | None]:
    return {f"{FOLDER}/{name}": text for name, text in {**modules, "default.nix": source("default.nix")}.items()}
