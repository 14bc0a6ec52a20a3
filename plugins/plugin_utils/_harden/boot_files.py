"""Decides whether a device can keep a second set of boot files, and installs or removes that set."""

from __future__ import annotations

from pathlib import Path
from typing import Literal

from ...module_utils._errors import InputError
from .._provision.device import ManagedDevice
from .._updaters.lines import after, read_examinations
from . import rescue
from .survey import HardeningSurvey

#: Off; a second set to be installed, waiting for its first try, in use, or given up after that try; the rescue alone;
#: or all left to Ubuntu's own scheme.
BootState = Literal["off", "wanted", "pending", "selected", "failed", "rescue", "ubuntu"]

_PROGRAM = "/usr/local/lib/edgelab-harden/boot"
_CONFIG = "/boot/firmware/config.txt"
_CARD_FUNCTIONS = "boot/usr/local/lib/edgelab-harden/card.sh"
_TRY_FUNCTIONS = "boot/usr/local/lib/edgelab-harden/try.sh"
_ADVICE = "Nothing was changed. To harden it without touching its boot, leave harden_boot unset for this host."


def survey(device: ManagedDevice, role_files: Path, found: HardeningSurvey) -> BootState:
    """Refuses a device whose boot files are unsound, or on which not even the rescue fits."""
    if (updater := found["updater"]) not in ("apt", "pacman", "dnf"):
        raise InputError(f"harden_boot serves apt, pacman and dnf, and this uses {updater}. {_ADVICE}")
    will_have_watchdog = "watchdog" in found["has"] and "own watchdog" not in found["has"]
    seen = _layout(device, role_files, will_have_watchdog) if updater == "apt" else []
    if "ubuntu" in seen:
        return "ubuntu"
    if reasons := after("unfit", rescue.layout(device, role_files)):
        raise InputError(f"harden_boot does not fit this device. {' '.join(reasons)} {_ADVICE}")
    if updater != "apt":
        return "rescue"
    if reasons := after("unfit", seen):
        if "boot" in found["has"]:
            raise InputError(f"harden_boot no longer fits this device. {' '.join(reasons)} {_ADVICE}")
        device.tell(f"warning: it gets the rescue, and no second set of boot files. {' '.join(reasons)}")
        return "rescue"
    for state in ("selected", "pending", "failed"):
        if state in seen:
            return state
    lines = device.updater_client(updater).run_checked("examine_boot idle")
    if findings := read_examinations(lines)[-1].findings:
        raise InputError(
            f"The device's boot files are unsound: {findings[0].detail}. Run the recover playbook. {_ADVICE}"
        )
    return "wanted"


def install(device: ManagedDevice, role_files: Path) -> BootState:
    """Returns the state in which that leaves the device."""
    seen = _layout(device, role_files)
    names = after("copy", seen)
    if device.wants_diffs and names:
        (config,) = device.read_all([_CONFIG]).values()
        added = device.run(f'{(role_files / _CARD_FUNCTIONS).read_text()}\necho "$REMARK"; echo "$SELECTION"')
        device.note_diffs({_CONFIG: "".join(f"{line}\n" for line in added) + (config or "")})
        device.diffs.append({"prepared": "\n".join(f"copies {name} to /boot/firmware/edgelab" for name in names)})
    device.change("keep a second set of boot files in /boot/firmware/edgelab", f"sh {_PROGRAM} install")
    return "pending" if "pending" in _layout(device, role_files) else "selected"


def remove(device: ManagedDevice, role_files: Path) -> None:
    if device.wants_diffs:
        stock = device.run(f"{(role_files / _CARD_FUNCTIONS).read_text()}\nstock_config")
        device.note_diffs({_CONFIG: "".join(f"{line}\n" for line in stock)})
        device.diffs.append({"prepared": "removes /boot/firmware/edgelab"})
    device.change("go back to the stock boot files", f"sh {_PROGRAM} remove")


def _layout(device: ManagedDevice, role_files: Path, will_have_watchdog: bool = False) -> list[str]:
    texts = [(role_files / name).read_text() for name in (_CARD_FUNCTIONS, _TRY_FUNCTIONS, "boot_layout.sh")]
    setting = f"WILL_HAVE_WATCHDOG={'1' if will_have_watchdog else ''}\n"
    return device.run("".join([setting, *texts]), "read its boot partition")
