"""Decides whether a device can keep a second set of boot files, and installs or removes that set."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from ...module_utils._errors import InputError
from .._provision.device import ManagedDevice
from .._updaters.lines import after, read_examinations
from . import rescue

#: Off; a second set to be installed, or in use; the rescue alone; or all left to Ubuntu's own scheme.
BootState = Literal["off", "wanted", "selected", "rescue", "ubuntu"]

_PROGRAM = "/usr/local/lib/edgelab-harden/boot"
_CONFIG = "/boot/firmware/config.txt"
_CARD_FUNCTIONS = "boot/usr/local/lib/edgelab-harden/card.sh"
_ADVICE = "Nothing was changed. To harden it without touching its boot, leave harden_boot unset for this host."


def survey(device: ManagedDevice, role_files: Path, updater: str) -> BootState:
    """Refuses a device whose boot files are laid out in a way that is not understood, or are unsound."""
    if updater not in ("apt", "pacman", "dnf"):
        raise InputError(f"harden_boot serves apt, pacman and dnf, and this uses {updater}. {_ADVICE}")
    seen = _layout(device, role_files) if updater == "apt" else []
    if "ubuntu" in seen:
        return "ubuntu"
    if reasons := after("unfit", seen) or after("unfit", rescue.layout(device, role_files)):
        raise InputError(f"harden_boot does not fit it. {' '.join(reasons)} {_ADVICE}")
    if updater != "apt":
        return "rescue"
    if "selected" in seen:
        return "selected"
    lines = device.updater_client(updater).run_checked("examine_boot idle")
    if findings := read_examinations(lines)[-1].findings:
        raise InputError(
            f"The device's boot files are unsound: {findings[0].detail}. Run the recover playbook. {_ADVICE}"
        )
    return "wanted"


def install(device: ManagedDevice, role_files: Path) -> None:
    names = after("copy", _layout(device, role_files))
    if device.wants_diffs:
        (config,) = device.read_all([_CONFIG]).values()
        added = device.run(f'{(role_files / _CARD_FUNCTIONS).read_text()}\necho "$REMARK"; echo "$SELECTION"')
        device.note_diffs({_CONFIG: "".join(f"{line}\n" for line in added) + (config or "")})
        device.diffs.append({"prepared": "\n".join(f"copies {name} to /boot/firmware/edgelab" for name in names)})
    device.change(f"copy {len(names)} boot files to /boot/firmware/edgelab, and boot them", f"sh {_PROGRAM} install")


def remove(device: ManagedDevice, role_files: Path) -> None:
    if device.wants_diffs:
        stock = device.run(f"{(role_files / _CARD_FUNCTIONS).read_text()}\nstock_config")
        device.note_diffs({_CONFIG: "".join(f"{line}\n" for line in stock)})
        device.diffs.append({"prepared": "removes /boot/firmware/edgelab"})
    device.change("go back to the stock boot files", f"sh {_PROGRAM} remove")


def _layout(device: ManagedDevice, role_files: Path) -> list[str]:
    return device.run(
        (role_files / _CARD_FUNCTIONS).read_text() + (role_files / "boot_layout.sh").read_text(),
        "read its boot partition",
    )
