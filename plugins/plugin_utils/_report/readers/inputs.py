"""Finds the files that a report is asked to read, and hands each to its reader."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path

from ....module_utils._errors import InputError
from ..._records import record_file
from ..._records.loaded import LoadedResults, open_text, refuse
from ..report import SHEETS
from . import csv_file, phoronix_file

Reader = Callable[[Path, LoadedResults], None]
MOST_MEGABYTES = 300
#: CSV and XML hold far more figures in a megabyte.
MOST_IMPORTED_MEGABYTES = 50


def read_inputs(paths: Sequence[Path]) -> LoadedResults:
    loaded = LoadedResults()
    try:
        files = {file.resolve(): file for path in paths for file in _files(path)}.values()
        readers = {file: _reader(file) for file in files}
        _require_within(MOST_MEGABYTES, "inputs", list(files))
        _require_within(MOST_IMPORTED_MEGABYTES, "CSV and XML", [f for f in files if readers[f] != record_file.read])
        # A record says more than the row that was exported from it.
        loaded.files = sorted(files, key=lambda file: readers[file] != record_file.read)
        for file in loaded.files:
            readers[file](file, loaded)
    except OSError as error:
        raise InputError(f"{error.filename} cannot be read: {error.strerror}. Mend it, or leave it out.") from None
    if not loaded.by_id:
        raise InputError(" ".join([f"There are no results in {', '.join(map(str, paths))}.", *loaded.warnings]))
    return loaded


def newest_run(results: Path) -> Path:
    if runs := [file for file in results.glob("*/records.jsonl") if file.stat().st_size]:
        return max(runs, key=lambda file: file.stat().st_mtime).parent
    raise InputError(f"There is no run in {results}. Set report_inputs to a run's folder, or to a file of results.")


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    if not path.is_dir():
        refuse(path, None, "there is no such file or folder. Correct report_inputs.")
    found = sorted(filter(_holds_results, path.rglob("*")))
    if not found:
        refuse(path, None, "this folder holds no record file, Phoronix result or CSV. Correct report_inputs.")
    return found


def _holds_results(file: Path) -> bool:
    suffix = file.suffix.lower()
    if suffix not in (".jsonl", ".xml", ".csv") or file.name.startswith((".", "~$")) or not file.is_file():
        return False
    if suffix == ".xml":
        return file.name == "composite.xml" or "<PhoronixTestSuite" in _start(file)
    return file.name not in SHEETS or not file.with_name("summary.json").exists()


def _start(file: Path) -> str:
    with open_text(file, "replace") as text:
        return text.read(4000).lstrip()


def _reader(file: Path) -> Reader:
    start = _start(file)
    if start.startswith(("PK\3\4", "\ufffd\ufffd\x11")):
        refuse(file, None, 'it is a workbook or an archive. Unpack it, or save it as "CSV UTF-8".')
    if start.startswith("{") or file.suffix.lower() in (".jsonl", ".json"):
        return record_file.read
    return phoronix_file.read if start.startswith("<") else csv_file.read


def _require_within(most: int, what: str, files: list[Path]) -> None:
    sizes = {file: file.stat().st_size / 1e6 for file in files}
    if (total := sum(sizes.values())) > most:
        largest = max(sizes, key=sizes.__getitem__)
        raise InputError(
            f"A report reads at most {most} MB of {what}, and these come to {total:,.0f} MB. "
            f"The largest is {largest}. Make several reports of fewer files."
        )
