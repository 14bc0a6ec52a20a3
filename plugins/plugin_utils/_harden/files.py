"""Writes the hardening's files. The role lists them, in its variable __harden_parts."""

from __future__ import annotations

import hashlib
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePosixPath
from typing import Any

from ...module_utils._errors import InputError
from .._paths import FILES, cache_key, collection_version
from .._provision.device import ManagedDevice, writing
from .._updaters import script
from .._updaters.script import HARDEN_FOLDER
from .survey import HardeningSurvey

PROGRAMS = "/usr/local/lib/edgelab-harden"
#: This file may hold a token.
NOTIFY = f"{HARDEN_FOLDER}/notify"


def version(role_files: Path) -> str:
    """The collection's version, and a digest that tells apart two states of it whose hardening differs."""
    paths = [path for folder in (role_files, FILES / "updaters") for path in sorted(folder.rglob("*"))]
    return f"{collection_version()}+{cache_key(path for path in paths if path.is_file() and path.suffix != '.pyc')[:7]}"


def wanted_files(
    role_files: Path, parts: Sequence[Mapping[str, Any]], survey: HardeningSurvey, notify: str | None = None
) -> dict[str, str]:
    """The content of each file, by its path on the device. A hook comes after the program that it calls."""
    updater, files = survey["updater"], {NOTIFY: f"{notify}\n"} if notify else {}
    for part in parts:
        for name, program in part.get("programs", {}).items():
            settings = program.get("settings", {}) | program.get(f"{updater}_settings", {})
            text = script.assemble(updater, settings, *program["verbs"], parts=program.get("parts", ()))
            files[f"{PROGRAMS}/{name}"] = text
        files |= {f"{PROGRAMS}/{name}": text.format(updater=updater) for name, text in part.get("texts", {}).items()}
    for tree in (role_files / name.format(updater=updater) for part in parts for name in part["trees"]):
        paths = sorted((path for path in tree.rglob("*") if path.is_file()), reverse=True)
        files |= {f"/{path.relative_to(tree)}": path.read_text() for path in paths}
    if init := files.get(f"{PROGRAMS}/init"):
        # The system's shell may be damaged, and ansible-test allows a collection no other first line.
        files[f"{PROGRAMS}/init"] = init.replace("#!/bin/sh", f"#!{PROGRAMS}/busybox sh", 1)
    if updater == "dnf":
        for folder in survey["dnf_plugins"]:
            files[f"{folder}/edgelab_harden.py"] = (role_files / "dnf_plugin.py").read_text()
    if files or updater == "nix":
        files[f"{HARDEN_FOLDER}/version"] = f"{version(role_files)}\n"
    return files


def write_changed_files(
    device: ManagedDevice, role_files: Path, files: Mapping[str, str], digests: Mapping[str, str], keep: Sequence[str]
) -> None:
    """Writes the files that differ from their digests. Removes the other files of ours, except those in `keep`."""
    stale = {path: text for path, text in files.items() if digests.get(path) != _digest(text)}
    unwanted = [path for path in reversed(list(digests)) if path not in files and path not in keep]
    changes = {**stale, **dict.fromkeys(unwanted)}
    if not changes:
        return
    functions = (role_files / "made.sh").read_text()
    if taken := device.run(functions + shlex.join(["list_owners_paths", *stale])):
        raise InputError(
            f"Hardening would replace a file, link or mask that it did not make: {', '.join(taken)}. Nothing was "
            "written. Move that away or unmask the unit, or leave this host out with --limit."
        )
    steps = [functions]
    for path, text in stale.items():
        steps += [shlex.join(["folder", str(PurePosixPath(path).parent)]), shlex.join(["made", path])]
        if path == NOTIFY:
            steps.append(f"(umask 077; {writing(path, text)})")
        else:
            steps.append(writing(path, text, is_program=text.startswith("#!")))
    steps += [writing(path, None) for path in unwanted]
    if any("system.conf.d" in path or (digests and path.endswith(".service")) for path in changes):
        steps.append("systemctl daemon-reload")
    if f"{PROGRAMS}/status" in files and f"{PROGRAMS}/heal" in digests:
        steps.append("systemctl restart edgelab-status.service")
    device.note_diffs({path: text for path, text in changes.items() if path not in (f"{PROGRAMS}/busybox", NOTIFY)})
    device.change(f"write {len(changes)} files of the hardening", "\n".join(steps))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
