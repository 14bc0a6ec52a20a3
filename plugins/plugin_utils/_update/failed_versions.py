"""The controller's memory of package versions that have failed on a device. It outlasts the results folder."""

from __future__ import annotations

import hashlib
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

import msgspec

from ...module_utils._errors import InputError
from .._paths import state_root
from .._records.store import write_json
from .._text import listed
from .changes import NONE, Change

#: The device's own memory, and with apt its block on those versions. files/updaters/rollout writes them.
CLEAR_ON_DEVICE = "sudo rm -f /var/lib/edgelab-testbed/failed-versions /etc/apt/preferences.d/edgelab-failed-versions"


@dataclass
class Failure:
    """The content of one file. Nothing tells which package of an update was at fault, so all of them are in it."""

    site: str
    host: str
    run: str
    updater: str
    #: "NAME VERSION"
    versions: list[str]
    #: If not, a later run may still find the device well on these versions.
    is_rolled_back: bool


def new_versions(changes: Iterable[Change]) -> list[str]:
    return [change.package for change in changes if change.new != NONE]


def remember(failure: Failure) -> None:
    name = hashlib.sha256(msgspec.json.encode([failure.site, failure.host, failure.versions])).hexdigest()[:16]
    write_json(_folder() / f"{name}.json", msgspec.to_builtins(failure))


def forget(site: str, host: str, versions: Collection[str]) -> None:
    """For a device that has been seen to be well on these versions."""
    for file, failure in read_failures().items():
        is_open = (failure.site, failure.host) == (site, host) and not failure.is_rolled_back
        if is_open and set(failure.versions) <= set(versions):
            file.unlink(missing_ok=True)


def why_blocked(updater: str, versions: Collection[str], resuming: Collection[str] = ()) -> str | None:
    """`resuming` has the hosts whose unfinished update may yet turn out well in this run."""
    found = {
        file: failure
        for file, failure in read_failures().items()
        if failure.updater == updater
        and set(failure.versions) & set(versions)
        and (failure.is_rolled_back or failure.host not in resuming)
    }
    if not found:
        return None
    first = next(iter(found.values()))
    shared = listed([version for version in first.versions if version in versions], ", ", 3)
    return (
        f"An update that failed on {first.host} in the run {first.run} also had {shared}. If another package was at "
        f"fault, delete {' and '.join(map(str, found))} on the controller."
    )


def read_failures() -> dict[Path, Failure]:
    failures = {}
    for file in sorted(_folder().glob("*.json")):
        try:
            failures[file] = msgspec.json.decode(file.read_bytes(), type=Failure)
        except FileNotFoundError:
            # Another host's task has just removed it.
            continue
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"{file} lists failed versions, and cannot be read: {error}. Mend or delete it.") from None
    return failures


def _folder() -> Path:
    return state_root() / "failed-versions"
