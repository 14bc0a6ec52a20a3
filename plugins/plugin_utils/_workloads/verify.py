"""Runs a workload's `verify` to find the acknowledged writes that were lost, and checks that `verify` itself works."""

from __future__ import annotations

import re
import tempfile
import time
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import cast

from .._device.ssh import Link
from .._device.sudo import NoRootError
from .._records.kinds import DataFields, PageCounts
from .options import Workload
from .witness import MAX_CHARACTERS, Acknowledged, Witness, WorkloadError, removing_workload_files, start

_SECONDS = 600
#: ssh would take the status 255 for its own failure.
_WITH_TIMEOUT = f'timeout -k 5 {_SECONDS} sh -c "$0" || exit $(($? == 255 ? 254 : $?))'


@dataclass
class _VerifyResult:
    #: Hashes, since the lines may be long and many.
    missing: set[int] = field(default_factory=set)
    kinds: Counter[str] = field(default_factory=Counter)
    first_line: str = ""
    #: Why `verify` gave no result.
    failure: str = ""


def judge(workload: Workload, link: Link, acknowledged: Acknowledged, fault_at: float) -> DataFields:
    data: DataFields = {"acknowledged": len(acknowledged.times), "lost": 0}
    if not acknowledged.times:
        return data
    answer = _run_verify(workload, link, acknowledged, [])
    lost, oldest, unmatched = 0, fault_at, set(answer.missing)
    for line, moment in zip(acknowledged.lines(), acknowledged.times, strict=True):
        if hash(line) in answer.missing:
            lost, oldest = lost + 1, min(oldest, moment)
            unmatched.discard(hash(line))
    if unmatched and not answer.failure:
        first = workload.masked(answer.first_line)
        answer.failure = f"verify printed lines that were never acknowledged; its first is: {first}"
    if answer.failure:
        return data | {"lost": None, "unreadable": answer.failure}
    if lost:
        data |= {"lost": lost, "oldest_seconds": round(fault_at - oldest, 1)}
    if answer.kinds:
        data["kinds"] = cast("PageCounts", dict(answer.kinds))
    return data


def prove(workload: Workload, link: Link, acknowledged: Acknowledged) -> DataFields:
    """Checks `verify` with no cut. It must find every write, and report a line that was never written."""
    data = judge(workload, link, acknowledged, time.monotonic())
    if "unreadable" in data:
        raise WorkloadError(f"The workload's verify fails even with no cut: {data['unreadable']}")
    if data["lost"]:
        raise WorkloadError(
            f"The workload's verify misses {data['lost']:,} of {data['acknowledged']:,} writes even with no cut. "
            "verify must print only the lines that are missing, and the data's filesystem must survive a reboot."
        )
    unwritten = never_written(deque(acknowledged.lines(), maxlen=1)[0])
    answer = _run_verify(workload, link, acknowledged, [unwritten])
    if not answer.failure and hash(unwritten) not in answer.missing:
        raise WorkloadError(
            f"The workload's verify cannot fail: it did not print the line {unwritten!r}, which was never written. "
            "verify must print each line of its input that is missing from the data."
        )
    return data


def rehearse(workload: Workload, link: Link, logs: Path) -> None:
    """Runs the workload until its first write, and checks its `verify` on that write."""
    with removing_workload_files(workload, link):
        with Witness(workload, link, logs / "acknowledged.txt") as witness:
            pass
        prove(workload, link, witness.acknowledged)


def never_written(line: str) -> str:
    """Returns a line of the same form, with a number that the workload has not reached."""
    number = re.search(r"[0-9]{1,18}(?=[^0-9]*$)", line)
    if number is None:
        return f"{line}-unwritten"
    return f"{line[: number.start()]}{int(number[0]) + 10**8 + 7}{line[number.end() :]}"


def _run_verify(workload: Workload, link: Link, acknowledged: Acknowledged, more: Sequence[str]) -> _VerifyResult:
    answer, last_error = _VerifyResult(), ""
    most, deadline = len(acknowledged.times) + len(more), time.monotonic() + _SECONDS + 30
    with tempfile.TemporaryFile(dir=acknowledged.path.parent) as lines:
        for source in (acknowledged.lines(), more):
            lines.writelines(f"{line}\n".encode() for line in source)
        lines.seek(0)
        try:
            stream = start(workload, link, ["sh", "-c", _WITH_TIMEOUT, workload.verify], lines)
        except NoRootError as error:
            return _VerifyResult(failure=str(error))
        with stream:
            while len(answer.missing) <= most and (line := stream.next_line(deadline)):
                if line.is_stderr:
                    last_error = workload.masked(line.text.strip())[:MAX_CHARACTERS] or last_error
                elif line.text.strip():
                    _add_missing_line(answer, line.text, workload.reports_kinds)
            status = stream.status() if len(answer.missing) <= most else 0
    if status:
        ending = f"did not end in {_SECONDS} s" if status == 124 else f"ended with status {status}"
        answer.failure = f"verify {ending}: {last_error or 'no error output'}"
    return answer


def _add_missing_line(answer: _VerifyResult, text: str, reports_kinds: bool) -> None:
    if reports_kinds:
        text, _, kind = text.partition("\t")
        answer.kinds[kind if kind in ("lost", "torn") else "damaged"] += 1
    answer.missing.add(hash(text))
    answer.first_line = answer.first_line or text[:200]
