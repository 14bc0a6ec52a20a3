"""What provisioning asks of a package manager. None of it upgrades the system."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Sequence

from ..device import Device, writing
from ..edits import with_words


def in_series(version: str, series: str) -> bool:
    """For a package's version, which may have an epoch, and for `uname -r`."""
    return re.match(rf"(\d+:)?{re.escape(series)}(?!\d)", version) is not None


def newest(versions: Sequence[str]) -> str:
    return max(versions, key=lambda version: [int(number) for number in re.findall(r"\d+", version)])


def holding(is_wanted: bool) -> str:
    return "hold the kernel" if is_wanted else "release the kernel's hold"


class Manager(ABC):
    #: Whether what is installed appears only after a reboot.
    needs_reboot = False
    #: Prints a name and a version on each line.
    list_installed: str

    def __init__(self, device: Device) -> None:
        self.device = device

    def installed(self) -> dict[str, set[str]]:
        """A kernel can be there in several versions."""
        versions: dict[str, set[str]] = {}
        for name, version in map(str.split, self.device.run(self.list_installed)):
            versions.setdefault(name, set()).add(version)
        return versions

    def missing(self, names: Sequence[str]) -> list[str]:
        installed = self.installed()
        return [name for name in names if name not in installed]

    @abstractmethod
    def refresh(self) -> None:
        """Fetches the package lists."""

    @abstractmethod
    def versions(self, name: str) -> list[str]:
        """Those on offer, held or not."""

    @abstractmethod
    def exactly(self, name: str, version: str) -> str:
        """How `install` is asked for one version."""

    @abstractmethod
    def install(self, packages: Sequence[str]) -> None: ...

    @abstractmethod
    def hold(self, patterns: Sequence[str], is_wanted: bool) -> None: ...

    def vet(self, packages: Sequence[str]) -> None:  # noqa: B027
        """Refuses an installation that would do harm. It changes nothing."""

    def boot_by_default(self, series: str) -> None:  # noqa: B027
        """Most distros leave the choice to the kernel's package."""

    def _hold_in(self, path: str, section: str, key: str, patterns: Sequence[str], is_wanted: bool) -> None:
        text = self.device.read(path) or f"[{section}]\n"
        if (edited := with_words(text, section, key, patterns, is_wanted)) != text:
            self.device.change(holding(is_wanted), writing(path, edited))
