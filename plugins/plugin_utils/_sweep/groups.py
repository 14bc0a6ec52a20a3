"""Sorts states by their findings, and picks the ones to boot."""

from __future__ import annotations

import math
import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from .._records.records import COUNTED
from .._updaters.lines import Finding
from .examiner import ScanResult
from .states import State

# Damage anywhere under one of these has much the same effect. Elsewhere, the folder can decide whether a device boots.
_BULK_FOLDERS = ("/usr/share", "/usr/lib/modules", "/var", "/nix/store")
_PERIODS = 8


@dataclass(frozen=True)
class Group:
    number: int
    #: What its states have in common.
    signs: tuple[str, ...]
    states: list[State]

    def in_boot_order(self, seed: int) -> list[State]:
        """Returns all the states: the longest-lasting, then a torn one, then the rest in a seeded order."""
        draw = random.Random(f"{seed} {self.number}").random
        first = max(self.states, key=lambda state: (state.origin != "torn", state.lasts))
        rest = sorted((state for state in self.states if state != first), key=lambda _: draw())
        torn = [state for state in rest if state.origin == "torn"][:1]
        return [first, *torn, *(state for state in rest if state not in torn)]


def needs_a_boot(outcomes: Sequence[str | None]) -> bool:
    """Whether a group needs another boot before its outcome can be inferred. "clean" needs two boots that agree."""
    return list(outcomes) in ([], ["clean"])


def inferred_outcome(outcomes: Sequence[str | None]) -> str | None:
    """The outcome of a group's other states: the worst of its boots."""
    return None if needs_a_boot(outcomes) else max(filter(None, outcomes), key=COUNTED.index, default=None)


def signs(result: ScanResult) -> tuple[str, ...]:
    return tuple(sorted(set(map(_sign, result.findings)))) or (f"no findings, {result.versions or 'unknown'} versions",)


def _sign(finding: Finding) -> str:
    code, detail = finding
    path = detail.partition(" ")[0]
    if not path.startswith("/"):
        return code
    # For a file that no package can restore, the kind of damage matters: an old kernel boots, and half of one does not.
    if code in ("boot_file", "file_vanished") and not path.startswith(_BULK_FOLDERS):
        return f"{code} {detail}"
    area = next((bulk for bulk in _BULK_FOLDERS if path.startswith(bulk)), None) or "/".join(path.split("/")[:-1][:4])
    return f"{code} in {area or '/'}"


def _period(state: State, seconds: float) -> str:
    length = math.ceil(seconds / _PERIODS)
    start = int(state.seconds // length) * length
    return f"seconds {start} to {start + length}"


def group_states(results: Mapping[State, ScanResult], seconds: float | None = None) -> list[Group]:
    """Groups the states by their signs, which summarise their findings.

    Given the recording's `seconds`, also groups them by time, since only a boot shows lost data. The groups are
    numbered by time, and returned in the order to boot them: those with a new sign first, then the longest.
    """
    alike: dict[tuple[str, ...], list[State]] = {}
    for state in sorted(results, key=lambda state: state.number):
        period = [_period(state, seconds)] if seconds else []
        alike.setdefault((*signs(results[state]), *period), []).append(state)
    left, ordered = [Group(number, *group) for number, group in enumerate(alike.items(), 1)], []
    seen_signs: set[str] = set()
    while left:
        best = max(
            left, key=lambda group: (not seen_signs.issuperset(group.signs), sum(state.lasts for state in group.states))
        )
        left.remove(best)
        ordered.append(best)
        seen_signs.update(best.signs)
    return ordered
