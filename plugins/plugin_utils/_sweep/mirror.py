"""Keeps a folder equal to a filesystem's contents without mounting it. That needs no root, but loses the owners."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

Ranges = Sequence[tuple[int, int]]


class Mirror:
    def __init__(self, volume: Path, folder: Path) -> None:
        self.volume, self.folder = volume, folder
        #: Whether a refresh has left changes in the volume.
        self.has_modified_volume = False
        folder.mkdir()

    def refresh(self, written: Ranges) -> list[str]:
        """Updates the folder, and returns the paths that changed.

        `written` has the byte ranges written since the last call.
        """
        raise NotImplementedError
