"""Arch's pacman, which has no safe way to install from package lists that are newer than the system."""

from __future__ import annotations

import shlex
from collections.abc import Sequence
from fnmatch import fnmatchcase

from ....module_utils._errors import InputError
from .base import PackageManager

_PARTIAL_UPGRADE_ADVICE = (
    "Either point pacman at a mirror snapshot as old as the system, run pacman -Syy, provision, and point it back; "
    "or run pacman -Syu, provision, and wait for the next update before a trial."
)


class Pacman(PackageManager):
    def find_missing(self, names: Sequence[str]) -> list[str]:
        return self.device.run(f"pacman -T {shlex.join(names)} || [ $? = 127 ]")

    def offered_versions(self, name: str) -> list[str]:
        rows = [line.split() for line in self.device.attempt("pacman -Sl").lines]
        return [row[2] for row in rows if fnmatchcase(row[1], name)]

    def offers(self, name: str) -> bool:
        return self.device.succeeds(f"pacman -Spdd --noconfirm {shlex.quote(name)}")

    def with_version(self, name: str, version: str) -> str:
        return name

    def check_install(self, packages: Sequence[str]) -> None:
        self._refuse_partial_upgrade(packages)
        # The package lists are not fetched, so only a download shows that the mirror answers.
        if not self.device.check_mode:
            self._download(packages)

    def _refuse_partial_upgrade(self, packages: Sequence[str]) -> None:
        # With nothing installed, pacman lists all that the packages depend on.
        _, needed, _ = self.device.attempt(
            'empty=$(mktemp -d); trap \'rm -r "$empty"\' EXIT; ln -s "$(pacman-conf DBPath)/sync" "$empty/sync"\n'
            f'pacman --dbpath "$empty" --noconfirm -Sp --print-format %n {shlex.join(packages)}'
        )
        pending = self.device.attempt("pacman -Quq").lines
        if stale := sorted(set(needed) & set(pending) - set(packages)):
            raise InputError(
                f"The packages to install depend on {', '.join(stale)}, for which an update is pending. Installing "
                "them alone is a partial upgrade, which can leave programs without their libraries, and a full "
                f"upgrade would use up the update that a trial needs. Nothing was installed. {_PARTIAL_UPGRADE_ADVICE}"
            )

    def _download(self, packages: Sequence[str]) -> None:
        self.run_when_idle(
            f"pacman -Sw --needed --noconfirm {shlex.join(packages)}",
            "download the packages",
            "If no mirror answers, check the device's network and /etc/pacman.d/mirrorlist. If a signature is refused, "
            "check the clock, and upgrade the keyring packages. "
            f"If the mirror has moved on, newer lists alone would make a partial upgrade. {_PARTIAL_UPGRADE_ADVICE}",
        )

    def install_command(self, packages: Sequence[str], dependencies: Sequence[str]) -> str:
        return f"pacman -S --needed --noconfirm {shlex.join(packages)}"
