"""A run's folder on the controller."""

from __future__ import annotations

import fcntl
import hashlib
import itertools
import json
import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import IO, Self
from urllib.parse import quote

from ...module_utils._errors import InputError, RigError
from . import record_file
from .kinds import Record
from .loaded import LoadedResults

# A file name has 255 bytes, and a file that is being written needs some for its affixes.
_LONGEST_NAME = 240


def require_writable(results: Path, name: str | None) -> None:
    """Leaves nothing behind, so that check mode can ask too."""
    if name is not None and (name in (".", "..") or "/" in name):
        raise InputError(f"testbed_run is {name!r}. Set it to a plain name; testbed_results_dir says where it goes.")
    folder = results / (name or "")
    try:
        tempfile.TemporaryFile(dir=next(path for path in (folder, *folder.parents) if path.exists())).close()
    except OSError as error:
        raise _unwritable(folder, error) from None


def _unwritable(folder: Path, error: OSError) -> InputError:
    return InputError(
        f"Results cannot be written to {folder}: {error.strerror}. "
        "Set testbed_results_dir to a folder that you can write to."
    )


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path, self.name = path, path.name
        self.records_file = path / "records.jsonl"

    @classmethod
    def create(cls, results: Path, name: str | None) -> Self:
        """Opens the named run, or makes one that is named for the time and that no other run shares."""
        require_writable(results, name)
        stamp = datetime.now(UTC).strftime("%Y%m%dT%H%M%SZ")
        try:
            results.mkdir(parents=True, exist_ok=True)
            for number in itertools.count(1):
                path = results / (name or stamp + (f"-{number}" if number > 1 else ""))
                try:
                    path.mkdir(exist_ok=name is not None)
                    break
                except FileExistsError:
                    if name:
                        raise
            folder = cls(path)
            folder.records_file.open("ab").close()
        except OSError as error:
            raise _unwritable(results, error) from None
        return folder

    def logs(self, host: str) -> Path:
        return self.path / "logs" / _file_name(host)

    def log(self, host: str, name: str) -> IO[str]:
        with _writing(self.logs(host)):
            self.logs(host).mkdir(parents=True, exist_ok=True)
            return (self.logs(host) / f"{name}.log").open("a", encoding="utf-8", errors="backslashreplace")

    def append(self, records: Iterable[Mapping[str, object]]) -> None:
        """Appends the records under a lock, and flushes them to the disk."""
        lines = b"".join(json.dumps(record, allow_nan=False).encode() + b"\n" for record in records)
        if not lines:
            return
        with _writing(self.records_file), self.records_file.open("a+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX)
            size = file.seek(0, os.SEEK_END)
            # A line that a crash left torn must not swallow the next one.
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                lines = b"\n" + lines
            file.write(lines)
            file.flush()
            os.fsync(file.fileno())

    def append_missing(self, records: Iterable[Mapping[str, object]]) -> None:
        """Appends the records whose ids are not stored yet. Unlike `append`, this reads the whole file."""
        with _writing(self.records_file), self.records_file.open("rb") as file:
            stored = {line.get("id") for line in map(record_file.parse_json, file) if isinstance(line, dict)}
        self.append({record["id"]: record for record in records if record["id"] not in stored}.values())

    def read(self) -> LoadedResults:
        loaded = LoadedResults()
        if self.records_file.exists():
            record_file.read(self.records_file, loaded)
        return loaded

    def records(self) -> list[Record]:
        """The run's records of the kinds that this release knows."""
        return self.read().records

    def records_of(self, site: str, host: str) -> list[Record]:
        if not self.records_file.exists():
            return []
        return [record for record in record_file.read_host(self.records_file, host) if record["site"] == site]

    def write_facts(self, host: str, records: Sequence[Mapping[str, object]]) -> None:
        write_json(self.path / "facts" / f"{_file_name(host)}.json", {"testbed_records": records})


def write_json(path: Path, value: object) -> None:
    write_text(path, json.dumps(value, indent=2, allow_nan=False) + "\n")


def write_text(path: Path, text: str) -> None:
    write_lines(path, [text])


def write_lines(path: Path, lines: Iterable[str]) -> None:
    """Writes a file whole or not at all, and flushes it."""
    with _writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        partial = path.with_name(f".{path.name}.{os.getpid()}")
        with partial.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
            file.writelines(lines)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RigError(f"{path} cannot be written: {error.strerror}. Make room or correct the permissions.") from None


def _file_name(host: str) -> str:
    name = quote(host, safe="")
    if len(name) > _LONGEST_NAME or name in (".", ".."):
        return f"{name[: _LONGEST_NAME - 17]}-{hashlib.sha256(host.encode()).hexdigest()[:16]}"
    return name
