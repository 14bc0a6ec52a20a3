"""Reads and writes only the data of a disk's file, so that the time does not grow with its empty space."""

from __future__ import annotations

import asyncio
import errno
import os
import sys
import time
from collections.abc import AsyncIterator, Callable, Iterable, Iterator
from pathlib import Path
from typing import IO

PIECE_BYTES = 1 << 24
_BLOCK_BYTES = 1 << 16
_PROGRESS_SECONDS = 10
#: An offset, and the bytes that are there.
Piece = tuple[int, bytes]


def pieces_of_file(file: IO[bytes], first: int = 0, last: int = sys.maxsize) -> Iterator[Piece]:
    """Reads a buffered file, or a part of it, without its holes. The pieces keep to the blocks' boundaries."""
    at = first
    while True:
        try:
            start = file.seek(at, os.SEEK_DATA)
        except OSError as error:
            if error.errno == errno.ENXIO:
                return
            raise
        if start >= last:
            return
        end = file.seek(start, os.SEEK_HOLE)
        start = file.seek(max(at, start - start % _BLOCK_BYTES))
        at = min(end + -end % _BLOCK_BYTES, start + PIECE_BYTES, last)
        yield start, file.read(at - start)


def pieces_of_stream(stream: IO[bytes]) -> Iterator[Piece]:
    at = 0
    while content := stream.read(PIECE_BYTES):
        yield at, content
        at += len(content)


def nonzero_blocks(piece: Piece) -> Iterator[Piece]:
    start, content = piece
    for at in range(0, len(content), _BLOCK_BYTES):
        if (block := content[at : at + _BLOCK_BYTES]) != bytes(len(block)):
            yield start + at, block


def write_piece(file: IO[bytes], piece: Piece) -> None:
    """Writes into a hole, and leaves a hole where the piece is empty."""
    for offset, block in nonzero_blocks(piece):
        file.seek(offset)
        file.write(block)


async def copy_range(source: Path, start: int, size: int, target: Path, target_start: int) -> None:
    """Copies a part of a file into a hole of another, which must exist."""
    with source.open("rb") as reader, target.open("r+b") as writer:
        for offset, content in pieces_of_file(reader, start, start + size):
            await asyncio.sleep(0)
            write_piece(writer, (offset - start + target_start, content))


async def with_progress(pieces: Iterable[Piece], report: Callable[[int], None]) -> AsyncIterator[Piece]:
    """Lets the task be cancelled between pieces, and reports the offset that has been reached now and then."""
    reported = time.monotonic()
    for start, content in pieces:
        await asyncio.sleep(0)
        yield start, content
        if time.monotonic() > reported + _PROGRESS_SECONDS:
            reported = time.monotonic()
            report(start + len(content))
