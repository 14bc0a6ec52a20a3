"""Text for people to read."""

from __future__ import annotations

import re
import textwrap
from collections.abc import Sequence
from decimal import Decimal

WIDTH = 120


def printable(text: object) -> str:
    """Blanks control characters, so that a device's words cannot move the cursor or pass for our own lines."""
    return "".join(character if character.isprintable() else " " for character in str(text))


def undirected(text: str) -> str:
    """Removes the marks that turn the rest of a line round, which a label could bring into our sentences."""
    return re.sub("[\u202a-\u202e\u2066-\u2069]", "", text)


def columns(rows: Sequence[Sequence[object]]) -> list[str]:
    """Aligns the rows under the first one. The last column takes the width that is left, and wraps."""
    cells = [[printable(cell) for cell in row] for row in rows]
    widths = [max(len(row[index]) for row in cells) for index in range(len(cells[0]) - 1)]
    room = max(30, WIDTH - sum(widths) - 2 * len(widths))
    cells.insert(1, ["-" * width for width in (*widths, min(room, max(len(row[-1]) for row in cells)))])
    lines = []
    for *head, last in cells:
        start = "".join(cell.ljust(width + 2) for cell, width in zip(head, widths, strict=True))
        first, *rest = textwrap.wrap(last, room, break_on_hyphens=False) or [""]
        lines += [(start + first).rstrip(), *(" " * len(start) + more for more in rest)]
    return lines


def figure(value: float) -> str:
    """Formats a number with four significant digits or all those before the point, and never an exponent."""
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{Decimal(f'{value:.4g}'):f}"


def megabytes(size: int) -> str:
    """Formats a number of bytes."""
    return f"{size / 1e6:,.1f} MB" if size >= 100_000 else f"{size / 1e3:.0f} kB"


def count_of(count: int, noun: str) -> str:
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def listed(names: Sequence[str], separator: str = ", ", most: int = 8) -> str:
    return separator.join(names[:most]) + (f" and {len(names) - most} more" if len(names) > most else "")
