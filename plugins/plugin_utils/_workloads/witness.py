"""Runs a workload, and keeps what it acknowledges where no cut can reach."""

from __future__ import annotations

import bisect
import io
import itertools
import math
import shlex
import subprocess
import threading
import time
from array import array
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Self

from ...module_utils._errors import EdgelabError
from .._device.ssh import Link
from .._device.stream import Stream
from .options import Workload

MOST_CHARACTERS = 1000
_MOST_LINES, _MOST_BYTES = 5_000_000, 200_000_000
_START_SECONDS, _STOP_SECONDS = 300, 30
#: Ends the command, and all that it started, when the controller hangs up or dies.
_TETHER = 'exec 3<&0; setsid sh -c \'{ read _ <&3; kill 0; } >/dev/null 2>&1 & exec sh -c "$0" 3<&-\' "$0" & wait $!'


class WorkloadError(EdgelabError):
    """The workload gives no evidence."""


@dataclass
class Acknowledged:
    """The lines in a file, and when each arrived, on the monotonic clock."""

    path: Path
    times: array[float] = field(default_factory=lambda: array("d"))

    def lines(self) -> Iterator[str]:
        with self.path.open(encoding="utf-8", newline="\n") as file:
            yield from (line.removesuffix("\n") for line in itertools.islice(file, len(self.times)))

    def until(self, moment: float) -> Acknowledged:
        return Acknowledged(self.path, self.times[: bisect.bisect_right(self.times, moment)])


def start(workload: Workload, link: Link, words: list[str], stdin: IO[bytes] | None) -> Stream:
    """Starts a command where the workload runs. With no input, its own stays open until the stream hangs up."""
    if workload.runs_on == "device":
        return link.start(shlex.join(words), stdin)
    environment = {**link.environment(), "TESTBED_SSH": shlex.join(link.command_for_a_script())}
    pipe = subprocess.PIPE
    return Stream(subprocess.Popen(words, stdin=stdin or pipe, stdout=pipe, stderr=pipe, env=environment, bufsize=0))


@contextmanager
def tidying(workload: Workload | None, link: Link) -> Iterator[None]:
    """Removes a built-in workload's files after the block, if the device answers."""
    try:
        yield
    finally:
        if workload and workload.tidy:
            with suppress(EdgelabError), link.start("exec sh -s", io.BytesIO(workload.tidy.encode())) as stream:
                while stream.next_line(time.monotonic() + _START_SECONDS):
                    pass


class Witness:
    """Entering it starts the workload, and waits for its first acknowledgement."""

    def __init__(self, workload: Workload, link: Link, path: Path) -> None:
        self._workload, self._link = workload, link
        self.acknowledged = Acknowledged(path)
        self._deadline = math.inf
        self._last_words = self._excess = ""
        self._has_spoken = threading.Event()
        self._listener = threading.Thread(target=self._listen)

    def __enter__(self) -> Self:
        self._stream = start(self._workload, self._link, ["sh", "-c", _TETHER, self._workload.command], None)
        self._listener.start()
        try:
            self._has_spoken.wait(_START_SECONDS)
            self.require_running()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(_STOP_SECONDS)
        self._stream.__exit__()

    def stop(self, seconds: float) -> None:
        """Ends the workload, and waits so long for its last lines."""
        self._stream.hang_up()
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self._listener.join()

    def require_running(self) -> None:
        said = f" It said: {self._last_words}" if self._last_words else ""
        if self._excess:
            raise WorkloadError(f"The workload's command prints {self._excess}. Make it print less.")
        if not self.acknowledged.times:
            raise WorkloadError(
                f"The workload's command acknowledged nothing. It must print a whole line at each write.{said}"
            )
        if not self._listener.is_alive():
            raise WorkloadError(f"The workload's command ended by itself. It must run until the cut.{said}")

    def _listen(self) -> None:
        times, size = self.acknowledged.times, 0
        try:
            with self.acknowledged.path.open("w", encoding="utf-8", newline="\n") as file:
                while not self._excess and not self._stream.has_ended and time.monotonic() < self._deadline:
                    line = self._stream.next_line(time.monotonic() + 0.05)
                    if line is None or not line.text.strip():
                        continue
                    if line.is_stderr:
                        self._last_words = self._workload.masked(line.text)[:MOST_CHARACTERS]
                    elif len(line.text) > MOST_CHARACTERS:
                        self._excess = f"a line of more than {MOST_CHARACTERS:,} characters"
                    elif len(times) >= _MOST_LINES or size > _MOST_BYTES:
                        self._excess = f"more than {_MOST_LINES:,} lines, or {_MOST_BYTES // 10**6} MB"
                    elif line.is_whole:
                        size += file.write(f"{line.text}\n")
                        times.append(line.time)
                        self._has_spoken.set()
        except OSError as error:
            del times[:]
            self._excess = f"more than the controller can keep ({error})"
        finally:
            self._has_spoken.set()
