"""Progress from the output of dnf 4 and dnf5.

dnf 4 prints a step's line once its files are written, and dnf5 only when the next step begins.
"""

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
# The first package follows at once.
_PREPARED = re.compile(rf"  Preparing +:|\[ *{_COUNT}\] Prepare transaction")
_ERRORS = ("Error: ", "Failed to download", "Failed to resolve", "Loading system state")
_RPM_COMPLAINT = re.compile(r"(?:error:|>>> \[RPM\]) (?!.* (?:created|saved) as )(.+)")


class DnfProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._rpm_complaint = ""

    def parse(self, line: str) -> Event | None:
        if complaint := _RPM_COMPLAINT.match(line):
            self._rpm_complaint = self._rpm_complaint or complaint[1]
        elif line.startswith(("Error: Transaction failed", "Transaction failed")):
            self._blame_rpm(line)
        elif line.startswith(_ERRORS):
            self.keep_error(line, is_heading=line.rstrip() == "Failed to download packages")
        elif line.startswith(("Downloading Packages:", "Total size of inbound packages")):
            return self.event("download", "start")
        elif _PREPARED.match(line):
            return self.event("install", "start")
        elif step := _DNF4.match(line):
            return self._step(step, last=int(step["total"]))
        elif step := _DNF5.match(line):
            # The last step's own line comes only after the closing scriptlets, which are most of the finish.
            return self._step(step, last=int(step["total"]) - 1)
        return None

    def _blame_rpm(self, summary: str) -> None:
        """Finds why the transaction failed.

        dnf says only that the transaction failed. rpm has said why, or dnf5 lists its problems next.
        """
        if self._rpm_complaint:
            self.keep_error(f"{summary.rstrip('. ')}: {self._rpm_complaint}")
        else:
            self.keep_error(summary, is_heading=summary.rstrip().endswith("Rpm transaction failed."))

    def _step(self, step: re.Match[str], last: int) -> Event:
        action = _ACTIONS[step["label"]]
        # Scriptlets that run before the transaction are counted apart, as 1/1.
        is_last = action == "verify" or (action != "scriptlet" and int(step["done"]) >= last)
        return self.event("finish" if is_last else "install", action, step["package"].rsplit("-", 2)[0])
