"""Finds out how a user's disk boots, and chooses the architecture and the board for it."""

from __future__ import annotations

import re
from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError
from .arch import ARCHES, BY_NAME, Arch, host_arch
from .boot_formats import arch_of, check_initramfs
from .fat import Fat
from .firmware import BootFiles, UnbootableError, boot_partition, load_as_pi, load_plain
from .hardware import GENERIC, PI3, Board
from .partitions import partitions_of
from .root_filesystem import RootFilesystem

_BOOT_METHODS = {"uefi": "by UEFI", "bios": "by a BIOS", "fat": "from vmlinuz on its first partition"}


class Layout(NamedTuple):
    arch: Arch
    firmware: str
    board: Board
    why: str


def find_layout(image: Path, disk: Path, root: RootFilesystem | None, arch: Arch | None, board: Board | None) -> Layout:
    """Chooses how to run the disk. `arch` and `board` are those that the user has asked for, if any."""
    found, firmware, boot = _find_firmware(image, disk, arch or host_arch(), wants_pi=board == PI3)
    if arch and found != arch:
        raise InputError(f"The image {image} is for {found.name}, not {arch.name}. Remove testbed_lab.arch.")
    if firmware != "pi" or found.name != "arm64":
        if board == PI3:
            raise InputError(f"The image {image} is no 64-bit Raspberry Pi's. Remove testbed_lab.board.")
        return Layout(found, firmware, GENERIC, f"the image boots {_BOOT_METHODS.get(firmware, 'by config.txt')}")
    obstacle = _why_not_generic(boot, root) if boot else None
    if board:
        return Layout(found, firmware, board, "testbed_lab.board says so")
    if obstacle:
        return Layout(found, firmware, PI3, obstacle)
    return Layout(found, firmware, GENERIC, "the image's kernel boots on this board too, which is faster than pi3")


def _find_firmware(image: Path, disk: Path, likely: Arch, *, wants_pi: bool) -> tuple[Arch, str, BootFiles | None]:
    fats = [Fat(disk, partition) for partition in partitions_of(disk)]
    loaders = [arch for arch in ARCHES.values() if any(fat.has(arch.uefi.loader) for fat in fats)]
    if loaders and not wants_pi:
        return likely if likely in loaders else loaders[0], "uefi", None
    fat = boot_partition(disk)
    loaded, faults = {}, {}
    for firmware, load in (("pi", load_as_pi), ("fat", load_plain)):
        try:
            loaded[firmware] = load(fat)
        except UnbootableError as error:
            faults[firmware] = error
    # A vmlinuz that config.txt does not name was put there for the generic board.
    if len(loaded) == 2 and loaded["pi"].kernel_name != "vmlinuz" and not wants_pi:
        del loaded["pi"]
    for firmware, boot in loaded.items():
        return _arch_of(image, boot, fat), firmware, boot
    if fat.has("config.txt") or fat.has("bootcode.bin"):
        raise InputError(
            f"The image {image} would not boot on the Pi 3 that the lab models: {faults['pi']}. "
            "Use an image for all 64-bit models, whose firmware loads the kernel itself, with no U-Boot."
        )
    with disk.open("rb") as file:
        if any(file.read(440)) and not wants_pi:
            return BY_NAME["amd64"], "bios", None
    raise InputError(
        f"The image {image} has no boot loader, and its first partition does not boot: {faults['fat']}. Give it "
        f"{likely.uefi.loader} on a FAT partition, or vmlinuz, initrd.img and cmdline.txt on the first."
    )


def _arch_of(image: Path, boot: BootFiles, fat: Fat) -> Arch:
    name = arch_of(boot.kernel)
    if name in BY_NAME:
        return BY_NAME[str(name)]
    advice = "Put arm_64bit=1 in its config.txt, or use" if fat.has("kernel8.img") else "Use"
    raise InputError(
        f"The image {image} boots a 32-bit kernel, {boot.kernel_name}, which the lab cannot run. "
        f"{advice} the 64-bit edition."
    )


def _why_not_generic(boot: BootFiles, root: RootFilesystem | None) -> str | None:
    """Returns the reason why a Pi's image cannot run on the generic board, or None."""
    if root is None:
        return "the lab cannot read the root filesystem to look for the generic board's drivers"
    if "/dev/mmcblk" in boot.cmdline + re.sub(r"#.*", "", root.read("/etc/fstab")):
        return "the image names its partitions as those of an SD card"
    if root.has("/usr/sbin/flash-kernel"):
        return "the image's flash-kernel copies the boot files only on a board that it knows"
    release = re.search(rb"Linux version (\d[\w.+~-]*)", boot.kernel)
    modules = f"/lib/modules/{release[1].decode() if release else 'unknown'}"
    built_in, loadable = root.read(f"{modules}/modules.builtin"), root.read(f"{modules}/modules.dep")
    initramfs = check_initramfs(boot.initramfs) if boot.initramfs else b""
    if "/virtio_net.ko" not in built_in + loadable:
        return "the image's kernel has no drivers for the generic board"
    for driver in ("virtio_pci", "virtio_blk"):
        if f"/{driver}.ko" not in built_in and not re.search(rf"/{driver}\.ko[.a-z]*\0".encode(), initramfs):
            return "the image's initramfs has no driver for the generic board's disk"
    return None
