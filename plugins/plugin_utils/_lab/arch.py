"""Everything that depends on the CPU architecture."""

from __future__ import annotations

import platform
from dataclasses import dataclass

from ...module_utils._errors import RigError


@dataclass(frozen=True)
class Uefi:
    firmware: str
    package: str
    loader: str  # the default boot loader's path on a disk


@dataclass(frozen=True)
class Arch:
    name: str  # Debian's name for the architecture
    qemu: str
    qemu_package: str
    machine: str
    cpu: str
    kvm_cpu: str | None  # the CPU model, if KVM accepts only one
    image_cpu: str  # a user's distro may need more than Debian does
    console: str
    kvm_flags: tuple[str, ...]  # KVM needs one of these in /proc/cpuinfo, if any is listed
    reset_rom: bytes  # firmware that only resets the board
    uefi: Uefi
    has_bios: bool

    @property
    def kernel_package(self) -> str:
        return f"linux-image-cloud-{self.name}"

    @property
    def is_native(self) -> bool:
        return ARCHES.get(platform.machine()) == self


ARCHES = {
    "x86_64": Arch(
        name="amd64",
        qemu="qemu-system-x86_64",
        qemu_package="qemu-system-x86",
        machine="pc",
        # QEMU 7.2's cmpxchg16b leaves garbage in the flags, which crashes Linux if an interrupt follows.
        cpu="qemu64,+rdrand,-cx16",
        kvm_cpu=None,
        image_cpu="max",
        console="ttyS0",
        kvm_flags=("vmx", "svm"),
        # mov al, 0xfe; out 0x64, al; hlt
        reset_rom=bytes(0xFFF0) + bytes.fromhex("b0fe e664 f4").ljust(16, b"\0"),
        uefi=Uefi("/usr/share/ovmf/OVMF.fd", "ovmf", "EFI/BOOT/BOOTX64.EFI"),
        has_bios=True,
    ),
    "aarch64": Arch(
        name="arm64",
        qemu="qemu-system-aarch64",
        qemu_package="qemu-system-arm",
        # KVM offers only the host's own interrupt controller.
        machine="virt,gic-version=max",
        cpu="cortex-a72",
        kvm_cpu="host",
        image_cpu="cortex-a72",
        console="ttyAMA0",
        kvm_flags=(),
        # mov w0, 9; movk w0, 0x8400, lsl 16; hvc 0, which is PSCI's SYSTEM_RESET
        reset_rom=bytes.fromhex("20018052 0080b072 020000d4"),
        uefi=Uefi("/usr/share/qemu-efi-aarch64/QEMU_EFI.fd", "qemu-efi-aarch64", "EFI/BOOT/BOOTAA64.EFI"),
        has_bios=False,
    ),
}
BY_NAME = {arch.name: arch for arch in ARCHES.values()} | ARCHES


def host_arch() -> Arch:
    machine = platform.machine()
    if machine not in ARCHES:
        raise RigError(f"The lab does not run on {machine}. Use a controller that is {' or '.join(ARCHES)}.")
    return ARCHES[machine]
