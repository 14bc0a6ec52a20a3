"""What a device must share with the tested one for the tested packages to fit it."""

from __future__ import annotations

import re
from collections.abc import Collection
from typing import NamedTuple, Self

from .._updaters.lines import after


class Platform(NamedTuple):
    """Each field is empty where it is unknown. A rolling distro has no release."""

    distro: str
    release: str
    architecture: str

    @classmethod
    def of(cls, distro: str, os_name: str, baseline: Collection[str]) -> Self:
        # A point release, as in Ubuntu 24.04.1, comes with an ordinary update.
        release = re.search(r"\d+(\.\d\d\b)?", os_name)
        # A Pi can run a 32-bit system on a 64-bit kernel.
        of_dpkg = [package.split()[0][5:] for package in after("package", baseline) if package.startswith("dpkg:")]
        return cls(distro, release[0] if release else "", "".join((of_dpkg or after("machine", baseline))[:1]))

    def fits(self, other: Platform) -> bool:
        return all(own == others or "" in (own, others) for own, others in zip(self, other, strict=True))

    def __str__(self) -> str:
        return " ".join(filter(None, self))
