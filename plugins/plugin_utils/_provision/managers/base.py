"""What provisioning asks of a package manager. No method upgrades the system."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence

from ..._device.shell import Result
from ..._updaters.lines import after
from .. import readiness
from ..device import ManagedDevice, require_success


class PackageManager(ABC):
    #: Whether new packages appear only after a reboot.
    needs_reboot = False

    def __init__(self, device: ManagedDevice, updater: str) -> None:
        self.device, self.updater = device, updater

    def await_idle(self) -> None:
        readiness.await_idle(self.device, self.updater)

    def list_installed(self) -> list[str]:
        """Each installed package as "NAME VERSION", without apt's architecture. A kernel may be there several times."""
        lines = require_success(self._run_verb("packages"), "list the installed packages")
        packages = map(str.split, after("package", lines))
        return sorted({f"{name.partition(':')[0]} {version}" for name, version in packages})

    def fetch_lists(self) -> None:
        advice = "Check the device's network and its clock, or disable that source, and run this again."
        result = self._retry_if_locked(lambda: self._run_verb("fetch_lists"))
        require_success(result, "fetch the package lists", advice)

    def run_when_idle(self, script: str, purpose: str, advice: str = "") -> None:
        """Runs a command that takes the package manager's locks."""

        def attempt() -> Result:
            self.await_idle()
            return self.device.attempt(script)

        require_success(self._retry_if_locked(attempt), purpose, advice)

    @abstractmethod
    def find_missing(self, names: Sequence[str]) -> list[str]:
        """Those of the names that are not installed."""

    @abstractmethod
    def offered_versions(self, name: str) -> list[str]:
        """The versions that the sources offer, even of a held package. A kernel's name may be a pattern."""

    @abstractmethod
    def offers(self, name: str) -> bool:
        """Whether a package in the sources has this name, or provides it."""

    @abstractmethod
    def with_version(self, name: str, version: str) -> str:
        """The argument that asks the package manager for this one version."""

    @abstractmethod
    def install_command(self, packages: Sequence[str], dependencies: Sequence[str]) -> str:
        """The shell command that installs the packages without Python. `dependencies` is as in InstallPlan."""

    def versions_avoiding_upgrades(self, packages: Sequence[str]) -> dict[str, str]:
        """The versions to ask for, of these packages and their dependencies, so that installed ones need no upgrade."""
        return {}

    def check_install(self, packages: Sequence[str]) -> None:
        """Refuses an installation that would fail or do harm. Only the package manager's cache may change."""
        if self.needs_reboot:
            self.device.require_reboot("to use new packages")

    def _run_verb(self, verb: str) -> Result:
        return readiness.run_when_idle(self.device, self.updater, f"{verb} {self.updater}")

    def _retry_if_locked(self, attempt: Callable[[], Result]) -> Result:
        """A timer can take the locks between the wait and the command, so such a failure gets a second attempt."""
        result = attempt()
        return attempt() if result.status and readiness.is_locked(self.device, self.updater) else result
