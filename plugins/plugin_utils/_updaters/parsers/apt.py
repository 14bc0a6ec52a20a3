"""Progress from apt's status descriptor."""

from __future__ import annotations

import re

from ..progress import Event, Progress

# apt's percentage is far from linear in time, so only the steps themselves are used.
_STEP = re.compile(r"pmstatus:(\S+?):\d+\.\d+:(.*)")
_ACTIONS = {
    "Preparing to configure": None,
    "Preparing for removal": None,
    "Preparing": "prepare",
    "Unpacking": "unpack",
    "Configuring": "configure",
    "Installed": "installed",
    "Removing": "remove",
    "Running post-installation trigger": "trigger",
}
_TOTAL = re.compile(r"(\d{1,9}) upgraded, (\d{1,9}) newly installed(?:, (\d{1,9}) (?:reinstalled|downgraded))?")
_SETTING_UP = re.compile(r"Setting up (\S+) ")


class AptProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._total = 0
        self._configured: set[str] = set()

    def parse(self, line: str) -> Event | None:
        if line.startswith("E: ") and not self.error:
            self.error = line.partition(", you must manually run")[0]
        elif total := _TOTAL.match(line):
            self._total = sum(int(count or 0) for count in total.groups())
        elif setting_up := _SETTING_UP.match(line):
            self._configured.add(setting_up[1])
        elif step := _STEP.match(line):
            return self._step(*step.groups())
        return None

    def _step(self, package: str, message: str) -> Event | None:
        if package == "dpkg-exec":
            return self.event("download", "prepare") if self.phase in ("refresh", "download") else None
        action = next((action for words, action in _ACTIONS.items() if message.startswith(words)), None)
        if action is None:
            return None
        # Triggers also run between packages. Only those after the last package belong to the finish.
        is_done = action in ("installed", "trigger") and 0 < self._total <= len(self._configured)
        return self.event("finish" if is_done else "install", action, package.partition(":")[0])
