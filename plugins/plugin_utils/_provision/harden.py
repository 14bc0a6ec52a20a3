"""Looks at a device's hardening, and writes its files. The role harden has the order of the steps."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import PurePosixPath
from typing import TypedDict

from ...module_utils._errors import InputError
from .._paths import FILES, ROLES, cache_key, collection_version
from .._updaters import script
from .._updaters.lines import after
from .device import ManagedDevice, writing
from .harden_boot import BootState

HEALING = ("apt", "pacman", "dnf")
STORE = script.HARDEN_FOLDER
_FILES = ROLES / "harden/files"
_PROGRAMS = "/usr/local/lib/edgelab-harden"
_UNIT = "edgelab-heal.service"
_STATUS_UNIT = "edgelab-status.service"
#: It may hold a token.
_NOTIFY = f"{STORE}/notify"
#: Made by other steps of the role.
_NOT_WRITTEN = (f"/etc/systemd/system/multi-user.target.wants/{_UNIT}", "/etc/nix/nix.conf")


class Survey(TypedDict):
    updater: str
    #: Whether this updater has a self-repair.
    heals: bool
    #: The facts that survey.sh prints.
    has: list[str]
    sets_watchdog: bool
    dnf_plugins: list[str]
    #: The SHA-256 of each file that hardening made.
    files: dict[str, str]


def survey(device: ManagedDevice, updater: str) -> Survey:
    seen = device.run(_script("made.sh") + _script("survey.sh"))
    has = after("has", seen)
    if "repair" in has:
        raise InputError(f"It is repairing itself. Run this again when {STORE}/log says that it has finished.")
    return {
        "updater": updater,
        "heals": updater in HEALING,
        "has": has,
        "sets_watchdog": "watchdog" in has and "own watchdog" not in has,
        "dnf_plugins": after("plugins", seen),
        "files": {path: digest for digest, _, path in (line.partition("  ") for line in after("file", seen))},
    }


def version() -> str:
    """The collection's version, and a digest that tells apart two states of it whose hardening differs."""
    sources = [path for folder in (_FILES, FILES / "updaters") for path in sorted(folder.rglob("*"))]
    return (
        f"{collection_version()}+{cache_key(path for path in sources if path.is_file() and path.suffix != '.pyc')[:7]}"
    )


def wanted_files(
    updater: str, sets_watchdog: bool, dnf_plugins: Sequence[str], boot: BootState, notify: str | None = None
) -> dict[str, str]:
    """The hardening's files, by their paths on the device. A hook comes after the program that it calls."""
    files = _self_repair_files(updater, notify) if updater in HEALING else {}
    trees = ["heal", updater] if updater in HEALING else []
    if boot not in ("off", "ubuntu"):
        files[f"{_PROGRAMS}/updater"] = f"{updater}\n"
        trees += ["rescue", f"rescue-{updater}"]
    if boot in ("wanted", "selected"):
        files[f"{_PROGRAMS}/examine-boot"] = script.assemble(updater, {"STORE": STORE}, "examine_boot")
        trees.append("boot")
    if sets_watchdog:
        trees.append("watchdog")
    for name in trees:
        tree = _FILES / name
        paths = sorted((path for path in tree.rglob("*") if path.is_file()), reverse=True)
        files |= {f"/{path.relative_to(tree)}": path.read_text() for path in paths}
    if init := files.get(f"{_PROGRAMS}/init"):
        # The system's shell may be among the casualties, and ansible-test allows a collection no other first line.
        files[f"{_PROGRAMS}/init"] = init.replace("#!/bin/sh", f"#!{_PROGRAMS}/busybox sh", 1)
    if updater == "dnf":
        for folder in dnf_plugins:
            files[f"{folder}/edgelab_harden.py"] = _script("dnf_plugin.py")
    if files or updater == "nix":
        files[f"{STORE}/version"] = f"{version()}\n"
    return files


def _self_repair_files(updater: str, notify: str | None) -> dict[str, str]:
    # apt is to see the kept packages as its only source.
    settings = {"STORE": STORE, "FROZEN": "1" if updater == "apt" else "", "IS_SELF_REPAIR": "1"}
    files = {
        f"{_PROGRAMS}/record": script.assemble(updater, {"STORE": STORE}, "hook"),
        f"{_PROGRAMS}/repair": script.assemble(updater, settings, "adopt", "repair", "revive"),
        f"{_PROGRAMS}/status": script.assemble(updater, {}, "publish", "notify", parts=["status"]),
    }
    if notify:
        files[_NOTIFY] = f"{notify}\n"
    return files


def write_files(device: ManagedDevice, files: Mapping[str, str], digests: Mapping[str, str]) -> None:
    """Writes the files that differ, and removes others of ours, such as a setting that the system now makes itself."""
    stale = {path: text for path, text in files.items() if digests.get(path) != _digest(text)}
    wanted = {*files, *_NOT_WRITTEN}
    if f"{_PROGRAMS}/init" in files:
        wanted.add(f"{_PROGRAMS}/busybox")
    unwanted = [path for path in reversed(list(digests)) if path not in wanted]
    changes = {**stale, **dict.fromkeys(unwanted)}
    if not changes:
        return
    steps = [_script("made.sh")]
    for path, text in stale.items():
        steps += [shlex.join(["folder", str(PurePosixPath(path).parent)]), shlex.join(["made", path])]
        if path == _NOTIFY:
            steps.append(f"(umask 077; {writing(path, text)})")
        else:
            steps.append(writing(path, text, is_program=text.startswith("#!")))
    steps += [writing(path, None) for path in unwanted]
    if any("system.conf.d" in path or (digests and path.endswith(".service")) for path in changes):
        steps.append("systemctl daemon-reload")
    if f"{_PROGRAMS}/status" in files and f"{_PROGRAMS}/heal" in digests:
        steps.append(f"systemctl restart {_STATUS_UNIT}")
    hidden = (f"{_PROGRAMS}/busybox", _NOTIFY)
    device.note_diffs({path: text for path, text in changes.items() if path not in hidden})
    device.change(f"write {len(changes)} files of the hardening", "\n".join(steps))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _script(name: str) -> str:
    return (_FILES / name).read_text(encoding="utf-8")
