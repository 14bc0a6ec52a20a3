"""An update as a set of changes to packages, and how a device stands to one."""

from __future__ import annotations

from collections.abc import Collection, Iterable
from typing import NamedTuple

from .._records.records import grouped
from .._text import listed
from .._updaters.lines import after

NONE = "-"


class Change(NamedTuple):
    name: str
    old: str
    new: str

    def __str__(self) -> str:
        if self.old == NONE:
            return f"add {self.name} {self.new}"
        if self.new == NONE:
            return f"remove {self.name} {self.old}"
        return f"take {self.name} from {self.old} to {self.new}"

    @property
    def package(self) -> str:
        """The name and the new version."""
        return f"{self.name} {self.new}"

    def is_done(self, installed: Collection[str]) -> bool:
        """`installed` holds "NAME VERSION"."""
        if self.new == NONE:
            return f"{self.name} {self.old}" not in installed
        return self.package in installed


def changes_in(lines: Iterable[str], updater: str) -> list[Change]:
    """Reads the `pending` lines. Of Nix's, those that are made from a device's own settings are left out."""
    changes = sorted({Change(*fields) for line in after("pending", lines) if len(fields := line.split()) == 3})
    if updater != "nix":
        return changes
    shared = [it for it in changes if "+" in it.old + it.new and not it.name.startswith("nixos-system-")]
    return shared or changes


def remaining(tested: Iterable[Change], installed: Collection[str]) -> list[Change]:
    return [change for change in tested if not change.is_done(installed)]


def applicable(tested: Iterable[Change], installed: Collection[str]) -> list[Change]:
    """The remaining changes to the packages that a device has, each from the device's own version."""
    own = [package.partition(" ")[::2] for package in sorted(installed)]
    by_bare_name = grouped(own, lambda package: package[0].partition(":")[0])
    found = []
    for change in remaining(tested, installed):
        alike = by_bare_name.get(change.name.partition(":")[0], [])
        # With apt, a package can change its architecture from "all", or to it. Its removal names one of the two.
        versions = [
            version
            for name, version in alike
            if name == change.name or (change.new != NONE and (name.endswith(":all") or change.name.endswith(":all")))
        ]
        if versions:
            found.append(change if change.old in versions else change._replace(old=versions[-1]))
    return found


def in_words(changes: Iterable[Change]) -> str:
    return listed([str(change) for change in changes], ", ", 5)


def differences(tested: Collection[Change], pending: Collection[Change], installed: Collection[str]) -> list[str]:
    """How a pending update differs from the tested one. A change that the device has had already is no difference."""
    lacking = [change for change in remaining(tested, installed) if change not in pending]
    found = []
    for change in pending:
        if change in tested:
            continue
        same_package = next((other for other in lacking if other.name == change.name), None)
        if same_package:
            lacking.remove(same_package)
            found.append(f"it would {change}, and the test was to {same_package}")
        else:
            found.append(f"it would {change}, which was not tested")
    return found + [f"it would not {change}: {_why_not(change, installed)}" for change in lacking]


def _why_not(change: Change, installed: Collection[str]) -> str:
    versions = sorted(after(change.name, installed))
    if change.old == NONE or change.old in versions:
        return "that is held back, or not on offer"
    return f"it has {', '.join(versions)}" if versions else "it has no such package"
