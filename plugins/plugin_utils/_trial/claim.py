"""Keeps two hosts, or two runs, off one outlet. A claim names its owner, and so ends when that process does."""

from __future__ import annotations

import fcntl
import hashlib
import json
from contextlib import suppress
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError, RigError
from ...module_utils._power.options import PowerOptions
from .._paths import cache_root


def claim(outlet: PowerOptions, host: str, owner: int) -> None:
    """Takes options that are pinned to one outlet, and the id of the run's process."""
    where = outlet.commands.off if outlet.commands else f"{outlet.host}:{outlet.port}/{outlet.outlet}"
    try:
        holder = _hold(where, host, owner)
    except OSError as error:
        raise RigError(
            f"The device's outlet cannot be claimed ({error}). Set XDG_CACHE_HOME to another folder."
        ) from None
    if holder["owner"] != owner:
        raise InputError(
            f"Another run (process {holder['owner']}) is using its outlet, for {holder['hosts'][0]}. Let it end first."
        )
    if others := [name for name in holder["hosts"] if name != host]:
        raise InputError(f"The device has the same outlet as {others[0]}. Give each host its own in testbed_power.")


def claim_results(logs: Path, host: str, owner: int) -> None:
    """Keeps a second run of the same name from taking a host that has no result yet for one that has failed."""
    with suppress(OSError):
        if (other := _hold(str(logs.resolve()), host, owner)["owner"]) != owner:
            raise InputError(
                f"Another run of this name (process {other}) is testing this host. "
                "Let it end first, or give testbed_run a new name."
            )


def _hold(where: str, host: str, owner: int) -> dict[str, Any]:
    """Takes the claim if it is free. Returns its holder."""
    key, path = hashlib.sha256(where.encode()).hexdigest(), cache_root() / "claims.json"
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+", encoding="utf-8") as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        file.seek(0)
        claims = _live_claims(file.read())
        holder = claims.setdefault(key, {"hosts": [], "owner": owner, "birth": _process_start(owner)})
        if holder["owner"] == owner and host not in holder["hosts"]:
            holder["hosts"].append(host)
        file.truncate(0)
        json.dump(claims, file)
    return holder


def _live_claims(text: str) -> dict[str, dict[str, Any]]:
    try:
        claims = json.loads(text)
    except ValueError:
        return {}
    return {key: holder for key, holder in claims.items() if _process_start(holder["owner"]) == holder["birth"]}


def _process_start(process: int) -> str | None:
    """Tells a process from a later one with the same id. None once it has ended."""
    try:
        state, *fields = Path(f"/proc/{process}/stat").read_text(errors="replace").rpartition(")")[2].split()
        return None if state == "Z" else f"{boot_id()} {fields[18]}"
    except OSError:
        return None


def boot_id() -> str:
    """The controller's boot id."""
    return Path("/proc/sys/kernel/random/boot_id").read_text().strip()
