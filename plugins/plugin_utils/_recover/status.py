"""Asks a device for its history, its services and its patch level, and reads none of its packaged files."""

from __future__ import annotations

from collections.abc import Sequence

from ...module_utils._errors import RigError
from .._device.shell import Shell
from .._records.kinds import PatchLevelFields
from .._settings.bench import Bench
from .._updaters.client import UpdaterClient
from .._updaters.condition import read_condition
from .._updaters.lines import after, error_of, read_examinations
from .repair import Health


def read_status(bench: Bench, updater: str, shell: Shell, log: list[str]) -> Health:
    client = UpdaterClient(updater, shell, bench.checks, ["status"], log.extend)
    result = client.run("status", "patch_level", "examine_services", services=bench.services or ())
    if result.status or not (condition := read_condition(result.lines)):
        raise RigError(f"The device cannot give its status ({error_of(result)}). Run recover --check.")
    seen = read_examinations(result.lines)[-1]
    return Health(
        "failing" if seen.findings else "answering",
        findings=[finding.fields() for finding in seen.findings],
        notes=[note.fields() for note in seen.notes],
        skipped_probes=list(seen.skipped),
        condition=condition,
        patch_level=_patch_level(result.lines),
    )


def _patch_level(lines: Sequence[str]) -> PatchLevelFields:
    def first(word: str) -> str | None:
        return next(iter(after(word, lines)), None)

    return {
        "tested_run": first("run"),
        "tested_at": first("time"),
        "changed_since": after("changed", lines),
        "rollout_step": first("at"),
    }
