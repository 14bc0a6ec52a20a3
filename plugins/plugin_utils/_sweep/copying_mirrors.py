"""Mirrors FAT and btrfs filesystems, by copying all their files out with their own tools."""

from __future__ import annotations

import filecmp
import re
import shutil
from pathlib import Path

from .ext4 import UnreadableError
from .mirror import Mirror, Ranges
from .tools import run_tool, run_tool_or_fail


class _CopyingMirror(Mirror):
    """Copies all files out again, and compares them with the last copy."""

    def refresh(self, written: Ranges) -> list[str]:
        if not self._may_differ():
            return []
        fresh = self.folder.with_suffix(".fresh")
        shutil.rmtree(fresh, ignore_errors=True)
        fresh.mkdir()
        self._copy_out(fresh)
        run_tool_or_fail("chmod", "-R", "u+rwX", fresh)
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


class FatMirror(_CopyingMirror):
    """Reads the partition as firmware does, with no fsck first."""

    def _copy_out(self, folder: Path) -> None:
        # One call for each, since a file that cannot be read would end a call for all.
        for name in run_tool("mdir", "-b", "-a", "-i", self.volume, "::/").stdout.splitlines():
            run_tool("mcopy", "-s", "-m", "-n", "-i", self.volume, name.rstrip("/"), folder)


class BtrfsMirror(_CopyingMirror):
    """Mirrors one subvolume as of the last commit. If that is the default at first, the mirror follows the default."""

    def __init__(self, volume: Path, folder: Path, subvolume: str) -> None:
        super().__init__(volume, folder)
        self._subvolume, self._follows, self._root = subvolume, False, ""

    def _may_differ(self) -> bool:
        roots = run_tool("btrfs", "inspect-internal", "dump-tree", "-t", "root", self.volume).stdout
        default = re.search(r"location key \((\d+) ROOT_ITEM.*\n.*\n\s*name: default", roots)
        if default and (self._follows or (not self._root and default[1] == self._subvolume)):
            self._subvolume, self._follows = default[1], True
        name = "FS_TREE" if self._subvolume == "5" else self._subvolume
        if not (root := re.search(rf"item \d+ key \({name} ROOT_ITEM.*\n\s*(generation .* bytenr \d+)", roots)):
            raise UnreadableError(f"btrfs has no subvolume {self._subvolume}")
        before, self._root = self._root, root[1]
        return before != self._root

    def _copy_out(self, folder: Path) -> None:
        options = ("--symlinks", "--metadata", "--ignore-errors")
        run_tool("btrfs", "restore", *options, "-r", self._subvolume, self.volume, folder)
