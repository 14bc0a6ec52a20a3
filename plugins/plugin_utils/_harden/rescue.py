"""Puts the rescue ahead of init, and keeps a boot from waiting for a person: edits to the command line and fstab."""

from __future__ import annotations

import re
from pathlib import Path

from ...module_utils._errors import InputError
from .._provision.device import ManagedDevice, writing
from .._updaters.lines import after
from .files import PROGRAMS

_INIT, _REPAIR = f"init={PROGRAMS}/init", " fsck.repair=yes"
#: nofail alone would let services start before the partition is mounted.
_OPTIONS = ",nofail,x-systemd.before=local-fs.target"
_FSTAB = "/etc/fstab"
#: Debian's hook writes cmdline.txt anew, and ends it with this file.
_DEBIANS_EXTRA = "/etc/default/raspi-extra-cmdline"
_UNIT = "edgelab-steady.service"


def layout(device: ManagedDevice, role_files: Path) -> list[str]:
    return device.run((role_files / "rescue_layout.sh").read_text(), "find its kernel's command line")


def with_rescue(cmdline: str) -> str:
    """The firmware reads the first line alone."""
    if _INIT in cmdline:
        return cmdline
    return re.sub(r"\A[^\r\n]*", lambda line: f"{line[0]} {_INIT}{_REPAIR}", cmdline)


def without_rescue(cmdline: str) -> str:
    return re.sub(f" ?{re.escape(_INIT)}({re.escape(_REPAIR)})?", "", cmdline)


def with_nofail(fstab: str, folder: str) -> str:
    line = rf"(?m)^[ \t]*[^#\s]\S*[ \t]+{re.escape(folder)}/?[ \t]+\S+[ \t]+(\S+)"
    return re.sub(line, lambda found: found[0] if "nofail" in found[1].split(",") else found[0] + _OPTIONS, fstab)


def install(device: ManagedDevice, role_files: Path) -> None:
    seen = layout(device, role_files)
    (card,) = after("card", seen)
    cmdlines = [f"{card}/cmdline.txt", f"{card}/edgelab/cmdline.txt"]
    before = device.read_all([_FSTAB, _DEBIANS_EXTRA, *cmdlines])
    wanted = {_FSTAB: with_nofail(before[_FSTAB] or "", card)}
    if "generated" in seen:
        wanted[_DEBIANS_EXTRA] = with_rescue(before[_DEBIANS_EXTRA] or "")
    wanted |= {path: with_rescue(text) for path in cmdlines if (text := before[path])}
    if changes := {path: text for path, text in wanted.items() if text != (before[path] or "")}:
        device.note_diffs(changes)
        # The command line must never name a file that is not on the disk, or that does not run.
        steps = ["sync", f"{PROGRAMS}/busybox sh -n {PROGRAMS}/init", f"test -x {PROGRAMS}/init"]
        steps += [_writing(role_files, path, text) for path, text in changes.items()]
        steps += ["systemctl daemon-reload", f"systemctl start {_UNIT}"]
        device.change(f"put the rescue ahead of init, in {', '.join(changes)}", "\n".join(steps))


def remove(device: ManagedDevice, role_files: Path) -> None:
    """Fails unless the command line is seen, since the files that it names are removed next."""
    cards = after("card", layout(device, role_files))
    if not cards:
        raise InputError("The cmdline.txt names the rescue, and is out of reach. Mount its FAT partition first.")
    card = cards[0]
    before = device.read_all([_DEBIANS_EXTRA, f"{card}/cmdline.txt", _FSTAB])
    wanted = {path: without_rescue(text).replace(_OPTIONS, "") for path, text in before.items() if text}
    changes = {path: text or None for path, text in wanted.items() if text != before[path]}
    device.note_diffs(changes)
    steps = [_writing(role_files, path, text) for path, text in changes.items()]
    steps += ["sync", f"systemctl -q stop {_UNIT} || true", f"rm -rf {PROGRAMS}/unfinished {PROGRAMS}/unfinished.old"]
    device.change("start init directly again", "\n".join(steps))


def _writing(role_files: Path, path: str, text: str | None) -> str:
    folder, _, name = path.rpartition("/")
    if name != "cmdline.txt":
        return writing(path, text)
    functions = (role_files / f"rescue{PROGRAMS}/fat.sh").read_text()
    draft = "/run/edgelab-cmdline"
    return f"CARD={folder}\n{functions}{writing(draft, text)}replace {name} {draft} || exit\nrm {draft}"
