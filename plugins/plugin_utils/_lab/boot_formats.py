"""Detects truncated or damaged boot files, by the lengths that their own formats declare."""

from __future__ import annotations

import struct

from ...module_utils._programs import ProgramResult, run_program
from .host import require

DECOMPRESSORS = {
    b"\xfd7zXZ\0": ("xz", "xz-utils"),
    b"\x1f\x8b": ("gzip", "gzip"),
    b"\x28\xb5\x2f\xfd": ("zstd", "zstd"),
    # pzstd starts with a frame that holds no data.
    b"\x50\x2a\x4d\x18": ("zstd", "zstd"),
}
_KERNEL_MAGIC = {"amd64": (0x202, b"HdrS"), "arm64": (0x38, b"ARM\x64"), "arm": (0x24, b"\x18\x28\x6f\x01")}
_CPIO, _CPIO_HEADER, _CPIO_END = b"07070", 110, b"TRAILER!!!"


class DamagedFileError(Exception):
    """The message describes the damage, in words that follow the file's name."""


def decompressor_for(head: bytes) -> str | None:
    """Returns the program that decompresses a file with these first bytes."""
    for magic, (tool, package) in DECOMPRESSORS.items():
        if head.startswith(magic):
            require({tool: package})
            return tool
    return None


def decompress_command(tool: str) -> list[str]:
    """By default zstd refuses a window above 128 MB, which `zstd --long` can make."""
    return [tool, "-dc", "--long=31"] if tool == "zstd" else [tool, "-dc"]


def _decompress(tool: str, data: bytes) -> ProgramResult:
    return run_program(*decompress_command(tool), stdin=data, timeout=600)


def _number(data: bytes, layout: str, at: int) -> int:
    if at + struct.calcsize(layout) > len(data):
        raise DamagedFileError("is cut short")
    return int(struct.unpack_from(layout, data, at)[0])


def _require_length(data: bytes, length: int) -> None:
    if len(data) < length:
        raise DamagedFileError(f"is cut short, at {len(data)} of {length} bytes")


def arch_of(kernel: bytes) -> str | None:
    """Returns an uncompressed kernel's architecture: amd64, arm64, or arm for 32 bits."""
    return next((name for name, (at, magic) in _KERNEL_MAGIC.items() if kernel[at : at + len(magic)] == magic), None)


def check_kernel(data: bytes) -> bytes:
    """Returns the uncompressed kernel."""
    if tool := decompressor_for(data):
        unpacked = _decompress(tool, data)
        # Status 2 is gzip's warning of a signature after the end.
        if unpacked.returncode not in (0, 2):
            raise DamagedFileError("is cut short or garbled")
        data = unpacked.stdout_bytes
    arch = arch_of(data)
    if arch is None:
        raise DamagedFileError("is no kernel")
    if arch == "amd64":
        _require_length(data, 512 * (1 + data[0x1F1]) + 16 * _number(data, "<I", 0x1F4) - 15)
    elif arch == "arm64" and data.startswith(b"MZ"):
        _require_length(data, _end_of_sections(data))
    return data


def _end_of_sections(program: bytes) -> int:
    """Returns the file offset at which the last section of a UEFI program ends."""
    header = _number(program, "<I", 0x3C)
    table = header + 24 + _number(program, "<H", header + 20)
    entries = range(table, table + 40 * _number(program, "<H", header + 6), 40)
    return max((_number(program, "<I", at + 16) + _number(program, "<I", at + 20) for at in entries), default=0)


def check_initramfs(data: bytes) -> bytes:
    """Returns the uncompressed initramfs.

    An initramfs is a series of cpio archives, of which the last may be compressed. An unknown compression passes.
    """
    if not data[:512].strip(b"\0"):
        raise DamagedFileError("is filled with NULs")
    rest = data
    while rest.startswith(_CPIO):
        rest = rest[_end_of_cpio(rest) :].lstrip(b"\0")
    tool = decompressor_for(rest)
    if tool is None:
        return data
    unpacked = _decompress(tool, rest)
    if unpacked.returncode and _CPIO_END not in unpacked.stdout_bytes[-4096:]:
        raise DamagedFileError("is cut short or garbled")
    return data[: -len(rest)] + unpacked.stdout_bytes


def _end_of_cpio(data: bytes) -> int:
    at = 0
    while data.startswith(_CPIO, at):
        try:
            size, name_size = int(data[at + 54 : at + 62], 16), int(data[at + 94 : at + 102], 16)
        except ValueError:
            break
        name = data[at + _CPIO_HEADER : at + _CPIO_HEADER + name_size - 1]
        at = _padded(_padded(at + _CPIO_HEADER + abs(name_size)) + abs(size))
        if name == _CPIO_END:
            return at
    raise DamagedFileError("is cut short or garbled")


def _padded(at: int) -> int:
    return at + -at % 4


def check_device_tree(data: bytes) -> bytes:
    if not data.startswith(b"\xd0\x0d\xfe\xed"):
        raise DamagedFileError("is no device tree")
    _require_length(data, _number(data, ">I", 4))
    return data


def check_firmware(data: bytes) -> bytes:
    """Checks a file of the Pi's firmware. Only start.elf declares a length, by its table of sections."""
    if not data.strip(b"\0"):
        raise DamagedFileError("is filled with NULs")
    if data.startswith(b"\x7fELF"):
        _require_length(data, _number(data, "<I", 32) + _number(data, "<H", 46) * _number(data, "<H", 48))
    return data
