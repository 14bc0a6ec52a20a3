"""A device's own way to the tested versions, and whether the device may take it."""

from __future__ import annotations

import hashlib
import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from .._records.kinds import RolloutPlanFields
from .._records.packages import KeptFile
from .._updaters.lines import after
from .changes import NONE, Change, applicable, changes_in, differences, remaining
from .tested import TestedUpdate

#: These cannot take part of an update.
_ALL_OR_NOTHING = ("pacman", "transactional", "nix")


@dataclass
class Plan:
    update: TestedUpdate
    #: "NAME VERSION" for each package of the device.
    installed: Collection[str]
    #: What the verb plan has printed. files/updaters/rollout/plan.sh describes the lines.
    lines: Sequence[str]
    #: What the staging has printed, once that has run. It has the last word on the changes.
    staged: Sequence[str] | None = None

    @property
    def is_certain(self) -> bool:
        """Nix and a user's updater learn their changes only by staging them."""
        return self.staged is not None or (self.update.has_planner and self.update.updater != "nix")

    @property
    def changes(self) -> list[Change]:
        if self.is_certain:
            return changes_in(self.lines if self.staged is None else self.staged, self.update.updater)
        if not self.update.needs_exact_match:
            return applicable(self.update.changes, self.installed)
        left = remaining(self.update.changes, self.installed)
        return [it for it in left if it.old == NONE or f"{it.name} {it.old}" in self.installed]

    @property
    def is_empty(self) -> bool:
        """Whether the device has nothing to take, as when its versions are newer than the tested ones."""
        is_all_ahead = self.update.updater in _ALL_OR_NOTHING and bool(self._ahead) and not self._due()
        return is_all_ahead or not (self.update.needs_exact_match or self.changes or self._due())

    @property
    def _ahead(self) -> list[str]:
        return after("ahead", self.lines)

    def _due(self) -> list[Change]:
        """The tested versions that the device must end with."""
        if self.update.updater == "nix":
            return []
        # Many a removal is due only beside another package, so one counts only if the package manager has tried it.
        has_tried_removals, ahead = bool(after("conflict", self.lines)), set(self._ahead)
        return [
            change
            for change in applicable(self.update.changes, self.installed)
            if change.name not in ahead and (change.new != NONE or has_tried_removals)
        ]

    def objections(self, kept: Sequence[KeptFile]) -> list[str]:
        """Why the device must not take this plan. `kept` has the run's files."""
        if self.update.needs_exact_match:
            return differences(self.update.changes, self.changes, self.installed)
        if self.update.updater == "nix":
            files = {file.package for file in kept}
            lacking = [need.split()[0] for need in after("need", self.lines) if need not in files]
            return [f"it is built from a {source}, and the tested device was not" for source in lacking]
        changes, due = self.changes, self._due()
        tested = {change.package for change in self.update.changes if change.name not in self._ahead}
        # With apt, a package that changes its architecture is removed under the old one.
        upgraded = {change.name.partition(":")[0] for change in changes if change.old == NONE}
        tested |= {it.package for it in changes if it.new == NONE and it.name.partition(":")[0] in upgraded}
        # pacman's keyring is installed ahead of the update, and is kept with it.
        tested |= {file.package for file in kept if file.package in after("need", self.lines)}
        held = set(after("held", self.lines)) & {change.name for change in (*changes, *due)}
        found = [f"it holds or pins {name}" for name in sorted(held)]
        untested = [change for change in changes if change.package not in tested or change.old == change.new]
        found += [f"it would {change}, which was not tested" for change in untested]
        planned = {change.package for change in changes}
        found += [
            f"it cannot {it}: {self._why_not()}" for it in due if it.package not in planned and it.name not in held
        ]
        if self.update.updater in _ALL_OR_NOTHING:
            found += [f"its {name} is newer than the tested one, and it cannot take a part" for name in self._ahead]
        return found

    def _why_not(self) -> str:
        if conflicts := after("conflict", self.lines):
            return f"that needs an untested package ({'; '.join(conflicts)})"
        if self.update.packages:
            return "that is held, or needs an untested package"
        return "that is held or no longer on offer, and the run kept no packages"

    def needed(self, kept: Sequence[KeptFile]) -> list[KeptFile]:
        packages = {change.package for change in self.changes}.union(after("need", self.lines))
        return [file for file in kept if file.package in packages]

    @property
    def room_lines(self) -> list[str]:
        """The device checks these again before it installs."""
        return [line for line in (*self.lines, *(self.staged or ())) if line.startswith("room ")]

    def _bytes(self, word: str) -> int | None:
        figures = [it for it in after(word, [*self.lines, *(self.staged or ())]) if it.isdecimal()]
        return int(figures[-1]) * 1024 if figures else None

    def _deviations(self) -> list[str]:
        """Where the device's step differs from the one that the bench took."""
        changes, ahead, found = self.changes, set(self._ahead), []
        own, tested = {it.package: it for it in changes}, {it.package: it for it in self.update.changes}
        for package, change in tested.items():
            if package in own and own[package].old != change.old:
                start = "nothing" if own[package].old == NONE else own[package].old
                found.append(f"{change.name} starts from {start}, and the test was to {change}")
            elif change.name in ahead:
                found.append(f"{change.name} is newer than the tested version, and stays")
            elif package in self.installed:
                found.append(f"{change.name} has the tested version already")
            elif package not in own and self.is_certain:
                found.append(f"{change.name} is not {'removed' if change.new == NONE else 'installed'} here")
        return found + [f"the test did not {change}" for package, change in own.items() if package not in tested]

    def fields(self, kept: Sequence[KeptFile]) -> RolloutPlanFields:
        changes, planned = self.changes, {change.package for change in self.changes}
        size = sum(file.size for file in self.needed(kept))
        # Nix fetches its store paths itself.
        is_all_kept = bool(self.update.packages) and self.update.updater != "nix"
        is_offer_known = self.update.has_planner and self.update.updater != "nix" and not after("unoffered", self.lines)
        return {
            "id": hashlib.sha256(json.dumps([self.update.id, changes]).encode()).hexdigest()[:8],
            "changes": [" ".join(change) for change in changes],
            "deviations": self._deviations(),
            "untested": sorted(set(after("offered", self.lines)) - planned) if is_offer_known else None,
            "download_bytes": size if is_all_kept else self._bytes("download"),
            "room_bytes": self._bytes("room_in_all"),
        }
