"""Finds trials that were all cut before the update had touched a package. They cannot give a clean rate."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from .._records.kinds import ExperimentRecord, TrialRecord
from .._records.records import USUAL_KIND, WRITING_PHASES, device_of, is_counted, kind_of
from .._text import count_of

ADVICE = "Set resilience_phase=install, with no resilience_window, and run the trials again."


def all_before_install(records: Sequence[ExperimentRecord]) -> bool:
    """Whether there are counted trials, and each was cut while nothing was being written."""
    cut_devices = set()
    for trial in filter(is_counted, records):
        if not _is_before_install(trial):
            return False
        cut_devices.add(device_of(trial))
    # An updater that never reports an installation does its writing in whichever phase it has named.
    return bool(cut_devices) and all(
        any(mark["phase"] in WRITING_PHASES for mark in record["timeline"])
        for record in records
        if record["kind"] == "control" and record.get("timeline") and device_of(record) in cut_devices
    )


def _is_before_install(trial: TrialRecord) -> bool:
    kind = kind_of(trial)
    # A workload writes in every phase, and a disk that was filled early is still full when the packages come.
    is_idle = kind["workload"] == USUAL_KIND["workload"] and kind["fault"] != "disk_full"
    return is_idle and trial["cut"]["phase"] in ("refresh", "download")


def sentence(label: str, rates: Mapping[str, Any]) -> str:
    phases = ", ".join(f"{count:,} in {phase}" for phase, count in rates["phases_cut"].items())
    said = (
        f"{label} has no clean rate: every cut fell before the update had touched a package ({phases}), "
        "where nothing is written to the system."
    )
    if unclean := rates["trials"] - rates["outcomes"]["clean"]:
        said += f" Even so, {count_of(unclean, 'trial')} did not end clean."
    return f"{said} {ADVICE}"


def sentences(summary: Mapping[str, Any]) -> list[str]:
    return [sentence(label, rates) for label, rates in summary["resilience"].items() if rates["cut_before_install"]]
