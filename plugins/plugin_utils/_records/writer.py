"""Writes one device's records."""

from __future__ import annotations

import uuid
from collections.abc import Iterable

from .kinds import Head, KindT, Record, SystemFields
from .records import SCHEMA, now
from .store import RunFolder


class RecordWriter:
    def __init__(self, folder: RunFolder, site: str, host: str, label: str | None, distro: str | None) -> None:
        self.folder, self.site, self.host, self.label = folder, site, host, label
        #: These two are set once the device has been asked.
        self.distro = distro
        self.system: SystemFields | None = None
        #: The device's records in this run, with those of earlier tasks.
        self.records = folder.records_of(site, host)
        self._discarded: list[str] = []

    def discard(self, records: Iterable[Record]) -> None:
        """Has the next record replace these. The file keeps them, and readers leave them out."""
        for record in records:
            self._discarded += [record["id"], *record.get("replaces", ())]
        self.records = [record for record in self.records if record["id"] not in self._discarded]

    def head(self, kind: KindT) -> Head[KindT]:
        """The start of a new record."""
        head: Head[KindT] = {
            "schema": SCHEMA,
            "id": str(uuid.uuid4()),
            "kind": kind,
            "run": self.folder.name,
            "time": now(),
            "site": self.site,
            "host": self.host,
            "distro": self.distro or "unknown",
            "label": self.label or self.distro or self.host,
        }
        if self.system:
            head["system"] = self.system
        return head

    def write(self, *records: Record) -> None:
        if self._discarded and records:
            records[0]["replaces"], self._discarded = self._discarded, []
        self.folder.append(records)
        self.records += records
