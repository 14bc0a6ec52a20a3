"""Finds the systems in a user's image: one, or those in the A/B slots that autoboot.txt chooses between."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple, NoReturn

from ...module_utils._errors import InputError
from .autoboot import MAX_AUTOBOOT_BYTES, TRYBOOT, choose_partition, read_autoboot
from .fat import Fat
from .firmware import boot_partition
from .root_filesystem import RootFilesystem, find_roots


class System(NamedTuple):
    boot: Fat
    root: RootFilesystem


def find_systems(image: Path, disk: Path) -> list[System]:
    """Returns the systems whose root is ext4, with the one that boots first. An empty spare slot is left out."""
    roots, autoboot = find_roots(disk), read_autoboot(disk)
    if autoboot is None:
        return [System(boot_partition(disk), root) for root in roots[:1]]
    if len(autoboot) > MAX_AUTOBOOT_BYTES:
        _refuse(image, f"autoboot.txt has {len(autoboot)} bytes, and the firmware's limit is {MAX_AUTOBOOT_BYTES}")
    boots: list[Fat] = []
    for choice in choose_partition(disk), choose_partition(disk, TRYBOOT):
        if choice.fat is None:
            _refuse(image, f"autoboot.txt names partition {choice.number}, which the firmware would not find")
        boots += [] if choice.fat in boots else [choice.fat]
    if len(roots) > len(boots):
        _refuse(image, f"it has {len(roots)} root filesystems, and autoboot.txt chooses among {len(boots)}")
    if len(roots) == 2 and boots[0].partition.start > boots[1].partition.start:
        roots.reverse()
    # A spare root with no boot files of its own will be overwritten before it ever boots.
    return [System(boot, root) for boot, root in zip(boots, roots, strict=False) if boot == boots[0] or _is_used(boot)]


def require_own_updater(image: Path, has_own_updater: bool) -> None:
    if not has_own_updater:
        raise InputError(
            f"The image {image} has A/B slots in its autoboot.txt, and no built-in updater installs to a slot. "
            "Set testbed_updater to a script of your own, such as a copy of examples/rauc.sh. "
            "With make run, add ARGS='-e testbed_updater=PATH'."
        )


def _is_used(boot: Fat) -> bool:
    return boot.has("config.txt") or boot.has("start.elf")


def _refuse(image: Path, reason: str) -> NoReturn:
    raise InputError(
        f"The lab does not understand the layout of the image {image}: {reason}. "
        "Give autoboot.txt one boot_partition under [all] and another under [tryboot], "
        "as docs/how-to/ab-slots.md describes."
    )
