"""Provisions NixOS through generated modules, and switches only to a system that the user can still log in to."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from ...module_utils._errors import EdgelabError, InputError, RigError
from .._paths import FILES
from .._updaters.lines import after
from . import kernels, readiness
from .device import ManagedDevice, require_success, writing

FOLDER = "/etc/nixos/edgelab-testbed"
_CONFIGURATION = "/etc/nixos/configuration.nix"
_USER_CONFIGURATION = "/etc/nixos/configuration.user.nix"
_CURRENT = "/run/current-system"
_HEADER = "# edgelab.testbed wrote this file, and will not write it again.\n"
_SHARED_FILES = FILES / "provision"


class NixosSystem:
    def __init__(self, device: ManagedDevice) -> None:
        self.device = device

    def must_force_kernel(self, series: str) -> bool:
        """Whether nixpkgs's kernel must replace the configuration's own. Only a change of series needs that."""
        configured = self.device.run(f"ls {_CURRENT}/kernel-modules/lib/modules")[0]
        built_with = self.device.read(f"{_CURRENT}/etc/edgelab-testbed/kernel.nix") or ""
        is_forced = "lib.mkForce" in built_with or not kernels.in_series(configured, series)
        if is_forced and self.device.succeeds(f"readlink {_CURRENT}/kernel | grep -q -- '-linux[-_]rpi'"):
            raise InputError(
                f"The device's configuration has Raspberry Pi's own kernel, {configured}. Nixpkgs's {series} is the "
                "mainline one, under which a Pi 5 can lose its network. Nothing was changed. "
                f"Set boot.kernelPackages to a {series} kernel that suits the board, and rebuild; or set "
                f'kernel_series: "{kernels.series_of(configured)}" or kernel_series: keep.'
            )
        return is_forced

    def has_module(self, name: str) -> bool:
        return self.device.exists(f"{FOLDER}/{name}")

    def runs_configured_kernel(self) -> bool:
        return self.device.succeeds(f"[ /run/booted-system/kernel -ef {_CURRENT}/kernel ]")

    def apply(self, modules: Mapping[str, str | None], needs_cache: bool = False) -> None:
        """Writes the modules, and switches to the system that has them. None removes a module."""
        if not self._needs_rebuild(modules):
            return
        self._check_before_rebuild(needs_cache)
        self.device.note_diffs(_module_files(modules))
        if self.device.announce_change(f"change {', '.join(modules)} in {FOLDER}, and rebuild the system"):
            self._build_with(modules)
            readiness.await_idle(self.device, "nix")
            self.device.run("nixos-rebuild switch", "switch to the new system")

    def try_build(self, modules: Mapping[str, str | None]) -> None:
        """Refuses what `apply` would, and leaves the configuration as it was."""
        if self._needs_rebuild(modules) and not self.device.check_mode:
            self._check_before_rebuild(needs_cache=True)
            undo = self._build_with(modules)
            self.device.run(undo, "undo the module")

    def _needs_rebuild(self, modules: Mapping[str, str | None]) -> bool:
        if not any(text or self.has_module(name) for name, text in modules.items()):
            return False
        files = _module_files(modules)
        return self.device.read_all(files) != files or not self._was_built_with(_CURRENT, modules)

    def _check_before_rebuild(self, needs_cache: bool) -> None:
        # Called only for its refusals, which check mode must show too.
        self._import_scripts()
        verbs = ["caches"] if needs_cache and not self.device.check_mode else []
        result = readiness.run_when_idle(self.device, "nix", *verbs)
        if errors := after("error", result.lines):
            raise RigError(f"Nothing was changed: {errors[0]}")
        require_success(result, "check Nix's locks and caches")

    def _build_with(self, modules: Mapping[str, str | None]) -> str:
        """Writes the modules and builds a safe system from them. Returns the script that undoes the writing."""
        files, (add_import, remove_import) = _module_files(modules), self._import_scripts()
        undo = remove_import + "".join(writing(path, text) for path, text in self.device.read_all(files).items())
        self.device.run("".join(writing(path, text) for path, text in files.items()) + add_import, "write the module")
        try:
            built = self._build()
            if self._was_built_with(built, modules):
                self._refuse_harmful_switch(built)
                return undo
        except EdgelabError:
            self.device.run(undo, "undo the module")
            raise
        # A flake sees only what git knows, so one `git add` is to cover the modules that are yet to come.
        absent = [name for name in ("stack.nix", "background.sh", "kernel.nix") if not self.has_module(name)]
        placeholders = "".join(writing(f"{FOLDER}/{name}", "{ }\n") for name in absent)
        self.device.run(f"{placeholders}{remove_import}sync", "undo the import")
        raise InputError(
            f"The module is in {FOLDER}, but the system's configuration does not import it, so nothing was "
            "activated. Add ./edgelab-testbed to your flake's modules or to your imports, and git add it if the "
            "flake is in git. Then run this again."
        )

    def _was_built_with(self, system: str, modules: Mapping[str, str | None]) -> bool:
        """Whether a system was built with these modules. Each module copies itself into the system's /etc."""
        copies = {f"{system}/etc/edgelab-testbed/{name}": text for name, text in modules.items()}
        return self.device.read_all(copies) == copies

    def _import_scripts(self) -> tuple[str, str]:
        """Scripts that make the configuration import our folder, and that undo the import. No user's file is edited."""
        configuration = self.device.read(_CONFIGURATION)
        if self.device.exists("/etc/nixos/flake.nix") or "./edgelab-testbed" in (configuration or ""):
            return "", ""
        if configuration is None:
            if not self.device.succeeds('[ -e /dev/disk/by-label/NIXOS_SD ] && [ "$(uname -m)" = aarch64 ]'):
                raise InputError(
                    f"The device has no {_CONFIGURATION} or flake.nix and is not the aarch64 SD image, so a rebuild "
                    "would lose its settings. Put the configuration that the system was built from in /etc/nixos."
                )
            image = '(modulesPath + "/installer/sd-card/sd-image-aarch64-installer.nix")'
            text = f"{_HEADER}{{ modulesPath, ... }}:\n{{\n  imports = [ {image} ./edgelab-testbed ];\n}}\n"
            return writing(_CONFIGURATION, text), writing(_CONFIGURATION, None)
        if self.device.exists(_USER_CONFIGURATION):
            raise InputError(
                f"{_USER_CONFIGURATION} is in the way. Add ./edgelab-testbed to the imports in {_CONFIGURATION}."
            )
        text = f"{_HEADER}{{\n  imports = [ ./configuration.user.nix ./edgelab-testbed ];\n}}\n"
        return (
            f"mv {_CONFIGURATION} {_USER_CONFIGURATION}\n{writing(_CONFIGURATION, text)}",
            f"mv {_USER_CONFIGURATION} {_CONFIGURATION}\n",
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

    def _refuse_harmful_switch(self, built: str) -> None:
        old, new = self._version(_CURRENT), self._version(built)
        if old != new:
            raise InputError(
                f"The device runs NixOS {old}, but a rebuild gives {new} and so would use up the update that a trial "
                "needs. Nothing was changed. Go back with nix-channel --rollback or the earlier flake.lock, or take "
                "that update with nixos-rebuild switch. Then run this again."
            )
        comparison = (_SHARED_FILES / "lost-logins.sh").read_text(encoding="utf-8")
        if lost := self.device.run(f"old={_CURRENT} new={shlex.quote(built)}\n{comparison}"):
            raise InputError(
                f"A rebuild would drop {', '.join(lost)}, which could lock you out. Nothing was changed. "
                f"Declare the same in {_CONFIGURATION}, and run this again."
            )


def _module_files(modules: Mapping[str, str | None]) -> dict[str, str | None]:
    default = (_SHARED_FILES / "default.nix").read_text(encoding="utf-8")
    return {f"{FOLDER}/{name}": text for name, text in {**modules, "default.nix": default}.items()}
