"""Identifies a user's image by its content, since a download changes the date."""

from __future__ import annotations

import hashlib
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from .._paths import cache_key
from .cache import Cache
from .sparse import nonzero_blocks, pieces_of_file, with_progress

#: File times are coarse, on FAT to 2 s. A file that has changed this recently can change again and keep its times.
_SETTLED_NS = 2_000_000_000


class _FileVersion(NamedTuple):
    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int


async def image_digest(image: Path, cache: Cache, say: Callable[[str], None]) -> str:
    """Returns a digest that is the same whether or not the file is sparse. An unchanged file is read only once."""
    version = _version_of(image)
    if time.time_ns() - version.ctime_ns < _SETTLED_NS:
        return await _read_digest(image, version, say)

    async def build(out: Path) -> None:
        (out / "digest").write_text(await _read_digest(image, version, say))

    entry = await cache.entry(f"digest-{cache_key([], str(image))}", cache_key([], *version), build)
    return (entry / "digest").read_text()


def _version_of(image: Path) -> _FileVersion:
    status = image.stat()
    return _FileVersion(status.st_dev, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)


async def _read_digest(image: Path, version: _FileVersion, say: Callable[[str], None]) -> str:
    def report(offset: int) -> None:
        say(f"checking whether the image has changed: {offset / max(version.size, offset):.0%} read")

    digest = hashlib.sha256(version.size.to_bytes(8))
    with image.open("rb") as file:
        async for piece in with_progress(pieces_of_file(file), report):
            for offset, block in nonzero_blocks(piece):
                digest.update(offset.to_bytes(8))
                digest.update(block)
    if _version_of(image) != version:
        raise InputError(f"The image {image} changed while it was read. Run again when nothing writes to it.")
    return digest.hexdigest()
