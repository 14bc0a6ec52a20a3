"""Lists an ext4 filesystem's files and where their data lies, fast enough to do so for every state."""

from __future__ import annotations

import functools
import mmap
import os
import stat
import struct
from collections.abc import Iterator
from typing import NamedTuple

_ROOT = 2
_HAS_EXTENTS, _IS_INLINE = 0x80000, 0x10000000
_META_GROUPS, _WIDE = 0x10, 0x80
_UNWRITTEN = 32768
_INODE = struct.Struct("<H2xI8xI12xI4x60s8xI")


class UnreadableError(Exception):
    """The filesystem is damaged, or uses a layout that is not read here."""


class Node(NamedTuple):
    mode: int
    size: int
    modified: int
    #: In bytes: the place in the file, the place on the volume, and the length.
    extents: tuple[tuple[int, int, int], ...]
    #: The target of a short link.
    inline: bytes


class Ext4:
    def __init__(self, volume: mmap.mmap) -> None:
        self._volume = volume
        inodes, first_block, shift, self._per_group = struct.unpack_from("<I16xII12xI", volume, 1024)
        self._inode_size, features = struct.unpack_from("<H6xI", volume, 1024 + 88)
        if volume[1080:1082] != b"\x53\xef" or features & _META_GROUPS:
            raise UnreadableError("the filesystem is not ext4, or has the feature meta_bg")
        self._block = 1024 << shift
        size = struct.unpack_from("<H", volume, 1024 + 254)[0] if features & _WIDE else 32
        self._tables = []
        for group in range(inodes // self._per_group):
            at = (first_block + 1) * self._block + group * size
            low, high = struct.unpack_from("<8xI28xI", volume, at)
            self._tables.append((low | (high << 32 if size > 32 else 0)) * self._block)

    def walk(self) -> dict[str, Node]:
        """Lists the files by path, each folder before what it holds."""
        nodes, folders, seen = {}, [("", self._node(_ROOT))], {_ROOT}
        try:
            for folder, own in folders:
                for name, number in _entries(b"".join(self._volume[at : at + size] for _, at, size in own.extents)):
                    nodes[path := f"{folder}/{name}"] = node = self._node(number)
                    if stat.S_ISDIR(node.mode) and number not in seen:
                        seen.add(number)
                        folders.append((path, node))
        except (IndexError, struct.error, RecursionError) as error:
            raise UnreadableError(f"the filesystem is damaged ({error})") from None
        return nodes

    def _node(self, number: int) -> Node:
        group, index = divmod(number - 1, self._per_group)
        fields = _INODE.unpack_from(self._volume, self._tables[group] + index * self._inode_size)
        mode, size, modified, flags, tree, high = fields
        if flags & _HAS_EXTENTS:
            return Node(mode, size | high << 32, modified, tuple(self._extents(tree)), b"")
        if size and (flags & _IS_INLINE or not stat.S_ISLNK(mode)):
            raise UnreadableError("the filesystem has files without extents, as with ext3 or inline_data")
        return Node(mode, size, modified, (), tree[:size])

    def _extents(self, tree: bytes) -> Iterator[tuple[int, int, int]]:
        count, depth = struct.unpack_from("<2xH2xH", tree)
        entries, block = tree[12 : 12 + 12 * count], self._block
        if depth:
            for low, high in struct.iter_unpack("<4xIH2x", entries):
                at = (low | high << 32) * block
                yield from self._extents(self._volume[at : at + block])
            return
        for first, length, high, low in struct.iter_unpack("<IHHI", entries):
            # An unwritten extent reads as NULs, as a hole does.
            if length <= _UNWRITTEN:
                yield first * block, (low | high << 32) * block, length * block


@functools.lru_cache(maxsize=20_000)
def _entries(folder: bytes) -> list[tuple[str, int]]:
    entries, at = [], 0
    while at < len(folder):
        number, length, size = struct.unpack_from("<IHB", folder, at)
        name = folder[at + 8 : at + 8 + size]
        if length < 12 or (number and (b"/" in name or b"\0" in name)):
            raise UnreadableError("a folder is damaged")
        if number and name not in (b"", b".", b".."):
            entries.append((os.fsdecode(name), number))
        at += length
    return entries
