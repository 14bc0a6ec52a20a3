"""Finds how much of the hardening a device has."""

from __future__ import annotations

from pathlib import Path
from typing import TypedDict

from ...module_utils._errors import InputError
from .._provision.device import ManagedDevice
from .._updaters.lines import after
from .._updaters.script import HARDEN_FOLDER


class HardeningSurvey(TypedDict):
    updater: str
    #: The facts that survey.sh prints.
    has: list[str]
    dnf_plugins: list[str]
    #: The SHA-256 of each file that hardening made.
    files: dict[str, str]


def survey_hardening(device: ManagedDevice, role_files: Path, updater: str) -> HardeningSurvey:
    seen = device.run((role_files / "made.sh").read_text() + (role_files / "survey.sh").read_text())
    has = after("has", seen)
    if "repair" in has:
        raise InputError(
            f"The device is repairing itself. Run this again when {HARDEN_FOLDER}/log says that it has finished."
        )
    files = {path: digest for digest, _, path in (line.partition("  ") for line in after("file", seen))}
    return {"updater": updater, "has": has, "dnf_plugins": after("plugins", seen), "files": files}
