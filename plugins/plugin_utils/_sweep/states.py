"""The write log, and the states of the disk that it leads through."""

from __future__ import annotations

import random
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import RigError

SECTOR = 512
# The format is dm-log-writes: a sector with the number of entries, then for each a sector and its data.
_COUNT = struct.Struct("<16xQ")
_ENTRY = struct.Struct("<QQQ")
_FLUSH, _DISCARD = 1, 4
#: FAT and the kernel's write-back flush nothing, so a disk that stays as it is for this long is a state too.
_PAUSE_SECONDS = 0.02
_MAX_TORN_STATES = 8


class Write(NamedTuple):
    """An entry of the log, in bytes. A flush has no length."""

    offset: int
    length: int
    #: Where its data is in the log.
    position: int
    is_flush: bool = False


@dataclass(frozen=True)
class State:
    number: int
    #: start, flush, pause or torn.
    origin: str
    #: The disk has every entry before `whole`. Those from there to `entries` are torn.
    whole: int
    entries: int
    seconds: float
    #: The seconds until the next state. A torn one takes no share of the time.
    lasts: float
    seed: int = 0

    def torn_writes(self, log: Sequence[Write]) -> Iterator[Write]:
        """Draws the writes of a torn state.

        As from a volatile cache: each unflushed write is kept, lost, or cut short between two sectors.
        """
        draw = random.Random(f"{self.seed} {self.number}").random
        for write in log[self.whole : self.entries]:
            if (chance := draw()) < 0.5:
                yield write
            elif chance < 0.7:
                yield write._replace(length=SECTOR * int(draw() * write.length / SECTOR))


def count_entries(header: bytes) -> int:
    return int(_COUNT.unpack_from(header.ljust(_COUNT.size, b"\0"))[0])


def read_log(path: Path) -> list[Write]:
    log: list[Write] = []
    with path.open("rb") as file:
        for _ in range(count_entries(file.read(SECTOR))):
            if len(header := file.read(SECTOR)) < SECTOR:
                break
            sector, sectors, flags = _ENTRY.unpack_from(header)
            if not sectors and not flags:
                raise RigError(
                    f"QEMU could not log write {len(log) + 1}, so no later state can be rebuilt. "
                    "Check the free space in TMPDIR, and sweep again."
                )
            length = 0 if flags & (_FLUSH | _DISCARD) else sectors * SECTOR
            log.append(Write(sector * SECTOR, length, file.tell(), bool(flags & _FLUSH)))
            file.seek(length, 1)
    return log


def plan_states(log: Sequence[Write], times: Sequence[float], end: float, seed: int | None) -> list[State]:
    """Lists the states of the disk. `times` has the second of each entry, and `end` that of the recording's end.

    `seed` chooses the torn states. It is None for a disk with no write cache, which has no torn states.
    """
    marks = [("start", 0, 0.0)]
    for index, (write, (time, following)) in enumerate(zip(log, pairwise([*times, float("inf")]), strict=False)):
        is_last_before_flush = index + 1 < len(log) and log[index + 1].is_flush
        if write.length and (is_last_before_flush or following - time >= _PAUSE_SECONDS):
            marks.append(("flush" if is_last_before_flush else "pause", index + 1, time))
    ends = [time for *_, time in marks[1:]] + [end]
    found = [
        (entries, entries, origin, time, max(0, until - time))
        for (origin, entries, time), until in zip(marks, ends, strict=True)
    ]
    draw = random.Random(seed).random
    flushes = [index + 1 for index, write in enumerate(log) if write.is_flush]
    for first, last in pairwise([] if seed is None else [0, *flushes, len(log) + 1]):
        writes = last - 1 - first
        for _ in range(min(writes, 1 + writes // 16, _MAX_TORN_STATES)):
            entries = first + 1 + int(draw() * writes)
            found.append((first, entries, "torn", times[entries - 1], 0))
    found.sort(key=lambda state: (state[1], state[2] != "torn"))
    # Both ends are rounded, so that a thousand short states still cover all of their time.
    return [
        State(
            number, origin, whole, entries, round(time, 3), round(round(time + lasts, 3) - round(time, 3), 3), seed or 0
        )
        for number, (whole, entries, origin, time, lasts) in enumerate(found)
    ]


def sample_states(states: Sequence[State], limit: int | None) -> list[State]:
    """Picks up to `limit` states. Half are those that last longest, and the rest are spread evenly."""
    if limit is None or limit >= len(states):
        return list(states)
    longest = set(sorted(states, key=lambda state: -state.lasts)[: limit // 2])
    others, room = [state for state in states if state not in longest], limit - len(longest)
    spread = {others[(2 * index + 1) * len(others) // (2 * room)] for index in range(room)}
    return [state for state in states if state in longest or state in spread]
