"""A disk's partition table, and what each partition holds."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import IO, NamedTuple

SECTOR = 512
_GPT_TYPE = 0xEE
#: The offset and the magic bytes of each kind of content.
_MAGIC = {
    "luks": (0, b"LUKS\xba\xbe"),
    "squashfs": (0, b"hsqs"),
    "ext4": (1080, b"\x53\xef"),
    "btrfs": (0x10040, b"_BHRfS_M"),
    "iso": (0x8001, b"CD001"),
    "fat32": (82, b"FAT32   "),
    "fat16": (54, b"FAT1"),
}
#: This much of a disk or a partition is enough to identify it.
HEAD_BYTES = 1 << 17


class Partition(NamedTuple):
    """A partition's position, in bytes."""

    start: int
    size: int


def read_table(disk: IO[bytes]) -> list[Partition]:
    """The partitions of an MBR or a GPT, in the table's order."""
    mbr, gpt = disk.read(SECTOR), disk.read(SECTOR).ljust(SECTOR)
    rows = list(struct.iter_unpack("<4xB3xII", mbr[446:510])) if mbr[510:] == b"\x55\xaa" else []
    if any(kind == _GPT_TYPE for kind, _, _ in rows):
        if not gpt.startswith(b"EFI PART"):
            return []
        table, count = struct.unpack_from("<QI", gpt, 72)
        disk.seek(min(table * SECTOR, disk.seek(0, 2)))
        entries = [struct.unpack("<Q24xQQ80x", disk.read(128).ljust(128, b"\0")) for _ in range(min(count, 128))]
        rows = [(kind, first, last + 1 - first) for kind, first, last in entries]
    return [Partition(first * SECTOR, sectors * SECTOR) for kind, first, sectors in rows if kind]


def partitions_of(disk: Path) -> list[Partition]:
    with disk.open("rb") as file:
        return read_table(file)


def kind_of(head: bytes) -> str | None:
    """Identifies a filesystem from the first bytes of a partition, or of a whole file."""
    return next((kind for kind, (at, magic) in _MAGIC.items() if head[at : at + len(magic)] == magic), None)


def head_of(disk: Path, partition: Partition) -> bytes:
    with disk.open("rb") as file:
        file.seek(partition.start)
        return file.read(HEAD_BYTES)
