"""Fedora's dnf, 4 or 5, and MicroOS's transactional-update with zypper."""

from __future__ import annotations

import shlex
from collections.abc import Sequence

from .base import PackageManager


class _Rpm(PackageManager):
    def find_missing(self, names: Sequence[str]) -> list[str]:
        return self.device.run(
            f'for name in {shlex.join(names)}; do rpm -q --quiet --whatprovides "$name" || echo "$name"; done'
        )


class Dnf(_Rpm):
    def offered_versions(self, name: str) -> list[str]:
        return self._query("--queryformat", "%{version}-%{release}\\n", name)

    def offers(self, name: str) -> bool:
        return bool(self._query("--whatprovides", name))

    def _query(self, *arguments: str) -> list[str]:
        # To dnf 4 every exclusion is "all", and to dnf5 "*".
        query = ["dnf", "-q", "--cacheonly", "--setopt=disable_excludes=all,*", "repoquery", *arguments]
        return [line for line in self.device.attempt(shlex.join(query)).lines if line]

    def with_version(self, name: str, version: str) -> str:
        return f"{name}-{version}"

    def install_command(self, packages: Sequence[str], dependencies: Sequence[str]) -> str:
        return f"dnf -y --setopt=install_weak_deps=False --setopt=best=False install {shlex.join(packages)}"


class Transactional(_Rpm):
    needs_reboot = True

    def offered_versions(self, name: str) -> list[str]:
        search = f"zypper -n --no-refresh search --details --match-exact --type package {shlex.quote(name)}"
        rows = [[cell.strip() for cell in line.split("|")] for line in self.device.attempt(search).lines]
        return [row[3] for row in rows if row[1:2] == [name]]

    def with_version(self, name: str, version: str) -> str:
        return f"{name}={version}"

    def offers(self, name: str) -> bool:
        return self.device.succeeds(f"zypper -n --no-refresh search --provides --match-exact {shlex.quote(name)}")

    def install_command(self, packages: Sequence[str], dependencies: Sequence[str]) -> str:
        # Without --continue the transaction starts from the booted snapshot, so an unbooted update stays pending.
        install = f"pkg install --no-recommends --oldpackage {shlex.join(packages)}"
        return f"transactional-update --no-selfupdate -n {install}"
