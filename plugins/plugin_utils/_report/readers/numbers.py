"""Reads a spreadsheet's column of numbers, in whichever way its country writes them."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path

from ..._records.kinds import LARGEST
from ..._records.loaded import refuse

_OTHER = {".": ",", ",": "."}
_STYLES = {
    mark: re.compile(
        rf"\+?([1-9]\d?\d?(([{other}\s'\u2019])\d\d\d)(\3\d\d\d)*|\d+|(?=[{mark}]\d))([{mark}]\d*)?([eE][+-]?\d+)?"
    )
    for mark, other in _OTHER.items()
}


def read_numbers(path: Path, cells: Mapping[int, str], delimiter: str) -> dict[int, float]:
    """Takes each line's text. One value that can only be read in one way settles the decimal mark for all."""
    settled: dict[str, int] = {}
    doubtful = {}
    for line, text in cells.items():
        marks = [mark for mark, style in _STYLES.items() if style.fullmatch(text)]
        if not marks:
            refuse(path, line, f"the value {text!r:.40} is not a number above 0. For no figure, leave it empty.")
        if len(marks) == 1:
            settled.setdefault(marks[0], line)
        elif "." in text or "," in text:
            doubtful[line] = text
    if len(settled) > 1:
        refuse(path, settled[","], f"its value has a decimal comma, and line {settled['.']} a point. Use one of them.")
    # Spreadsheets use semicolons where the comma is the decimal mark.
    mark = next(iter(settled), "," if delimiter == ";" else ".")
    for line, text in doubtful.items():
        if not settled and mark not in text:
            small, large = _number(text, _OTHER[mark]), _number(text, mark)
            refuse(path, line, f"{text} can mean {small} or {large:.0f}. Write {text}0 or {large:.0f}.")
    numbers = {line: _number(text, mark) for line, text in cells.items()}
    for line, number in numbers.items():
        if not 1 / LARGEST < number < LARGEST:
            refuse(path, line, f"the value {cells[line]:.40} cannot be scored. For no figure, leave it empty.")
    return numbers


def _number(text: str, mark: str) -> float:
    return float(re.sub(rf"[{_OTHER[mark]}\s'\u2019]", "", text).replace(",", "."))
