"""Works out how many copies of a guest the controller can run."""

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


class Capacity(NamedTuple):
    cores: int
    memory_bytes: int
    disk_bytes: int

    def copies(self, devices: int, memory_bytes: int, disk_bytes: int) -> int:
        """Returns the number of copies for each of `devices`, given the memory and disk that one copy takes."""
        by_memory = self.memory_bytes // (memory_bytes + EMULATOR_BYTES)
        by_disk = self.disk_bytes // (DISKS_FOR_A_COPY * disk_bytes)
        return max(1, min(self.cores, by_memory, by_disk) // devices)

    def crowding(self, guests: int) -> float:
        """Returns the factor by which busy guests slow each other down."""
        return max(1, guests / self.cores)


def measure_capacity(folder: Path, group: Path = Path("/sys/fs/cgroup")) -> Capacity:
    """Measures the free resources. In a container, only the cgroup shows its share of the host's."""
    cores = len(os.sched_getaffinity(0))
    memory = 1024 * int(re.findall(r"MemAvailable: *(\d+)", Path("/proc/meminfo").read_text())[0])
    if len(quota := _numbers(group / "cpu.max")) == 2:
        cores = min(cores, max(1, quota[0] // quota[1]))
    return Capacity(cores, min([memory, *_numbers(group / "memory.max")]), shutil.disk_usage(folder).free)


def require_free_space(disk: Path) -> None:
    """Fails unless TMPDIR has space for the device's disk, its snapshot and one copy."""
    folder, needed = tempfile.gettempdir(), 3 * 512 * disk.stat().st_blocks
    if (free := shutil.disk_usage(folder).free) < needed:
        raise RigError(
            f"The lab device needs {needed / 1e9:.1f} GB in {folder}, which has {free / 1e9:.1f}. "
            "Free some space, or set TMPDIR to a folder on a larger disk, such as /var/tmp."
        )


def _numbers(file: Path) -> list[int]:
    return [int(word) for word in file.read_text().split() if word.isdecimal()] if file.exists() else []
