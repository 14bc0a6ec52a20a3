"""Progress from transactional-update, and from the zypper that it runs."""

from __future__ import annotations

import re

from ..progress import Event, Progress

_DOWNLOAD = re.compile(r"Retrieving:? (?:package )?(\S+)-[^\s-]+-[^\s-]+ .*\(\d+/\d+\)")
_STEP = re.compile(r"\( *(\d{1,9})/(\d{1,9})\) (Installing|Removing):? (\S+)")


class Parser(Progress):
    def parse(self, line: str) -> Event | None:
        if line.startswith(("ERROR: ", "Couldn't get lock")):
            self.error = self.error or line
        elif line.startswith("Calling zypper"):
            return self.event("refresh", "plan")
        elif line.startswith("Continue? "):
            return self.event("download", "start")
        elif download := _DOWNLOAD.match(line):
            return self.event("download", "download", download[1])
        elif line.startswith("Checking for file conflicts"):
            return self.event("install", "start")
        elif step := _STEP.match(line):
            # The line is complete only once its package is done.
            done, total, action, package = step.groups()
            phase = "finish" if int(done) == int(total) else "install"
            return self.event(phase, action.lower(), package.rsplit("-", 2)[0])
        elif line.startswith("New default snapshot is"):
            return self.event("finish", "commit")
        return None
