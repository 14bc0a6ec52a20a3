"""What the controller downloads for the built-in guests of `runtimes`: lwIP's source, and a Linux kernel."""

from __future__ import annotations

import lzma
import shutil
import tempfile
from pathlib import Path

from ...module_utils._errors import RigError
from .._lab.arch import ARCHES
from .._lab.options import SUITE
from .downloads import downloads, fetch, run_download_tool

LWIP_VERSION = "2.2.1"
_LWIP_URL = "https://github.com/lwip-tcpip/lwip/archive/refs/tags/STABLE-2_2_1_RELEASE.tar.gz"
_LWIP_SHA256 = "ce0b7461c0ad9602c376f0bf07c5eb7253b48c7bf66f011c6bf3e2a96731c539"
#: Debian's copy of the same release lacks some documents.
_DEBIAN_LWIP = f"lwip_{LWIP_VERSION}+dfsg1.orig.tar.xz"
_DEBIAN_LWIP_SHA256 = "83729c274c499d3348e9fbbe043a3113f3fa8953e7efddc7c21c7fcbb1f2b7b1"
#: The network card's driver, after the modules that it needs.
_DRIVERS = ("failover", "net_failover", "virtio_net")


def lwip() -> Path:
    """Prefers the controller's own Debian mirror, since a site may reach nothing else."""
    with downloads() as folder:
        release, debians = folder / f"lwip-{LWIP_VERSION}.tar.gz", folder / _DEBIAN_LWIP
        if not release.exists():
            mirrors = run_download_tool("apt-get", "indextargets", "--format=$(REPO_URI)", "Label: Debian", cwd=folder)
            urls = [f"{mirror}pool/main/l/lwip/{_DEBIAN_LWIP}" for mirror in dict.fromkeys(mirrors.stdout.split())]
            try:
                return fetch(debians, _DEBIAN_LWIP_SHA256, urls)
            except RigError:
                pass
        return fetch(release, _LWIP_SHA256, [_LWIP_URL])


def linux_kernel(machine: str) -> Path:
    """Returns a folder with Debian's cloud kernel for that machine, and its drivers as 0.ko and so on."""
    if not (arch := ARCHES.get(machine)):
        raise RigError(f"The Linux VM needs a device that is {' or '.join(ARCHES)}, and this one is {machine}.")
    with downloads() as folder:
        kept = folder / f"linux-vm-{arch.name}"
        if not kept.exists():
            with tempfile.TemporaryDirectory(dir=folder) as scratch:
                root, chosen = Path(scratch, "root"), Path(scratch, "chosen")
                _extract_package(arch.kernel_package, arch.name, root)
                chosen.mkdir()
                shutil.copy(next(root.glob("boot/vmlinuz-*")), chosen)
                for number, name in enumerate(_DRIVERS):
                    packed = next(root.glob(f"usr/lib/modules/**/{name}.ko.xz"))
                    (chosen / f"{number}.ko").write_bytes(lzma.decompress(packed.read_bytes()))
                chosen.rename(kept)
        return kept


def _extract_package(package: str, arch: str, root: Path) -> None:
    """apt checks the archive's signature. Nothing in the package runs, so any user can get any architecture."""
    options = ["--quiet", "--variant=extract", "--mode=chrootless", "--skip=check/chrootless"]
    options += [f"--architectures={arch}", f"--include={package}"]
    if (done := run_download_tool("mmdebstrap", *options, SUITE, root, cwd=root.parent)).returncode:
        raise RigError(
            f"The controller cannot download Debian's {package} with mmdebstrap: {' '.join(done.stderr.split()[-40:])} "
            "Install mmdebstrap and debian-archive-keyring, or name an image of your own linux_vm in runtimes_images."
        )
