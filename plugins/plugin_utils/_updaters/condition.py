"""Reads the history that a device reports: self-repairs, boot fallbacks and unclean shutdowns."""

from __future__ import annotations

from collections.abc import Iterable

import msgspec

from .._records.kinds import ConditionFields
from .._records.record_file import parse_json
from .lines import after


def read_condition(lines: Iterable[str]) -> ConditionFields | None:
    """Returns None unless the device has given a complete and valid status."""
    try:
        return msgspec.convert(parse_json("".join(after("status", lines)[-1:])), ConditionFields)
    except msgspec.ValidationError:
        return None
