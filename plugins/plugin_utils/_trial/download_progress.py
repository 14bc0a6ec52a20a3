"""Shows which packages apt downloads while an update is frozen."""

from __future__ import annotations

import re
from collections.abc import Callable

from .._device.ssh import Line

#: As in "Get:3 http://deb.example/debian trixie/main arm64 libc6 arm64 2.41-12 [2483 kB]".
_PACKAGE = re.compile(r"Get:(\d+) \S+ .* (\S+) \S+ \d\S* \[(.+)\]")
_PAUSE_SECONDS = 10


class DownloadProgress:
    def __init__(self, tell: Callable[[str], None]) -> None:
        self._tell, self._next_time = tell, 0.0

    def feed(self, line: Line) -> None:
        """Names a package every few seconds, and each large one."""
        if found := _PACKAGE.fullmatch(line.text):
            number, package, size = found.groups()
            if line.time >= self._next_time or size.endswith(("MB", "GB")):
                self._next_time = line.time + _PAUSE_SECONDS
                self._tell(f"freezing the update: package {number} is {package}, with {size}")
