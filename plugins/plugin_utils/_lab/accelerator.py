"""Chooses between KVM and emulation, by testing whether KVM really runs a guest."""

from __future__ import annotations

import os
import shutil
import tempfile
from pathlib import Path

from .arch import Arch
from .hardware import Hardware
from .host import run


def kvm_available(arch: Arch, node: Path = Path("/dev/kvm"), cpuinfo: Path = Path("/proc/cpuinfo")) -> bool:
    if not arch.is_native or not os.access(node, os.R_OK | os.W_OK):
        return False
    return not arch.kvm_flags or not set(arch.kvm_flags).isdisjoint(cpuinfo.read_text().split())


async def runs_a_kernel(hardware: Hardware, kernel: Path, timeout: float = 10) -> bool:
    """Whether the accelerator works.

    KVM can open without error and never run a guest. A kernel that fails to mount its root has run to its end.
    """
    cmdline = f"console={hardware.arch.console} quiet panic=-1"
    boot = await run(*hardware.base_command(), "-kernel", kernel, "-append", cmdline, timeout=timeout)
    return boot.returncode == 0 and "Unable to mount root" in boot.stdout


async def choose_hardware(arch: Arch, kernel: Path) -> Hardware:
    kvm = Hardware(arch, "kvm")
    return kvm if kvm_available(arch) and await runs_a_kernel(kvm, kernel) else Hardware(arch, "tcg")


async def runs_firmware(hardware: Hardware, timeout: float = 10) -> bool:
    with tempfile.NamedTemporaryFile() as rom:
        rom.write(hardware.arch.reset_rom)
        rom.flush()
        return (await run(*hardware.base_command(), "-bios", rom.name, timeout=timeout)).returncode == 0


async def choose_accelerator(arch: Arch) -> str:
    """Chooses the accelerator for a user's image, where no kernel is at hand to test KVM with."""
    is_offered = shutil.which(arch.qemu) and kvm_available(arch)
    return "kvm" if is_offered and await runs_firmware(Hardware(arch, "kvm", is_own=True)) else "tcg"
