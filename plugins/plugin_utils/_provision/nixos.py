"""Provisions NixOS through generated modules, and switches only to a system that the user can still log in to."""

from __future__ import annotations

import json
import shlex
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import EdgelabError, InputError
from . import kernels, services
from .device import Device, writing
from .managers.base import in_series
from .options import KernelOptions

FOLDER = "/etc/nixos/edgelab-testbed"
_CONFIGURATION = "/etc/nixos/configuration.nix"
_USERS_OWN = "/etc/nixos/configuration.user.nix"
_CURRENT = "/run/current-system"
_HEADER = "# edgelab.testbed wrote this file, and will not write it again.\n"


def stack_module(distro: Mapping[str, Any], pause_updates: bool) -> str:
    packages = " ".join(name for names in distro["packages"].values() for name in names)
    paused = json.dumps(pause_updates)
    return services.source("stack.nix").replace("@packages@", packages).replace("@paused@", paused)


def kernel_module(attribute: str) -> str:
    return services.source("kernel.nix").replace("@attribute@", attribute)


class NixosSystem:
    def __init__(self, device: Device, distro: Mapping[str, Any]) -> None:
        self.device, self.distro = device, distro

    def stack(self, pause_updates: bool, next_kernel: KernelOptions | None = None) -> None:
        module = stack_module(self.distro, pause_updates)
        self.apply({"stack.nix": module, "background.sh": services.source("background.sh")})
        services.start_background_container(self.device)

    def kernel(self, options: KernelOptions) -> None:
        series = options.series
        is_running = not series or in_series(kernels.running(self.device), series)
        if series and (options.hold or not is_running):
            if not is_running:
                self.device.require_reboot(f"to start kernel {series}")
            self._apply_kernel(series)
            if not is_running or not self.device.succeeds(f"[ /run/booted-system/kernel -ef {_CURRENT}/kernel ]"):
                self.device.require_reboot(f"to start kernel {series}")
                self.device.reboot()
                kernels.confirm(self.device, series)
        # The module is the hold. Without it, the next rebuild takes the configuration's own kernel.
        if not options.hold and self.device.exists(f"{FOLDER}/kernel.nix"):
            self.device.change("release the kernel's hold", writing(f"{FOLDER}/kernel.nix", None))

    def _apply_kernel(self, series: str) -> None:
        (attribute,) = kernels.candidates(self.distro, series, "")
        try:
            self.apply({"kernel.nix": kernel_module(attribute)})
        except EdgelabError as error:
            if f"{attribute} is not offered" in str(error):
                raise kernels.not_offered(self.device, self.distro, series) from None
            raise

    def apply(self, modules: Mapping[str, str | None]) -> None:
        """None removes a module."""
        files = {f"{FOLDER}/{name}": text for name, text in modules.items()}
        files[f"{FOLDER}/default.nix"] = services.source("default.nix")
        before = self.device.read_all(files)
        if before == files and self._holds(_CURRENT, modules):
            return
        link, unlink = self._linking()
        if not self.device.will(f"change {', '.join(modules)} in {FOLDER}, and rebuild the system"):
            return
        self.device.run("".join(writing(path, text) for path, text in files.items()) + link, "write the module")
        try:
            built = self._build()
            if is_imported := self._holds(built, modules):
                self._vet(built)
        except EdgelabError:
            self.device.run(unlink + "".join(writing(path, text) for path, text in before.items()), "undo the module")
            raise
        if not is_imported:
            self.device.run(f"{unlink}sync", "undo the import")
            raise InputError(
                f"The module is in {FOLDER}, but the system's configuration does not import it, so nothing was "
                "activated. Add ./edgelab-testbed to your flake's modules or to your imports, and git add it if the "
                "flake is in git. Then run this again."
            )
        self.device.run("nixos-rebuild switch", "switch to the new system")

    def _holds(self, system: str, modules: Mapping[str, str | None]) -> bool:
        """Each module copies itself into the system that it is part of."""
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
        script = 'cd "$(mktemp -d)"; trap \'rm -r "$PWD"\' EXIT; nixos-rebuild build >&2; readlink -f result'
        return self.device.run(script, "build the system, so its configuration was put back")[-1]

    def _vet(self, built: str) -> None:
        old, new = ((self.device.read(f"{system}/nixos-version") or "").strip() for system in (_CURRENT, built))
        if old != new:
            raise InputError(
                f"It runs NixOS {old}, but a rebuild gives {new} and so would use up the update that a trial needs. "
                "Nothing was changed. Go back with nix-channel --rollback or the earlier flake.lock, or take that "
                "update with nixos-rebuild switch. Then run this again."
            )
        script = f"old={_CURRENT} new={shlex.quote(built)}\n{services.source('lost-logins.sh')}"
        if lost := self.device.run(script):
            raise InputError(
                f"A rebuild would drop {', '.join(lost)}, which could lock you out. Nothing was changed. "
                f"Declare the same in {_CONFIGURATION}, and run this again."
            )
