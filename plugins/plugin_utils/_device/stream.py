"""Reads a running command's output line by line, with the time at which each line arrived."""

from __future__ import annotations

import os
import select
import subprocess
import time
from collections import deque
from typing import IO, NamedTuple, Self

from .shell import UnreachableError

#: The exit code with which ssh reports its own failure.
SSH_FAILED = 255
_MAX_LINE_BYTES = 1 << 20


class OverdueError(UnreachableError):
    """A command did not end in time, although the connection stayed up."""


class Line(NamedTuple):
    time: float
    text: str
    is_stderr: bool
    #: Whether the line ended with a newline.
    is_whole: bool = True


class Stream:
    """One running command. Waits are in select(), which wakes within microseconds of a deadline."""

    def __init__(self, process: subprocess.Popen[bytes]) -> None:
        self._process = process
        self._buffers = {pipe.fileno(): b"" for pipe in (process.stdout, process.stderr) if pipe}
        self._stderr = process.stderr.fileno() if process.stderr else -1
        self._lines: deque[Line] = deque()
        self._unsent = b""
        self._source: IO[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        # ssh does not notice that its peer has lost power.
        self._process.kill()
        self._process.wait()
        for pipe in (self._process.stdin, self._process.stdout, self._process.stderr):
            if pipe:
                pipe.close()

    @property
    def has_ended(self) -> bool:
        return not self._buffers and not self._lines

    def next_line(self, deadline: float) -> Line | None:
        """Waits for a line of output.

        None once the command has ended or the deadline, on the monotonic clock, has come.
        """
        while not self._lines and self._buffers and time.monotonic() < deadline:
            self._transfer(deadline)
        return self._lines.popleft() if self._lines else None

    def status(self) -> int:
        if not self.has_ended:
            raise OverdueError("A command on the device did not end in time.")
        status = self._process.wait(30)
        if status == SSH_FAILED:
            raise UnreachableError("The SSH connection broke off.")
        return status

    def send(self, data: bytes) -> None:
        """Writes to the input of a command that was started with its input open."""
        self._unsent += data
        self._transfer(0)

    def hang_up(self) -> None:
        if self._process.stdin:
            self._process.stdin.close()

    def _transfer(self, deadline: float) -> None:
        stdin = self._process.stdin
        sending = [stdin.fileno()] if stdin and (self._unsent or self._source) else []
        readable, writable, _ = select.select(list(self._buffers), sending, [], max(0, deadline - time.monotonic()))
        now = time.monotonic()
        for descriptor in readable:
            data = os.read(descriptor, 65536)
            *lines, rest = (self._buffers[descriptor] + data).split(b"\n")
            is_stderr = descriptor == self._stderr
            self._lines.extend(Line(now, _decode(line), is_stderr) for line in lines)
            if rest and (not data or len(rest) > _MAX_LINE_BYTES):
                self._lines.append(Line(now, _decode(rest), is_stderr, is_whole=False))
                rest = b""
            self._buffers[descriptor] = rest
            if not data:
                del self._buffers[descriptor]
        if writable and stdin:
            self._send(stdin)

    def _send(self, stdin: IO[bytes]) -> None:
        if not self._unsent and self._source:
            self._unsent = self._source.read(65536)
        try:
            if self._unsent:
                self._unsent = self._unsent[os.write(stdin.fileno(), self._unsent) :]
                return
        except BrokenPipeError:
            pass
        self._unsent, self._source = b"", None
        stdin.close()


def _decode(line: bytes) -> str:
    return line.decode(errors="backslashreplace").rstrip("\r")
