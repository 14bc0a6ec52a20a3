"""Builds a boot record for each outage of a host, from what a playbook's tasks did."""

from __future__ import annotations

from collections.abc import Callable
from datetime import datetime
from typing import Literal

from .kinds import BootRecord, Head, PlugFields
from .records import timestamp


class OutageTracker:
    """Follows one host.

    An outage lasts from a power cut or a reboot until the host answers, however many more cuts that takes. Its record
    then collects the tasks that fail, until the next outage begins.
    """

    def __init__(self, new_head: Callable[[], Head[Literal["boot"]]]) -> None:
        self._new_head = new_head
        self._began = datetime.min
        self.records: list[BootRecord] = []

    def power_went_off(self, task: str, moment: datetime, plug: PlugFields) -> None:
        record = self._unanswered() or self._begin("power_cut", task, moment)
        record["power_off"] = record["power_off"] or timestamp(moment)
        record["power_on"] = record["answered"] = None
        record["power_cycles"] += 1
        record["plug"] = plug or record["plug"]

    def power_returned(self, moment: datetime) -> None:
        if (record := self._unanswered()) and is_without_power(record):
            record["power_on"] = timestamp(moment)

    def reboot_began(self, task: str, moment: datetime) -> None:
        # The host has taken the command, so any earlier outage is over.
        self.tried_to_reach(moment, answered=True)
        self._begin("reboot", task, moment)

    def tried_to_reach(self, moment: datetime, answered: bool) -> None:
        # A host that has no power cannot be blamed for its silence.
        if (record := self._unanswered()) and not is_without_power(record):
            record["answered"] = answered
            if answered:
                record["answered_at"] = timestamp(moment)
                record["downtime"] = round(max(0, (moment - self._began).total_seconds()), 1)

    def task_failed(self, task: str, result: str) -> None:
        if self.records:
            self.records[-1]["failed_tasks"].append({"task": task, "result": result})

    def _unanswered(self) -> BootRecord | None:
        return self.records[-1] if self.records and not self.records[-1]["answered"] else None

    def _begin(self, cause: str, task: str, moment: datetime) -> BootRecord:
        self._began = moment
        record: BootRecord = {
            **self._new_head(),
            "cause": cause,
            "task": task,
            "power_off": None,
            "power_on": None,
            "power_cycles": 0,
            "answered": None,
            "answered_at": None,
            "downtime": None,
            "failed_tasks": [],
            "plug": {},
        }
        record["time"] = timestamp(moment)
        self.records.append(record)
        return record


def is_without_power(record: BootRecord) -> bool:
    return record["power_off"] is not None and record["power_on"] is None
