"""Reads config.txt as Raspberry Pi's documentation says that the firmware of a Pi 3 Model B does."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator

_MAX_LINE_LENGTH = 98
_MAX_INCLUDE_DEPTH = 8
_MODEL = re.compile(r"pi\d.*|cm\d.*|board-type=.*")
_PI3_FILTERS = ("pi3", "board-type=0x8", "board-type=0x08", "board-type=8")
_SETTING = re.compile(r"(initramfs) +([^ ]+)|(\w+) *= *(.*)")


def read_config(read: Callable[[str], bytes | None], *, tryboot: bool) -> dict[str, str]:
    """Returns the settings that apply. `read` reads a file of the FAT partition. A missing file is no error."""
    name = "tryboot.txt" if tryboot and read("tryboot.txt") is not None else "config.txt"
    settings: dict[str, str] = {}
    _apply(_lines(read(name)), read, settings, {}, tryboot, depth=0)
    return settings


def _lines(content: bytes | None) -> Iterator[str]:
    text = (content or b"").partition(b"\0")[0].decode("ascii", errors="replace")
    return (line[:_MAX_LINE_LENGTH].strip() for line in text.splitlines())


def _apply(
    lines: Iterator[str],
    read: Callable[[str], bytes | None],
    settings: dict[str, str],
    filters: dict[str, bool],
    tryboot: bool,
    depth: int,
) -> None:
    """Adds the lines' settings to `settings`.

    `filters` maps each active type of conditional filter to whether it matches. A filter replaces another of the same
    type.
    """
    for line in lines:
        if section := re.match(r"\[(.*?)\]", line):
            name = section[1].lower()
            if name == "all":
                filters.clear()
            elif _MODEL.fullmatch(name):
                filters["model"] = name in _PI3_FILTERS
            else:
                # The board has no screen, serial number or wired pin to match.
                filters[name.partition("=")[0]] = name == "tryboot" and tryboot
        elif not all(filters.values()):
            continue
        elif line.startswith("include ") and depth < _MAX_INCLUDE_DEPTH:
            _apply(_lines(read(line.split()[1])), read, settings, filters, tryboot, depth + 1)
        elif setting := _SETTING.match(line):
            settings["ramfsfile" if setting[1] else setting[3]] = setting[2] or setting[4]
