"""Copies a user's image to a raw disk. An image that is not a whole disk is refused as early as possible."""

from __future__ import annotations

import asyncio
import io
import json
import os
import shutil
import subprocess
import time
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NoReturn, cast

from ...module_utils._errors import InputError
from ...module_utils._programs import run_program
from .boot_formats import decompressor_for
from .host import require, run
from .partitions import HEAD_BYTES, kind_of, read_table

#: As on a card that is larger than its image, the system can grow into this.
SPARE_BYTES = 4 << 30
#: A dump of a large card is mostly empty, so at most this much free space is required beforehand.
_MAX_REQUIRED_BYTES = 8 << 30
_PIECE, _BLOCK = 1 << 24, 1 << 16
_PROGRESS_SECONDS = 10
_QCOW2 = b"QFI\xfb"
_FORMATS = "Use a whole disk with an MBR or a GPT, raw or qcow2, as it is or packed with xz, gzip, zstd or zip."


def check_image(image: Path) -> int:
    """Refuses an image whose start or end shows that it is unusable. Returns the minimum size of its disk."""
    with _unpacking(image) as (stream, _, size):
        head = stream.read(HEAD_BYTES)
    return (size or 0) if head.startswith(_QCOW2) else _check_disk(image, head, size)


async def copy_image(image: Path, disk: Path, say: Callable[[str], None]) -> None:
    size = check_image(image)
    if shutil.disk_usage(disk.parent).free < min(size, _MAX_REQUIRED_BYTES):
        _refuse_for_disk_space(image, disk, size)
    try:
        await _write_sparse(image, disk, say)
    except OSError:
        if shutil.disk_usage(disk.parent).free < _PIECE:
            _refuse_for_disk_space(image, disk, size)
        raise
    with disk.open("rb") as file:
        is_qcow2 = file.read(len(_QCOW2)) == _QCOW2
    if is_qcow2:
        await _convert(image, disk.rename(disk.with_name("qcow2")), disk)
    with disk.open("rb") as file:
        _check_disk(image, file.read(HEAD_BYTES), disk.stat().st_size)


def enlarge(disk: Path, *, as_card: bool) -> None:
    """Adds spare space to the disk. QEMU accepts an SD card only if its size is a power of two."""
    size = disk.stat().st_size + SPARE_BYTES
    os.truncate(disk, 1 << (size - 1).bit_length() if as_card else size + -size % 512)


def _check_disk(image: Path, head: bytes, size: int | None) -> int:
    kind, partitions = kind_of(head), read_table(io.BytesIO(head))
    if kind == "iso":
        raise InputError(f"The image {image} is an ISO, which installs a system. Use the disk that it has installed.")
    # A FAT partition starts much like a table, and a disk that was once one filesystem can keep its magic bytes.
    if kind and (not partitions or kind.startswith("fat")):
        raise InputError(
            f"The image {image} is one partition ({kind}), with no partition table and no way to boot. "
            "Use the whole card or disk: /dev/mmcblk0, say, and not /dev/mmcblk0p2."
        )
    if not partitions:
        raise InputError(f"The image {image} is of an unknown format. {_FORMATS} qemu-img convert reads others.")
    end = max(partition.start + partition.size for partition in partitions)
    if size is not None and size < end:
        _refuse_as_truncated(image, f"it has {size:,} bytes, and its last partition ends at {end:,}")
    return size or end


def _refuse_as_truncated(image: Path, evidence: str) -> NoReturn:
    raise InputError(f"The image {image} is truncated or damaged ({evidence}). Download or copy it again.") from None


def _refuse_for_disk_space(image: Path, disk: Path, size: int) -> NoReturn:
    free = shutil.disk_usage(disk.parent).free
    raise InputError(
        f"The image {image} unpacks to {size / 1e9:.1f} GB, and the cache has {free / 1e9:.1f} GB free. "
        "Free some space, or set XDG_CACHE_HOME to a folder on another disk."
    ) from None


@contextmanager
def _unpacking(image: Path) -> Iterator[tuple[IO[bytes], Callable[[], float], int | None]]:
    """Yields the unpacked content, a function for the share that has been read, and the size if that is known."""
    with image.open("rb", buffering=0) as file:
        head, total = os.pread(file.fileno(), 8, 0), max(1, image.stat().st_size)

        def share() -> float:
            return file.tell() / total

        if head.startswith(b"PK\3\4"):
            try:
                with zipfile.ZipFile(file) as archive:
                    member = max(archive.infolist(), key=lambda member: member.file_size)
                    with archive.open(member) as stream:
                        yield stream, share, member.file_size
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                _refuse_as_truncated(image, str(error))
            except RuntimeError as error:
                raise InputError(f"The image {image} cannot be unpacked here ({error}). Unzip it first.") from None
        elif tool := decompressor_for(head):
            size = _size_in_xz(image) if tool == "xz" else None
            pipes = {"stdin": file, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
            with subprocess.Popen([tool, "-dc"], **pipes) as process:  # type: ignore[call-overload]
                try:
                    yield process.stdout, share, size
                    if not process.stdout.read(1) and process.wait() == 1:
                        _refuse_as_truncated(image, process.stderr.read().decode().strip())
                finally:
                    process.kill()
        else:
            yield cast("IO[bytes]", io.BufferedReader(file)), share, total


def _size_in_xz(image: Path) -> int:
    """Returns the uncompressed size, which xz stores at the file's end."""
    listing = run_program("xz", "--robot", "--list", image)
    if listing.returncode:
        _refuse_as_truncated(image, "xz finds no end")
    return int(listing.stdout.splitlines()[-1].split("\t")[4])


async def _write_sparse(image: Path, disk: Path, say: Callable[[str], None]) -> None:
    told, empty = time.monotonic(), bytes(_BLOCK)
    with _unpacking(image) as (stream, share, _), disk.open("wb") as file:
        while piece := await asyncio.to_thread(stream.read, _PIECE):
            for at in range(0, len(piece), _BLOCK):
                if (block := piece[at : at + _BLOCK]) == empty:
                    file.seek(_BLOCK, os.SEEK_CUR)
                else:
                    file.write(block)
            if time.monotonic() > told + _PROGRESS_SECONDS:
                told = time.monotonic()
                say(f"unpacking: {share():.0%} read, {file.tell() / 1e9:.1f} GB of the disk so far")
        file.truncate()


async def _convert(image: Path, source: Path, disk: Path) -> None:
    require({"qemu-img": "qemu-utils"})

    async def qemu_img(*arguments: str | Path) -> str:
        done = await run("qemu-img", *arguments, timeout=3600)
        if done.returncode:
            raise InputError(
                f"The image {image} could not be copied ({done.stdout}). "
                "Check that it is whole, and that the cache (XDG_CACHE_HOME) has room for it."
            )
        return done.stdout

    info = json.loads(await qemu_img("info", "--output=json", "-f", "qcow2", source))
    if "backing-filename" in info or "data-file" in info.get("format-specific", {}).get("data", {}):
        raise InputError(
            f"The image {image} depends on another file, whose changes the lab would miss. "
            "Make it whole with: qemu-img convert -O qcow2 IMAGE NEW"
        )
    # A missing end would read as NULs.
    if "ERROR" in (await run("qemu-img", "check", "-f", "qcow2", source, timeout=3600)).stdout:
        _refuse_as_truncated(image, "qemu-img check finds errors")
    await qemu_img("convert", "-f", "qcow2", "-O", "raw", source, disk)
    source.unlink()
