"""Keeps a folder equal to what a filesystem would show once mounted. Needs no root, and so loses the owners."""

from __future__ import annotations

import bisect
import contextlib
import filecmp
import mmap
import os
import re
import shutil
import stat
import subprocess
from collections.abc import Iterator, Sequence
from itertools import accumulate
from pathlib import Path

from ...module_utils._errors import RigError
from .ext4 import Ext4, Node, UnreadableError

Ranges = Sequence[tuple[int, int]]
_SECONDS = 3600
_PIECE = 1 << 24
_SUPERBLOCK_END = 2048


def tool(*argv: str | Path, stdin: str = "") -> subprocess.CompletedProcess[str]:
    env = {**os.environ, "LC_ALL": "C.UTF-8", "MTOOLS_SKIP_CHECK": "1"}
    try:
        return subprocess.run(
            argv, input=stdin, capture_output=True, text=True, errors="backslashreplace", timeout=_SECONDS, env=env
        )
    except subprocess.TimeoutExpired:
        raise RigError(f"{argv[0]} did not end within an hour.") from None


def must(*argv: str | Path) -> None:
    if (done := tool(*argv)).returncode:
        raise RigError(f"{argv[0]} failed: {done.stderr.strip()[-300:]}. Check the free space in TMPDIR.")


class Mirror:
    def __init__(self, volume: Path, folder: Path) -> None:
        self.volume, self.folder = volume, folder
        #: Whether a refresh has left changes in the volume.
        self.has_spoilt_volume = False
        folder.mkdir()

    def refresh(self, written: Ranges) -> list[str]:
        """Takes the byte ranges that may have changed since the last time. Returns the paths that have."""
        raise NotImplementedError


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
            nodes = {path: _essence(node) for path, node in Ext4(data).walk().items()}
            gone = [path for path, node in self._nodes.items() if nodes.get(path) != node or was_written(node)]
            for path in reversed(gone):
                _remove(Path(f"{self.folder}{path}"))
                del self._nodes[path]
            come = [path for path in nodes if path not in self._nodes]
            for path in come:
                _extract(data, nodes[path], Path(f"{self.folder}{path}"))
        self._nodes = nodes
        return list(dict.fromkeys(come + gone))

    @contextlib.contextmanager
    def _replayed(self) -> Iterator[mmap.mmap]:
        """Replays the journal as at boot, and undoes that afterwards, so that later writes fit."""
        undo = self.volume.with_suffix(".undo")
        with self.volume.open("rb") as file:
            head = file.read(_SUPERBLOCK_END)
        checked = tool("e2fsck", "-p", "-E", "journal_only", "-z", undo, self.volume)
        try:
            if checked.returncode >= 4:
                raise UnreadableError(f"e2fsck gives up ({' '.join((checked.stdout + checked.stderr).split())[-200:]})")
            with self.volume.open("rb") as file, mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ) as data:
                yield data
        finally:
            # Now and then e2fsck writes an undo file that e2undo cannot read.
            if undo.exists() and undo.stat().st_size and tool("e2undo", undo, self.volume).returncode:
                self.has_spoilt_volume = True
            undo.unlink(missing_ok=True)
            # e2undo marks the filesystem as not clean.
            with self.volume.open("r+b") as undone:
                undone.write(head)


def _essence(node: Node) -> Node:
    """What tells whether a file has changed. A folder stays the same folder, whatever it holds."""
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


class _WholeMirror(Mirror):
    """Copies everything out anew, and compares."""

    def refresh(self, written: Ranges) -> list[str]:
        if not self._may_differ():
            return []
        fresh = self.folder.with_suffix(".fresh")
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        self._copy_out(fresh)
        must("chmod", "-R", "u+rwX", fresh)
        filecmp.clear_cache()
        old, new = ({f"/{path.relative_to(top)}" for path in top.rglob("*")} for top in (self.folder, fresh))
        changed = [path for path in old & new if not _is_same(Path(f"{self.folder}{path}"), Path(f"{fresh}{path}"))]
        shutil.rmtree(self.folder)
        fresh.rename(self.folder)
        return sorted([*changed, *old ^ new])

    def _may_differ(self) -> bool:
        return True

    def _copy_out(self, folder: Path) -> None:
        raise NotImplementedError


def _is_same(one: Path, two: Path) -> bool:
    if one.is_symlink() or two.is_symlink():
        return one.is_symlink() and two.is_symlink() and one.readlink() == two.readlink()
    return (one.is_dir() and two.is_dir()) or filecmp.cmp(one, two, shallow=False)


class FatMirror(_WholeMirror):
    """As firmware reads it, with no check first."""

    def _copy_out(self, folder: Path) -> None:
        # One call for each, since a file that cannot be read would end a call for all.
        for name in tool("mdir", "-b", "-a", "-i", self.volume, "::/").stdout.splitlines():
            tool("mcopy", "-s", "-m", "-n", "-i", self.volume, name.rstrip("/"), folder)


class BtrfsMirror(_WholeMirror):
    """One subvolume, as of the last commit. One that is the default at first is taken to follow the default."""

    def __init__(self, volume: Path, folder: Path, subvolume: str) -> None:
        super().__init__(volume, folder)
        self._subvolume, self._follows, self._root = subvolume, False, ""

    def _may_differ(self) -> bool:
        roots = tool("btrfs", "inspect-internal", "dump-tree", "-t", "root", self.volume).stdout
        default = re.search(r"location key \((\d+) ROOT_ITEM.*\n.*\n\s*name: default", roots)
        if default and (self._follows or (not self._root and default[1] == self._subvolume)):
            self._subvolume, self._follows = default[1], True
        name = "FS_TREE" if self._subvolume == "5" else self._subvolume
        if not (root := re.search(rf"item \d+ key \({name} ROOT_ITEM.*\n\s*(generation .* bytenr \d+)", roots)):
            raise UnreadableError(f"btrfs has no subvolume {self._subvolume}")
        before, self._root = self._root, root[1]
        return before != self._root

    def _copy_out(self, folder: Path) -> None:
        tool(
            "btrfs",
            "restore",
            "--symlinks",
            "--metadata",
            "--ignore-errors",
            "-r",
            self._subvolume,
            self.volume,
            folder,
        )
