"""Runs a program on the controller, with a time limit."""

from __future__ import annotations

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from ._errors import RigError


class ProgramError(RigError):
    """A program could not be started, did not end in time, or failed a check of its exit code."""


class ProgramTimeoutError(ProgramError):
    """A program did not end in time, and was killed."""


class ProgramResult(NamedTuple):
    returncode: int
    stdout_bytes: bytes
    stderr: str

    @property
    def stdout(self) -> str:
        return self.stdout_bytes.decode(errors="backslashreplace")


def run_program(
    *argv: str | Path,
    stdin: str | bytes = b"",
    timeout: float = 60,
    cwd: Path | None = None,
    env: Mapping[str, str] | None = None,
    check: bool = False,
) -> ProgramResult:
    """Runs a program to its end, and captures its output. `env` is added to this process's environment.

    Raises ProgramError if the program cannot start or times out, and with `check` also if its exit code is not 0.
    The message leaves out the arguments, which may hold secrets.
    """
    try:
        process = subprocess.run(
            argv,
            input=stdin.encode(errors="surrogateescape") if isinstance(stdin, str) else stdin,
            capture_output=True,
            timeout=timeout,
            cwd=cwd,
            env={**os.environ, **(env or {})},
        )
    except subprocess.TimeoutExpired:
        raise ProgramTimeoutError(f"{argv[0]} did not end within {timeout:g} s on the controller.") from None
    except OSError as error:
        raise ProgramError(f"{argv[0]} cannot be started on the controller: {error}.") from None
    result = ProgramResult(process.returncode, process.stdout, process.stderr.decode(errors="backslashreplace"))
    if check and result.returncode:
        raise ProgramError(f"{argv[0]} failed on the controller: {result.stderr.strip()[-300:]}.")
    return result


def add_sbin_to_path() -> None:
    """Lets this process find the filesystem tools, which an ordinary user's PATH lacks."""
    os.environ["PATH"] = f"{os.environ.get('PATH', os.defpath)}:/usr/sbin:/sbin"
