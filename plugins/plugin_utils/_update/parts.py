"""Finds the folders of a tested run, which several machines may each have run a part of."""

from __future__ import annotations

from pathlib import Path

from ...module_utils._errors import InputError
from .._records.kinds import Record
from .._records.store import RunFolder
from .._text import listed


def read_parts(source: Path) -> dict[Path, list[Record]]:
    """`source` is a run's folder, or a folder of such folders. Returns the records of each."""
    try:
        is_whole = RunFolder(source).records_file.exists()
        folders = [source] if is_whole else sorted(file.parent for file in source.glob("*/records.jsonl"))
        parts = {folder: RunFolder(folder).records() for folder in folders}
    except OSError as error:
        raise InputError(f"update_from cannot be read: {error.filename}: {error.strerror}.") from None
    if not any(parts.values()):
        runs = sorted((str(file.parent) for file in source.parent.glob("*/records.jsonl")), reverse=True)
        nearby = f", such as {listed(runs, most=3)}" if runs else ""
        raise InputError(f"There is no run in {source}. Set update_from to a run's folder{nearby}.")
    if not is_whole and (others := [folder.name for folder, records in parts.items() if not _has_trials(records)]):
        runs = [str(folder) for folder, records in reversed(parts.items()) if _has_trials(records)]
        raise InputError(
            f"{source} does not hold the parts of one run, since {listed(others, most=3)} planned no trial. "
            f"Set update_from to a run's folder{f', such as {listed(runs, most=3)}' if runs else ''}."
        )
    return parts


def _has_trials(records: list[Record]) -> bool:
    return any(record["kind"] == "plan" for record in records)
