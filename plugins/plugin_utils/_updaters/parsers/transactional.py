"""Progress from transactional-update, and from the zypper that it runs.

zypper runs rpm once for each package or, as on MicroOS, once for all of them. It then prints scripts and the removal
of each old version as steps of their own. Either way, a step's line is complete only once that step is done.
"""

from __future__ import annotations

import re

from ..progress import Event, Progress

_DOWNLOAD = re.compile(r"Retrieving:? (?:package )?(\S+)-[^\s-]+-[^\s-]+ .*\(\d+/\d+\)")
_LEAVING = re.compile(r"The following (?:(\d{1,9}) packages are|package is) going to be (?:\w+graded|reinst|REMOVED)")
_COUNT = r"\( *(?P<done>\d{1,9})/(?P<total>\d{1,9})\)"
_STEP = re.compile(rf"{_COUNT} (?P<label>Installing|Removing|Cleaning up):? (?P<package>\S+)")
_SCRIPT = re.compile(rf"{_COUNT} Executing (?P<script>\w+) script for: (?P<package>\S+)")
# transactional-update's own "ERROR" gives only zypper's exit status, and comes last.
_ERRORS = re.compile(
    r"ERROR: |error: |Couldn't get lock|System management is locked|Problem: |Problem retrieving|Subprocess failed"
    r"|Installation of .* failed|Executing the transaction failed|Warning: Digest verification failed"
    r"|File .* not found on medium|(?P<heading>Repository '.*' is invalid)"
)


class TransactionalProgress(Progress):
    def __init__(self) -> None:
        super().__init__()
        self._is_single_transaction = False
        self._old_versions = 0

    def parse(self, line: str) -> Event | None:
        if error := _ERRORS.match(line):
            self.keep_error(line, is_heading=bool(error["heading"]))
        elif leaving := _LEAVING.match(line):
            self._old_versions += int(leaving[1] or 1)
        elif line.startswith("Calling zypper"):
            return self.event("refresh", "plan")
        elif line.startswith("Continue? "):
            return self.event("download", "start")
        elif download := _DOWNLOAD.match(line):
            return self.event("download", "download", download[1])
        elif line.startswith(("Checking for file conflicts", "Preparing [")):
            self._is_single_transaction = line.startswith("Preparing")
            return self.event("install", "start")
        elif step := _STEP.match(line):
            return self._step(step)
        elif script := _SCRIPT.match(line):
            return self.event("finish" if script["script"] == "posttrans" else "install", "script", _name(script))
        elif line.startswith("New default snapshot is"):
            return self.event("finish", "commit")
        return None

    def _step(self, step: re.Match[str]) -> Event:
        action = step["label"].split()[0].lower()
        if action != "installing":
            self._old_versions -= 1
        awaits_cleaning = self._is_single_transaction and self._old_versions > 0
        is_last = int(step["done"]) == int(step["total"]) and not awaits_cleaning
        return self.event("finish" if is_last else "install", action, _name(step))


def _name(step: re.Match[str]) -> str:
    return step["package"].rsplit("-", 2)[0]
