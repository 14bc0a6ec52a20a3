"""Debian's apt."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from .base import Manager, holding

# An automatic update that began before the pause may still have the lock.
_INSTALL = (
    "apt-get install -y --no-install-recommends --no-remove --allow-downgrades -o DPkg::Lock::Timeout=600 "
    "-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold"
)


class Apt(Manager):
    list_installed = "dpkg-query -W -f '${db:Status-Status} ${Package} ${Version}\\n' | sed -n 's/^installed //p'"

    def refresh(self) -> None:
        self.device.run("apt-get update", "fetch the package lists")

    def versions(self, name: str) -> list[str]:
        rows = [line.split("|") for line in self.device.run(f"apt-cache madison {shlex.quote(name)}")]
        return [row[1].strip() for row in rows if row[0].strip() == name and row[-1].endswith("Packages")]

    def exactly(self, name: str, version: str) -> str:
        return f"{name}={version}"

    def install(self, packages: Sequence[str]) -> None:
        self.device.run(_installing(packages, self._sparing(packages)), "install the packages")

    def hold(self, patterns: Sequence[str], is_wanted: bool) -> None:
        held = set(self.device.run("apt-mark showhold"))
        others = set(self.installed()) - held if is_wanted else held
        if names := sorted(name for name in others if any(fnmatchcase(name, pattern) for pattern in patterns)):
            self.device.change(holding(is_wanted), shlex.join(["apt-mark", "hold" if is_wanted else "unhold", *names]))

    def _sparing(self, packages: Sequence[str]) -> str:
        """Pins under which apt takes, say, the libc6-dev that fits the installed libc6, if that is still offered."""
        pins, upgraded = "", self._upgraded(packages, "")
        if not upgraded:
            return pins
        sources = self.device.run(f"dpkg-query -W -f '${{source:Package}} ${{Version}}\\n' {shlex.join(upgraded)}")
        for source, version in dict(line.split() for line in sources).items():
            more = f"{pins}\nPackage: src:{source}\nPin: version {version}\nPin-Priority: 990\n"
            if (fewer := self._upgraded(packages, more)) is not None and len(fewer) < len(upgraded):
                pins, upgraded = more, fewer
        return pins

    def _upgraded(self, packages: Sequence[str], pins: str) -> list[str] | None:
        status, lines, _ = self.device.attempt(_installing(["--simulate", *packages], pins))
        return None if status else [found[1] for line in lines if (found := re.match(r"Inst (\S+) \[", line))]


def _installing(arguments: Sequence[str], pins: str) -> str:
    return (
        "pins=$(mktemp); trap 'rm -f \"$pins\"' EXIT\n"
        f'{{ cat /etc/apt/preferences 2>/dev/null || true; echo; printf %s {shlex.quote(pins)}; }} >"$pins"\n'
        f'{_INSTALL} -o Dir::Etc::Preferences="$pins" {shlex.join(arguments)}'
    )
