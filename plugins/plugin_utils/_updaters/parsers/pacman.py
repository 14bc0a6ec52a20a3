"""Progress from what pacman prints when it has no terminal."""

from __future__ import annotations

import re

from ..progress import Event, Progress

_MILESTONES = {
    ":: Starting full system upgrade...": ("refresh", "plan"),
    ":: Retrieving packages...": ("download", "start"),
    "checking package integrity...": ("download", "verify"),
    "loading package files...": ("download", "load"),
    # These hooks already change the system: one of them deletes the kernel.
    ":: Running pre-transaction hooks...": ("install", "prepare"),
    ":: Processing package changes...": ("install", "start"),
    ":: Running post-transaction hooks...": ("finish", "start"),
}
_CHANGE = re.compile(r"(installing|upgrading|reinstalling|downgrading|removing) (\S+)\.\.\.")
# Errors about single files or mirrors need not end the run. This one does, and can follow a question on its line.
_FATAL = re.compile(r"error: failed to (init|synchronize|prepare|commit).*")
_HOOK = re.compile(r"\( *\d+/\d+\) ")


class PacmanProgress(Progress):
    def parse(self, line: str) -> Event | None:
        if fatal := _FATAL.search(line):
            self.error = fatal[0]
        elif line.startswith("error: "):
            self.error = self.error or line
        elif line in _MILESTONES:
            return self.event(*_MILESTONES[line])
        elif change := _CHANGE.fullmatch(line):
            return self.event("install", *change.groups())
        elif _HOOK.match(line):
            return self.event(self.phase, "hook")
        # Downloads run in parallel, in no fixed order, so they mark no moment.
        return None
