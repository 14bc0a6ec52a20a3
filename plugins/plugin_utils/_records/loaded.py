"""The results that have been read from record files, CSV and Phoronix files."""

from __future__ import annotations

import hashlib
import json
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO, Any, Literal, NoReturn, NotRequired

from ...module_utils._errors import InputError
from .kinds import SCHEMA, FigureFields, Head, MeasurementRecord, Record


@dataclass
class LoadedResults:
    by_id: dict[str, Record] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    files: list[Path] = field(default_factory=list)
    #: Where the logs of each run, site and host are.
    folders: dict[tuple[str, str, str], Path] = field(default_factory=dict)
    #: Records of kinds that this release does not know.
    unknown: list[dict[str, Any]] = field(default_factory=list)
    #: How often each figure has come from CSV, and a digest of each of those files.
    tabulated: Counter[bytes] = field(default_factory=Counter)
    tables: set[bytes] = field(default_factory=set)

    @property
    def records(self) -> list[Record]:
        return list(self.by_id.values())


class ImportedFigure(FigureFields):
    """A figure from another format, with as much of a record's head as that gives."""

    label: str
    id: NotRequired[str]
    run: NotRequired[str]
    site: NotRequired[str]
    host: NotRequired[str]


class Importer:
    """Makes records of another format's figures. Equal figures that share `seen` are samples, and others are one."""

    def __init__(self, path: Path, loaded: LoadedResults, seen: Counter[bytes] | None = None) -> None:
        self._loaded, self._run = loaded, path.parent.name if path.stem == "composite" else path.stem
        self._seen: Counter[bytes] = Counter() if seen is None else seen

    def add(self, figure: ImportedFigure) -> None:
        names = ("label", "category", "metric", "unit", "better", "samples", "engine", "site", "host")
        digest = hashlib.sha256(ascii([figure.get(name) for name in names]).encode()).digest()[:16]
        if "id" not in figure:
            self._seen[digest] += 1
        head: Head[Literal["measurement"]] = {
            "schema": SCHEMA,
            "id": f"{digest.hex()}-{self._seen[digest]}",
            "kind": "measurement",
            "time": "",
            "run": self._run,
            "site": "imported",
            "host": figure["label"],
            "distro": "unknown",
            "label": figure["label"],
        }
        record: MeasurementRecord = {**head, **figure}
        self._loaded.by_id.setdefault(record["id"], record)


def open_text(path: Path, errors: str) -> IO[str]:
    """Opens a file in UTF-8, UTF-16 or UTF-32, with or without a byte-order mark."""
    with path.open("rb") as file:
        encoding = json.detect_encoding(file.read(4))
    return path.open(encoding=encoding, errors=errors)


def refuse(path: Path, line: int | None, cause: str) -> NoReturn:
    raise InputError(f"{path}{f', line {line}' if line else ''}: {cause}")
