"""Mirrors an ext4 filesystem, by extracting only the files that have changed."""

from __future__ import annotations

import bisect
import contextlib
import mmap
import os
import shutil
import stat
from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path

from .ext4 import Ext4, Node, UnreadableError
from .mirror import Mirror, Ranges
from .tools import run_tool

_PIECE = 1 << 24
_SUPERBLOCK_END = 2048


class Ext4Mirror(Mirror):
    """Writes only the files that have changed."""

    def __init__(self, volume: Path, folder: Path) -> None:
        super().__init__(volume, folder)
        self._nodes: dict[str, Node] = {}

    def refresh(self, written: Ranges) -> list[str]:
        ranges = sorted(written)
        starts, reach = [start for start, _ in ranges], list(accumulate((end for _, end in ranges), max))

        def was_written(node: Node) -> bool:
            for _, at, length in node.extents:
                if (before := bisect.bisect_left(starts, at + length)) and reach[before - 1] > at:
                    return True
            return False

        with self._replayed() as data:
            nodes = {path: _comparable(node) for path, node in Ext4(data).walk().items()}
            removed = [path for path, node in self._nodes.items() if nodes.get(path) != node or was_written(node)]
            for path in reversed(removed):
                _remove(Path(f"{self.folder}{path}"))
                del self._nodes[path]
            added = [path for path in nodes if path not in self._nodes]
            for path in added:
                _extract(data, nodes[path], Path(f"{self.folder}{path}"))
        self._nodes = nodes
        return list(dict.fromkeys(added + removed))

    @contextlib.contextmanager
    def _replayed(self) -> Iterator[mmap.mmap]:
        """Replays the journal as at boot, and undoes that afterwards, so that later writes fit."""
        undo = self.volume.with_suffix(".undo")
        with self.volume.open("rb") as file:
            head = file.read(_SUPERBLOCK_END)
        checked = run_tool("e2fsck", "-p", "-E", "journal_only", "-z", undo, self.volume)
        try:
            if checked.returncode >= 4:
                raise UnreadableError(f"e2fsck gives up ({' '.join((checked.stdout + checked.stderr).split())[-200:]})")
            with self.volume.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                yield data
        finally:
            # Now and then e2fsck writes an undo file that e2undo cannot read.
            if undo.exists() and undo.stat().st_size and run_tool("e2undo", undo, self.volume).returncode:
                self.has_modified_volume = True
            undo.unlink(missing_ok=True)
            # e2undo marks the filesystem as not clean.
            with self.volume.open("r+b") as undone:
                undone.write(head)


def _comparable(node: Node) -> Node:
    """Returns the part of a node that shows a change. A folder does not change with its contents."""
    return Node(stat.S_IFDIR, 0, 0, (), b"") if stat.S_ISDIR(node.mode) else node


def _remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _extract(data: mmap.mmap, node: Node, path: Path) -> None:
    if stat.S_ISDIR(node.mode):
        path.mkdir()
    elif stat.S_ISLNK(node.mode):
        target = node.inline or b"".join(data[at : at + length] for _, at, length in node.extents)[: node.size]
        path.symlink_to(os.fsdecode(target.partition(b"\0")[0] or b"?"))
    elif stat.S_ISREG(node.mode):
        with path.open("xb") as file:
            for first, at, length in node.extents:
                file.seek(first)
                for piece in range(at, at + length, _PIECE):
                    file.write(data[piece : min(piece + _PIECE, at + length)])
            file.truncate(node.size)
        path.chmod(node.mode & 0o755 | 0o600)
        os.utime(path, (node.modified, node.modified))
