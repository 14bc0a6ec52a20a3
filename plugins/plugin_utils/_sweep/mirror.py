"""Keeps a folder equal to what a filesystem would show once mounted. Needs no root, and so loses the owners."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

Ranges = Sequence[tuple[int, int]]


class Mirror:
    def __init__(self, volume: Path, folder: Path) -> None:
        self.volume, self.folder = volume, folder
        #: Whether a refresh has left changes in the volume.
        self.has_spoilt_volume = False
        folder.mkdir()

    def refresh(self, written: Ranges) -> list[str]:
        """Takes the byte ranges that may have changed since the last time. Returns the paths that have."""
        raise NotImplementedError
