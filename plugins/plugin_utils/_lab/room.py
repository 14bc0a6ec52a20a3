"""How many copies of a guest the controller has room for."""

from __future__ import annotations

import os
import re
import shutil
import tempfile
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import RigError

#: What QEMU needs beside its guest's memory, mostly for translated code.
EMULATOR_BYTES = 400 << 20
#: A copy's disk, and a sweep's view of it as partitions and as files.
DISKS_FOR_A_COPY = 3


class Room(NamedTuple):
    cores: int
    memory_bytes: int
    disk_bytes: int

    def copies(self, devices: int, memory_bytes: int, disk_bytes: int) -> int:
        """For one of so many devices, each of whose copies takes this much."""
        by_memory = self.memory_bytes // (memory_bytes + EMULATOR_BYTES)
        by_disk = self.disk_bytes // (DISKS_FOR_A_COPY * disk_bytes)
        return max(1, min(self.cores, by_memory, by_disk) // devices)

    def crowding(self, guests: int) -> float:
        """How many times slower than alone so many busy guests run."""
        return max(1, guests / self.cores)


def measure_room(folder: Path, group: Path = Path("/sys/fs/cgroup")) -> Room:
    """A container sees its host's cores and memory, and only its control group says how much of them it gets."""
    cores = len(os.sched_getaffinity(0))
    memory = 1024 * int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0])
    if len(quota := _numbers(group / "cpu.max")) == 2:
        cores = min(cores, max(1, quota[0] // quota[1]))
    return Room(cores, min([memory, *_numbers(group / "memory.max")]), shutil.disk_usage(folder).free)


def require_room_to_run(disk: Path) -> None:
    """For the device, its snapshot and one copy."""
    folder, needed = tempfile.gettempdir(), 3 * 512 * disk.stat().st_blocks
    if (free := shutil.disk_usage(folder).free) < needed:
        raise RigError(
            f"The lab device needs {needed / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f}. "
            "Make room, or set TMPDIR to a folder on a larger disk, such as /var/tmp."
        )


def _numbers(file: Path) -> list[int]:
    return [int(word) for word in file.read_text().split() if word.isdecimal()] if file.exists() else []
