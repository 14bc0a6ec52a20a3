"""The shell interface through which every job reaches a device, whatever the connection."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import NamedTuple, Protocol, TypeVar

from ...module_utils._errors import RigError
from .._distros import Identity

T = TypeVar("T")
#: How long a device may stay silent before it counts as unreachable.
PATIENCE_SECONDS = 300
_PAUSE_SECONDS = 3


class UnreachableError(RigError):
    """The connection failed."""


class Result(NamedTuple):
    status: int
    #: The standard output.
    lines: list[str]
    stderr: str


#: Runs a POSIX sh script on the device. Raises UnreachableError.
Shell = Callable[[str], Result]


class RootConnection(Protocol):
    """Ansible's own connection to a device in production."""

    def log_in_as_root(self) -> Identity: ...
    def shell(self, script: str) -> Result: ...
    def login_name(self) -> str: ...
    def put_file(self, file: Path, path: str) -> None: ...
    def reconnect(self) -> None: ...
    def new_logins(self) -> AbstractContextManager[None]: ...


def retry_until_reachable(step: Callable[[str], T], argument: str, seconds: float | None = None) -> T:
    """Repeats a step, such as a shell with its script, until the device answers."""
    deadline = time.monotonic() + (seconds or PATIENCE_SECONDS)
    while True:
        try:
            return step(argument)
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_SECONDS)
