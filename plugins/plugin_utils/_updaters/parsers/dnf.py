"""Progress from the output of dnf 4 and dnf5. Both print a step's line once its files are written."""

from __future__ import annotations

import re

from ..progress import Event, Progress

_ACTIONS = {
    "Installing": "install",
    "Upgrading": "install",
    "Downgrading": "install",
    "Reinstalling": "install",
    "Cleanup": "remove",
    "Obsoleting": "remove",
    "Erasing": "remove",
    "Removing": "remove",
    "Running scriptlet": "scriptlet",
    "Verifying": "verify",
}
_COUNT = r"(?P<done>\d{1,9})/ *(?P<total>\d{1,9})"
_STEP = rf"(?P<label>{'|'.join(_ACTIONS)})"
_DNF4 = re.compile(rf"  {_STEP} *: (?P<package>\S+) +{_COUNT}")
_DNF5 = re.compile(rf"\[ *{_COUNT}\] {_STEP} (?P<package>\S+)")


class Parser(Progress):
    def parse(self, line: str) -> Event | None:
        if line.startswith(("Error: ", "Failed to ", "Transaction failed")):
            self.error = self.error or line
        elif line.startswith(("Downloading Packages:", "Total size of inbound packages")):
            return self.event("download", "start")
        elif line.rstrip() == "Running transaction":
            return self.event("install", "start")
        elif step := _DNF4.match(line) or _DNF5.match(line):
            return self._step(step)
        return None

    def _step(self, step: re.Match[str]) -> Event:
        action = _ACTIONS[step["label"]]
        # Scriptlets that run before the transaction are counted apart, as 1/1.
        is_last = action == "verify" or (action != "scriptlet" and int(step["done"]) == int(step["total"]))
        return self.event("finish" if is_last else "install", action, step["package"].rsplit("-", 2)[0])
