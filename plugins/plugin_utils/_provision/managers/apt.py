"""Debian's apt."""

from __future__ import annotations

import re
import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from .base import PackageManager

_INSTALL = (
    "DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends --no-remove --allow-downgrades "
    "-o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold -o DPkg::Lock::Timeout=600"
)


class _Simulation(NamedTuple):
    #: The versions of the packages that apt would add.
    added: dict[str, str]
    #: The installed packages that apt would upgrade.
    upgraded: list[str]


class Apt(PackageManager):
    def find_missing(self, names: Sequence[str]) -> list[str]:
        # As in apt's own output, a name without an architecture means the device's own.
        return self.device.run(
            f"native=$(dpkg --print-architecture); for name in {shlex.join(names)}; do\n"
            "dpkg-query -W -f '${db:Status-Status} ${Package}:${Architecture}\\n' \"$name\" |\n"
            'grep -qxF -e "installed $name" -e "installed $name:all" -e "installed $name:$native" || echo "$name"; done'
        )

    def offered_versions(self, name: str) -> list[str]:
        names = [name]
        if "*" in name:
            similar = self.device.run(f"apt-cache pkgnames {shlex.quote(name.partition('*')[0])}")
            names += [other for other in similar if fnmatchcase(other, name)]
        rows = [line.split("|") for line in self.device.run(f"apt-cache madison {shlex.join(names)}")]
        binaries = [row for row in rows if row[-1].endswith("Packages")]
        return [row[1].strip() for row in binaries if row[0].strip().partition(":")[0] in names]

    def offers(self, name: str) -> bool:
        return bool(self.offered_versions(name)) or self._simulate([name], "") is not None

    def with_version(self, name: str, version: str) -> str:
        # Ansible's module does not find a foreign package without its architecture.
        full_name = self.device.run(f"apt-cache madison {shlex.quote(name)}")[0].split()[0]
        return f"{full_name if ':' in full_name else name}={version}"

    def install_command(self, packages: Sequence[str], dependencies: Sequence[str]) -> str:
        install = f"{_INSTALL} {shlex.join(packages)}"
        return f"{install} && apt-mark auto {shlex.join(dependencies)}" if dependencies else install

    def versions_avoiding_upgrades(self, packages: Sequence[str]) -> dict[str, str]:
        """Finds, say, the libc6-dev that fits the installed libc6, if that is still offered.

        Each source package that apt would upgrade is pinned in turn. A pin is kept if apt then upgrades less.
        """
        unpinned = self._simulate(packages, "")
        if not unpinned or not unpinned.upgraded:
            return {}
        pins, best = "", unpinned
        query = "dpkg-query -W -f '${source:Package} ${Version}\\n'"
        for source, version in dict(
            map(str.split, self.device.run(f"{query} {shlex.join(unpinned.upgraded)}"))
        ).items():
            more_pins = f"{pins}\nPackage: src:{source}\nPin: version {version}\nPin-Priority: 990\n"
            pinned = self._simulate(packages, more_pins)
            if pinned and len(pinned.upgraded) < len(best.upgraded):
                pins, best = more_pins, pinned
        return {name: version for name, version in best.added.items() if unpinned.added.get(name) != version}

    def _simulate(self, packages: Sequence[str], pins: str) -> _Simulation | None:
        options = (
            "--simulate --allow-change-held-packages -o APT::Cmd::Pattern-Only=1 "
            # Even a simulation writes the planner's log.
            '-o Dir::Log::Planner= -o Dir::Etc::Preferences="$pins"'
        )
        status, lines, _ = self.device.attempt(
            "pins=$(mktemp); trap 'rm -f \"$pins\"' EXIT\n"
            f'{{ cat /etc/apt/preferences 2>/dev/null || true; echo; printf %s {shlex.quote(pins)}; }} >"$pins"\n'
            f"{_INSTALL} {options} {shlex.join(packages)}"
        )
        if status:
            return None
        output = "\n".join(lines)
        return _Simulation(
            dict(re.findall(r"(?m)^Inst (\S+) \((\S+)", output)), re.findall(r"(?m)^Inst (\S+) \[", output)
        )
