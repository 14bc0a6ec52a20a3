"""Progress from the plain output of nixos-rebuild and Nix."""

from __future__ import annotations

import re

from ..progress import Event, Progress

_PATH = re.compile(r"(copying path|building) '/nix/store/[0-9a-z]{32}-([^']+?)(?:\.drv)?'")
_VERSION = re.compile(r"-\d.*")
_STEPS = {
    "unpacking ": ("refresh", "unpack"),
    # Nix evaluates, and asks the caches what they have. It then fetches and unpacks each path in one go: the install.
    "building the system configuration": ("download", "evaluate"),
    "stopping the following units": ("finish", "stop"),
    "activating the configuration": ("finish", "activate"),
    "starting the following units": ("finish", "restart"),
}


class NixProgress(Progress):
    def parse(self, line: str) -> Event | None:
        if line.lstrip().startswith(("error:", "warning: error(s) occurred")):
            # A trace opens with a bare "error:", and names the cause further down.
            if self.error in ("", "error:"):
                self.error = line.strip()
            return None
        if path := _PATH.match(line):
            return self._path("build" if path[1] == "building" else "fetch", _VERSION.sub("", path[2]))
        return next((self.event(*step) for words, step in _STEPS.items() if line.startswith(words)), None)

    def _path(self, action: str, package: str) -> Event:
        if self.phase == "refresh":
            # nixos-rebuild first fetches its own new version.
            return self.event("refresh", action, package)
        # Nothing is printed between this last build and the activation, while the profile and boot menu change.
        return self.event("finish" if package.startswith("nixos-system-") else "install", action, package)
