"""Tells a whole boot file from a torn one, by what its own format says of its length."""

from __future__ import annotations

import struct

from ...module_utils._programs import ProgramResult, run_program
from .host import require

PACKERS = {b"\xfd7zXZ\0": ("xz", "xz-utils"), b"\x1f\x8b": ("gzip", "gzip"), b"\x28\xb5\x2f\xfd": ("zstd", "zstd")}
_KERNEL_SIGNS = {"amd64": (0x202, b"HdrS"), "arm64": (0x38, b"ARM\x64"), "arm": (0x24, b"\x18\x28\x6f\x01")}
_CPIO, _CPIO_HEADER, _CPIO_END = b"07070", 110, b"TRAILER!!!"


class TornError(Exception):
    """Says how, in words that follow the file's name."""


def packer_of(head: bytes) -> str | None:
    """The program that unpacks a file that starts so."""
    for sign, (tool, package) in PACKERS.items():
        if head.startswith(sign):
            require({tool: package})
            return tool
    return None


def _unpack(tool: str, data: bytes) -> ProgramResult:
    return run_program(tool, "-dc", stdin=data, timeout=600)


def _number(data: bytes, layout: str, at: int) -> int:
    if at + struct.calcsize(layout) > len(data):
        raise TornError("is cut short")
    return int(struct.unpack_from(layout, data, at)[0])


def _require_length(data: bytes, length: int) -> None:
    if len(data) < length:
        raise TornError(f"is cut short, at {len(data)} of {length} bytes")


def arch_of(kernel: bytes) -> str | None:
    """Of an unpacked kernel: amd64, arm64, or arm for 32 bits."""
    return next((name for name, (at, sign) in _KERNEL_SIGNS.items() if kernel[at : at + len(sign)] == sign), None)


def whole_kernel(data: bytes) -> bytes:
    """Returns it unpacked."""
    if tool := packer_of(data):
        unpacked = _unpack(tool, data)
        # Status 2 is gzip's warning of a signature after the end.
        if unpacked.returncode not in (0, 2):
            raise TornError("is cut short or garbled")
        data = unpacked.stdout_bytes
    arch = arch_of(data)
    if arch is None:
        raise TornError("is no kernel")
    if arch == "amd64":
        _require_length(data, 512 * (1 + data[0x1F1]) + 16 * _number(data, "<I", 0x1F4) - 15)
    elif arch == "arm64" and data.startswith(b"MZ"):
        _require_length(data, _end_of_sections(data))
    return data


def _end_of_sections(program: bytes) -> int:
    """Where the last section of a program for UEFI ends, in its file."""
    header = _number(program, "<I", 0x3C)
    table = header + 24 + _number(program, "<H", header + 20)
    entries = range(table, table + 40 * _number(program, "<H", header + 6), 40)
    return max((_number(program, "<I", at + 16) + _number(program, "<I", at + 20) for at in entries), default=0)


def whole_initramfs(data: bytes) -> bytes:
    """Returns it unpacked. It is a row of cpio archives, of which the last may be packed. Other packers pass."""
    if not data[:512].strip(b"\0"):
        raise TornError("is filled with NULs")
    rest = data
    while rest.startswith(_CPIO):
        rest = rest[_end_of_cpio(rest) :].lstrip(b"\0")
    tool = packer_of(rest)
    if tool is None:
        return data
    unpacked = _unpack(tool, rest)
    if unpacked.returncode and _CPIO_END not in unpacked.stdout_bytes[-4096:]:
        raise TornError("is cut short or garbled")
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
    raise TornError("is cut short or garbled")


def _padded(at: int) -> int:
    return at + -at % 4


def whole_device_tree(data: bytes) -> bytes:
    if not data.startswith(b"\xd0\x0d\xfe\xed"):
        raise TornError("is no device tree")
    _require_length(data, _number(data, ">I", 4))
    return data


def whole_firmware(data: bytes) -> bytes:
    """Of the firmware's own files, only start.elf states a length: it ends with its table of sections."""
    if not data.strip(b"\0"):
        raise TornError("is filled with NULs")
    if data.startswith(b"\x7fELF"):
        _require_length(data, _number(data, "<I", 32) + _number(data, "<H", 46) * _number(data, "<H", 48))
    return data
