"""Copies a user's image to a raw disk. An image that is not a whole disk is refused as early as possible."""

from __future__ import annotations

import asyncio
import errno
import io
import json
import os
import re
import shutil
import subprocess
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

from ...module_utils._errors import InputError, RigError
from ...module_utils._programs import run_program
from .._text import listed
from .boot_formats import decompress_command, decompressor_for
from .host import require, run
from .partitions import HEAD_BYTES, kind_of, read_table
from .sparse import Piece, pieces_of_file, pieces_of_stream, with_progress, write_piece

#: As on a card that is larger than its image, the system can grow into this.
SPARE_BYTES = 4 << 30
#: A dump of a large card is mostly empty, so at most this much free space is required beforehand.
_MAX_REQUIRED_BYTES = 8 << 30
#: Unpacking stops while this much is still free, since other programs write to the cache's disk too.
_RESERVE_BYTES = 1 << 29
_POLL_SECONDS = 0.05
_QCOW2 = b"QFI\xfb"
_FORMATS = "Use a whole disk with an MBR or a GPT, raw or qcow2, as it is or packed with xz, gzip, zstd or zip."
_PACKED_IMAGE = re.compile(r".*\.(img|raw|wic|qcow2)\.(xz|gz|zst|bz2|zip)", re.IGNORECASE)


class _Content(NamedTuple):
    """An image's unpacked content. Read either `stream` or `pieces`."""

    stream: IO[bytes]
    pieces: Iterator[Piece]
    #: None if the format does not store the size.
    size: int | None
    #: The share of the image's file that has been read.
    share: Callable[[], float]


def check_image(image: Path) -> int:
    """Refuses an image whose start or end shows that it is unusable. Returns the minimum size of its disk."""
    with _unpacking(image) as content:
        head = content.stream.read(HEAD_BYTES)
    return (content.size or 0) if head.startswith(_QCOW2) else _check_disk(image, head, content.size)


async def copy_image(image: Path, disk: Path, say: Callable[[str], None]) -> None:
    """Leaves no file behind if it fails or is cancelled."""
    size, free, qcow2 = check_image(image), shutil.disk_usage(disk.parent).free, disk.with_name("unpacked.qcow2")
    # The holes of a file that is not packed need no room.
    needed = min(size, image.stat().st_blocks * 512) if size == image.stat().st_size else size
    if free < min(needed, _MAX_REQUIRED_BYTES) + _RESERVE_BYTES:
        _refuse_for_disk_space(image, f"unpacks to {needed / 1e9:.1f} GB", free)
    try:
        await _write_sparse(image, disk, say)
        if _head_of(disk).startswith(_QCOW2):
            await _convert(image, disk.rename(qcow2), disk)
        _check_disk(image, _head_of(disk), disk.stat().st_size)
    except BaseException as error:
        disk.unlink(missing_ok=True)
        if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
            _refuse_for_disk_space(image, "has more data than fits", free)
        raise
    finally:
        qcow2.unlink(missing_ok=True)


def enlarge(disk: Path, *, as_card: bool) -> None:
    """Adds spare space to the disk. QEMU accepts an SD card only if its size is a power of two."""
    size = disk.stat().st_size + SPARE_BYTES
    os.truncate(disk, 1 << (size - 1).bit_length() if as_card else size + -size % 512)


def _head_of(disk: Path) -> bytes:
    with disk.open("rb") as file:
        return file.read(HEAD_BYTES)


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


def _refuse_for_disk_space(image: Path, need: str, free: int) -> NoReturn:
    raise InputError(
        f"The image {image} {need}, and the cache has {free / 1e9:.1f} GB free. The lab also keeps "
        f"{_RESERVE_BYTES / 1e9:.1f} GB in reserve. Free some space, or set XDG_CACHE_HOME to a folder on another disk."
    ) from None


def _require_reserve(disk: Path) -> None:
    if shutil.disk_usage(disk.parent).free < _RESERVE_BYTES:
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


@contextmanager
def _unpacking(image: Path) -> Iterator[_Content]:
    with image.open("rb", buffering=0) as file:
        head, total = os.pread(file.fileno(), 8, 0), max(1, image.stat().st_size)

        def share() -> float:
            return file.tell() / total

        if head.startswith(b"PK\3\4"):
            try:
                with zipfile.ZipFile(file) as archive:
                    member = _image_in_zip(image, archive)
                    with _open_member(archive, member) as stream:
                        yield _Content(stream, pieces_of_stream(stream), member.file_size, share)
            except (zipfile.BadZipFile, zlib.error, EOFError) as error:
                _refuse_as_truncated(image, str(error))
            except RuntimeError as error:
                raise InputError(f"The image {image} cannot be unpacked here ({error}). Unzip it first.") from None
        elif tool := decompressor_for(head):
            size = _size_in_xz(image) if tool == "xz" else None
            with _decompressing(image, file, tool) as stream:
                yield _Content(stream, pieces_of_stream(stream), size, share)
        else:
            stream = io.BufferedReader(file)
            yield _Content(stream, pieces_of_file(stream), total, share)


@contextmanager
def _decompressing(image: Path, file: IO[bytes], tool: str) -> Iterator[IO[bytes]]:
    pipes = {"stdin": file, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(decompress_command(tool), **pipes) as process:  # type: ignore[call-overload]
        try:
            yield process.stdout
            # Status 2 is a warning, as of bytes after the end.
            status = 0 if process.stdout.read(1) else process.wait()
            if status < 0:
                raise RigError(f"{tool} was killed while it unpacked {image}. Check the free memory, and run again.")
            if status not in (0, 2):
                _refuse_as_truncated(image, process.stderr.read().decode().strip())
        finally:
            process.kill()


def _image_in_zip(image: Path, archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    """Returns the only whole disk in the archive. With none, returns the largest file, whose refusal says why."""
    # A boot sector alone has a partition table too, and macOS names its small files after the real ones.
    large = [member for member in archive.infolist() if member.file_size > HEAD_BYTES]
    disks = [member for member in large if _PACKED_IMAGE.fullmatch(member.filename) or _is_disk(archive, member)]
    if len(disks) > 1:
        raise InputError(
            f"The zip {image} holds {len(disks)} disk images: {listed([member.filename for member in disks])}. "
            "Unzip it, and name the one to test."
        )
    return max(disks or archive.infolist(), key=lambda member: member.file_size)


def _is_disk(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> bool:
    with _open_member(archive, member) as stream:
        head = stream.read(HEAD_BYTES)
    with suppress(InputError):
        return head.startswith(_QCOW2) or _check_disk(Path(member.filename), head, None) > 0
    return False


def _open_member(archive: zipfile.ZipFile, member: zipfile.ZipInfo) -> IO[bytes]:
    # zipfile does not limit the output of these two, so one read could take all of a disk's empty space into memory.
    if member.compress_type in (zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA):
        raise NotImplementedError("the zip uses bzip2 or LZMA")
    return archive.open(member)


def _size_in_xz(image: Path) -> int:
    """Returns the uncompressed size, which xz stores at the file's end."""
    listing = run_program("xz", "--robot", "--list", image)
    if listing.returncode:
        _refuse_as_truncated(image, "xz finds no end")
    return int(listing.stdout.splitlines()[-1].split("\t")[4])


async def _write_sparse(image: Path, disk: Path, say: Callable[[str], None]) -> None:
    def report(offset: int) -> None:
        say(f"unpacking: {content.share():.0%} read, {offset / 1e9:.1f} GB of the disk so far")

    end = 0
    with _unpacking(image) as content, disk.open("wb") as file:
        async for start, piece in with_progress(content.pieces, report):
            _require_reserve(disk)
            write_piece(file, (start, piece))
            end = start + len(piece)
        file.truncate(content.size or end)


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
    conversion = asyncio.create_task(qemu_img("convert", "-f", "qcow2", "-O", "raw", source, disk))
    try:
        while not conversion.done():
            await asyncio.wait([conversion], timeout=_POLL_SECONDS)
            _require_reserve(disk)
    finally:
        conversion.cancel()
        await asyncio.gather(conversion, return_exceptions=True)
    conversion.result()
