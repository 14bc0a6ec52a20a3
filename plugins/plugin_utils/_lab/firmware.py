"""Stands in for a board's firmware: loads the boot files from the disk's own FAT partition."""

from __future__ import annotations

import struct
from dataclasses import dataclass
from pathlib import Path

from .host import run

SECTOR = 512


class UnbootableError(Exception):
    """The device's fault, not the rig's."""


@dataclass(frozen=True)
class BootFiles:
    kernel: Path
    initramfs: Path
    cmdline: str


def boot_partition_offset(disk: Path) -> int:
    with disk.open("rb") as file:
        mbr = file.read(SECTOR)
    if mbr[510:] != b"\x55\xaa":
        raise UnbootableError("the disk has no partition table")
    return int(struct.unpack_from("<I", mbr, 454)[0]) * SECTOR


async def load_boot_files(disk: Path, folder: Path) -> BootFiles:
    partition = f"{disk}@@{boot_partition_offset(disk)}"
    kernel, initramfs, cmdline = files = [folder / name for name in ("vmlinuz", "initrd.img", "cmdline.txt")]
    for file in files:
        file.unlink(missing_ok=True)
        copy = await run("env", "MTOOLS_SKIP_CHECK=1", "mcopy", "-i", partition, f"::{file.name}", file, timeout=30)
        if copy.returncode or not file.is_file():
            raise UnbootableError(f"cannot read {file.name}: {' '.join(copy.stdout.split())}")
        if not file.stat().st_size:
            raise UnbootableError(f"{file.name} is empty")
    line = cmdline.read_bytes()[:2048].partition(b"\0")[0].partition(b"\n")[0]
    return BootFiles(kernel, initramfs, line.decode("ascii", errors="ignore"))
