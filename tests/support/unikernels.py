"""Builds the unikernels for either architecture, and gives the client's modules to tests."""

import platform
import subprocess
import sys

from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.guest_sources import lwip
from support.playbooks import CHECKOUT

SOURCES = CHECKOUT / "files/measure"
sys.path.append(str(SOURCES / "runtimes"))
import instances  # noqa: E402 - a device runs these from their own folder
import serverkernel  # noqa: E402
import workload_tests  # noqa: E402

__all__ = ["SOURCES", "build", "guest", "instances", "serverkernel", "unikernel_options", "workload_tests"]


def build(folder, *targets, arch=None):
    """Returns the first target."""
    prefix = f"{arch or platform.machine()}-linux-gnu-"
    if not (folder / "lwip").exists():
        (folder / "lwip").mkdir(parents=True)
        subprocess.run(["tar", "-xf", lwip(), "-C", folder / "lwip", "--strip-components=1"], check=True)
    tools = [f"CC={prefix}gcc", f"OBJCOPY={prefix}objcopy", "LWIP=lwip"]
    subprocess.run(["make", "-s", "-f", SOURCES / "runtimes/Makefile", *tools, *targets], cwd=folder, check=True)
    return folder / targets[0]


def unikernel_options(image, arch=None):
    is_arm = (arch or platform.machine()) == "aarch64"
    return ["-machine", "virt,highmem=off,gic-version=2" if is_arm else "q35", "-kernel", str(image)]


def guest(image, arch, *options, address="127.0.0.1"):
    forwards = ",".join(f"hostfwd={kind}:{address}:{{port}}-:7000" for kind in ("tcp", "udp"))
    command = [f"qemu-system-{arch}", *unikernel_options(image, arch), "-cpu", "max", "-m", "8", "-nodefaults"]
    command += ["-display", "none", "-no-reboot", "-serial", "stdio", "-device", "virtio-net-pci,netdev=net,romfile="]
    return instances.Runtime("qemu", [*command, "-netdev", f"user,id=net,{forwards}", *options])
