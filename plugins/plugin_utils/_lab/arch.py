"""Everything that depends on the CPU architecture."""

from __future__ import annotations

import platform
from dataclasses import dataclass

from ...module_utils._errors import RigError


@dataclass(frozen=True)
class Arch:
    kernel_package: str
    qemu: str
    qemu_package: str
    machine: str
    cpu: str
    console: str
    kvm_flags: tuple[str, ...]  # KVM needs one of these in /proc/cpuinfo, if any is listed


ARCHES = {
    "x86_64": Arch(
        kernel_package="linux-image-cloud-amd64",
        qemu="qemu-system-x86_64",
        qemu_package="qemu-system-x86",
        machine="pc",
        cpu="qemu64,+rdrand",
        console="ttyS0",
        kvm_flags=("vmx", "svm"),
    ),
}


def host_arch() -> Arch:
    machine = platform.machine()
    if machine not in ARCHES:
        raise RigError(f"The lab does not run on {machine}. Use a controller that is {' or '.join(ARCHES)}.")
    return ARCHES[machine]
