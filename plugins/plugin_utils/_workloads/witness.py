"""Runs a workload, and stores its acknowledgements on the controller, where no power cut can lose them."""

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

MAX_CHARACTERS = 1000
_MAX_LINES, _MAX_BYTES = 5_000_000, 200_000_000
_START_SECONDS, _STOP_SECONDS = 300, 30
#: Ends the command, and all that it started, when the controller hangs up or dies.
_STOP_ON_DISCONNECT = (
    'exec 3<&0; setsid sh -c \'{ read _ <&3; kill 0; } >/dev/null 2>&1 & exec sh -c "$0" 3<&-\' "$0" & wait $!'
)


class WorkloadError(EdgelabError):
    """The workload or its `verify` does not work, so the data cannot be judged."""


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
    """Starts a command on the device or the controller. With no `stdin`, its input stays open until `hang_up`."""
    if workload.runs_on == "device":
        return link.start(shlex.join(words), stdin)
    environment = {**link.environment(), "TESTBED_SSH": shlex.join(link.command_for_a_script())}
    pipe = subprocess.PIPE
    return Stream(subprocess.Popen(words, stdin=stdin or pipe, stdout=pipe, stderr=pipe, env=environment, bufsize=0))


@contextmanager
def removing_workload_files(workload: Workload | None, link: Link) -> Iterator[None]:
    """Removes a built-in workload's files after the block, if the device answers."""
    try:
        yield
    finally:
        if workload and workload.cleanup:
            with suppress(EdgelabError), link.start("exec sh -s", io.BytesIO(workload.cleanup.encode())) as stream:
                while stream.next_line(time.monotonic() + _START_SECONDS):
                    pass


class Witness:
    """A context manager that starts the workload, and waits for its first acknowledgement."""

    def __init__(self, workload: Workload, link: Link, path: Path) -> None:
        self._workload, self._link = workload, link
        self.acknowledged = Acknowledged(path)
        self._deadline = math.inf
        self._last_error = self._excess = ""
        self._first_line_or_end = threading.Event()
        self._listener = threading.Thread(target=self._listen)

    def __enter__(self) -> Self:
        self._stream = start(
            self._workload, self._link, ["sh", "-c", _STOP_ON_DISCONNECT, self._workload.command], None
        )
        self._listener.start()
        try:
            self._first_line_or_end.wait(_START_SECONDS)
            self.require_running()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop(_STOP_SECONDS)
        self._stream.__exit__()

    def stop(self, seconds: float) -> None:
        """Ends the workload, and waits up to `seconds` for its last lines."""
        self._stream.hang_up()
        self._deadline = min(self._deadline, time.monotonic() + seconds)
        self._listener.join()

    def require_running(self) -> None:
        detail = f" Its last error output: {self._last_error}" if self._last_error else ""
        if self._excess:
            raise WorkloadError(f"The workload's command prints {self._excess}. Make it print less.")
        if not self.acknowledged.times:
            raise WorkloadError(
                f"The workload's command acknowledged nothing. It must print a whole line at each write.{detail}"
            )
        if not self._listener.is_alive():
            raise WorkloadError(f"The workload's command ended by itself. The command must run until the cut.{detail}")

    def _listen(self) -> None:
        times, size = self.acknowledged.times, 0
        try:
            with self.acknowledged.path.open("w", encoding="utf-8", newline="\n") as file:
                while not self._excess and not self._stream.has_ended and time.monotonic() < self._deadline:
                    line = self._stream.next_line(time.monotonic() + 0.05)
                    if line is None or not line.text.strip():
                        continue
                    if line.is_stderr:
                        self._last_error = self._workload.masked(line.text)[:MAX_CHARACTERS]
                    elif len(line.text) > MAX_CHARACTERS:
                        self._excess = f"a line of more than {MAX_CHARACTERS:,} characters"
                    elif len(times) >= _MAX_LINES or size > _MAX_BYTES:
                        self._excess = f"more than {_MAX_LINES:,} lines, or {_MAX_BYTES // 10**6} MB"
                    elif line.is_whole:
                        size += file.write(f"{line.text}\n")
                        times.append(line.time)
                        self._first_line_or_end.set()
        except OSError as error:
            del times[:]
            self._excess = f"more than the controller can keep ({error})"
        finally:
            self._first_line_or_end.set()
