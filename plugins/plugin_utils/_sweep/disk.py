"""The recorded disk, moved from state to state, with its filesystems as folders."""

from __future__ import annotations

import os
import re
import stat
import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, NamedTuple

from ...module_utils._errors import InputError
from .._updaters.lines import after
from .._updaters.overlay_root import REAL_ROOT
from .copying_mirrors import BtrfsMirror, FatMirror
from .ext4_mirror import Ext4Mirror
from .mirror import Mirror
from .states import SECTOR, State, Write
from .tools import run_tool_or_fail

#: Run in the guest, for `read_mounts`.
MOUNTS = """
sed 's/^/mount /' /proc/self/mountinfo
cd /sys/class/block && for name in *; do
    case $name in
    vda?* | mmcblk?p*) echo "device /dev/$name $(cat "$name/dev" "$name/start" "$name/size" | xargs)" ;;
    loop*) [ ! -e "$name/loop" ] || echo "device /dev/$name $(cat "$name/dev") 0 0 $(cat "$name/loop/backing_file")" ;;
    esac
done
"""


class Mount(NamedTuple):
    target: str
    kind: str
    #: The position of its partition, in bytes.
    start: int
    size: int
    #: For a loop device, the backing file in the root filesystem.
    file: str
    #: The folder of the filesystem that is mounted; for btrfs, the subvolume's id.
    part: str


def read_mounts(lines: Sequence[str]) -> list[Mount]:
    """Returns the filesystems that can be read without the guest, the root first. An overlay's root is the real one."""
    devices = {}
    for line in after("device", lines):
        name, numbers, start, size, *file = line.split(" ", 4)
        devices[name] = devices[numbers] = int(start) * SECTOR, int(size) * SECTOR, "".join(file)
    mounts, root = {}, "nothing"
    for line in after("mount", lines):
        (_, _, numbers, part, target, *_), (kind, source, options) = (it.split(" ") for it in line.split(" - ", 1))
        root = f"{kind} on {source}" if target == "/" else root
        target = "/" if target == REAL_ROOT else target
        if (device := devices.get(numbers) or devices.get(source)) is None or "\\" in target + part:
            continue
        if kind == "btrfs":
            mounts[target] = Mount(target, kind, *device, "".join(re.findall(r"subvolid=(\d+)", options)))
        elif kind in ("ext4", "vfat") and not device[2]:
            mounts[target] = Mount(target, kind, *device, part)
    if "/" not in mounts:
        raise InputError(
            f"The device's root is {root}, and a sweep reads only ext4 and btrfs on a plain partition. "
            "Use the playbook resilience instead."
        )
    return sorted(mounts.values(), key=lambda mount: len(mount.target))


def write_state(start: Path, log_file: Path, log: Sequence[Write], state: State, disk: Path) -> None:
    """Writes a state as a whole disk, to boot."""
    disk.unlink(missing_ok=True)
    run_tool_or_fail("cp", "--reflink=auto", "--sparse=always", start, disk)
    with log_file.open("rb") as source, disk.open("r+b") as target:
        for write in (*log[: state.whole], *state.torn_writes(log)):
            os.pwrite(target.fileno(), os.pread(source.fileno(), write.length, write.position), write.offset)


@dataclass
class _Partition:
    start: int
    size: int
    file: Path
    #: The byte ranges that its mirrors have yet to look at.
    written: list[tuple[int, int]] = field(default_factory=list)


class Disk:
    """The recorded disk at one state. Moving to a later state is cheap, and moving back is not.

    Each partition is a file of its own, as e2fsck requires.
    """

    def __init__(
        self, start: Path, log_file: Path, log: Sequence[Write], mounts: Sequence[Mount], scratch: Path
    ) -> None:
        self._start, self._log_file, self._log = start, log_file, log
        self._partitions = {
            it.start: _Partition(it.start, it.size, scratch / f"at-{it.start}") for it in mounts if it.size
        }
        self._mounts, self._scratch = mounts, scratch
        self._mirrors: dict[Mirror, Mount] = {}
        #: Each mount point, and the folder that shows it.
        self.folders: dict[str, Path] = {}
        for mount in mounts:
            self.folders[mount.target] = self._mirror(mount, scratch / f"tree-{len(self.folders)}")
        self._applied = 0
        self._copy_start()
        for partition in self._partitions.values():
            partition.written.append((0, partition.size))

    def show(self, state: State) -> list[str]:
        """Updates the folders to a state. Returns the paths that differ from the previous state."""
        if state.whole < self._applied or any(mirror.has_modified_volume for mirror in self._mirrors):
            self._copy_start()
        with self._log_file.open("rb") as source, tempfile.TemporaryFile(dir=self._scratch) as before:
            self._apply(self._log[self._applied : state.whole], source)
            self._applied, torn, undo = state.whole, list(state.torn_writes(self._log)), []
            for partition, at, length, _ in self._pieces(torn):
                with partition.file.open("rb") as file:
                    undo.append(Write(partition.start + at, length, before.tell()))
                    before.write(os.pread(file.fileno(), length, at))
            before.flush()
            self._apply(torn, source)
            try:
                return self._refresh()
            finally:
                self._apply(undo, before)

    def _mirror(self, mount: Mount, folder: Path) -> Path:
        volume = Path(f"{self.folders['/']}{mount.file}") if mount.file else self._partitions[mount.start].file
        mirror: Mirror
        if mount.kind == "btrfs":
            mirror = BtrfsMirror(volume, folder, mount.part)
        elif first := next((other for other in self._mirrors if other.volume == volume), None):
            return Path(f"{first.folder}{mount.part}")
        else:
            mirror = (Ext4Mirror if mount.kind == "ext4" else FatMirror)(volume, folder)
        self._mirrors[mirror] = mount
        return folder if mount.kind == "btrfs" else Path(f"{folder}{mount.part}")

    def _copy_start(self) -> None:
        for partition in self._partitions.values():
            span = f"skip={partition.start} count={partition.size} iflag=skip_bytes,count_bytes bs=64K conv=sparse"
            run_tool_or_fail("dd", f"if={self._start}", f"of={partition.file}", *span.split())
        for partition, at, length, _ in self._pieces(self._log[: self._applied]):
            partition.written.append((at, at + length))
        for mirror in self._mirrors:
            mirror.has_modified_volume = False
        self._applied = 0

    def _pieces(self, writes: Iterable[Write]) -> Iterable[tuple[_Partition, int, int, int]]:
        """Splits writes by partition. Yields the partition, the offset in it, the length and the offset in the log."""
        for write in writes:
            for it in self._partitions.values():
                first, last = max(write.offset, it.start), min(write.offset + write.length, it.start + it.size)
                if first < last:
                    yield it, first - it.start, last - first, write.position + first - write.offset

    def _apply(self, writes: Iterable[Write], source: IO[bytes]) -> None:
        for partition, at, length, position in self._pieces(writes):
            with partition.file.open("r+b") as file:
                os.pwrite(file.fileno(), os.pread(source.fileno(), length, position), at)
            partition.written.append((at, at + length))

    def _refresh(self) -> list[str]:
        changed: list[str] = []
        for mirror, mount in self._mirrors.items():
            written = [] if mount.file else self._partitions[mount.start].written
            if written or mount.file in changed:
                changed += filter(None, (self._mounted_path(mount, path) for path in mirror.refresh(written)))
        for partition in self._partitions.values():
            partition.written.clear()
        return changed

    def _mounted_path(self, mount: Mount, path: str) -> str | None:
        """Returns where the device sees a path of this mount's filesystem, if it does.

        OSTree mounts several folders of one partition: a deployment as the root, and the partition's top as /sysroot.
        """
        if mount.kind == "btrfs":
            return mount.target.rstrip("/") + path
        holders = [it for it in self._mounts if it.start == mount.start and path.startswith(it.part.rstrip("/") + "/")]
        nearest = max(holders, key=lambda it: len(it.part), default=None)
        return nearest.target.rstrip("/") + path.removeprefix(nearest.part.rstrip("/")) if nearest else None


def describe_missing_content(folders: dict[str, Path], path: str) -> str | None:
    """Says whether a file is missing, empty or filled with NULs. Returns None if the file has content."""
    target = max((target for target in folders if path.startswith(target.rstrip("/") + "/")), key=len)
    file = folders[target] / path[len(target) :].lstrip("/")
    try:
        if not stat.S_ISREG(file.lstat().st_mode):
            return None
        with file.open("rb") as opened:
            start = opened.read(4096)
    except OSError:
        return "is missing"
    return None if start.strip(b"\0") else "is filled with NULs" if start else "is empty"
