"""What a measurement is of, and the thesis's 22 system metrics with the Phoronix profile that measures each."""

from __future__ import annotations

from typing import NamedTuple

CIPHERS = ("Blowfish", "KASUMI", "Twofish", "CAST-256", "AES-256", "ChaCha20Poly1305")
#: The two sides of the serverkernel's experiments. The second is also their category.
LINUX_VM, SERVERKERNEL = "linux_vm", "serverkernel"


class Metric(NamedTuple):
    category: str
    name: str
    unit: str
    better: str
    algorithm: str | None = None

    @property
    def operation(self) -> str:
        return self.name.removeprefix(f"{self.algorithm} ")


class Test(NamedTuple):
    metric: Metric
    profile: str
    arguments: str
    #: The unit as Phoronix spells it.
    scale: str
    mebibytes: int = 100


def _ramspeed(operation: str, kind: str, block: int) -> Test:
    metric = Metric("ram", f"{operation} {kind}", "MB/s", "higher")
    return Test(metric, "pts/ramspeed-1.4.3", f"{operation.upper()} -b {block}", "MB/s")


def _higher(category: str, name: str, unit: str) -> Metric:
    return Metric(category, name, unit, "higher")


TESTS = (
    Test(_higher("cpu", "Coremark-Size666", "iterations/s"), "pts/coremark-1.0.1", "", "Iterations/Sec"),
    *(Test(_higher("cpu", cipher, "MiB/s"), "pts/botan-1.6.0", cipher, "MiB/s", 300) for cipher in CIPHERS),
    *(_ramspeed(operation, "Integer", 3) for operation in ("Add", "Copy", "Scale", "Triad")),
    *(_ramspeed(operation, "Float", 6) for operation in ("Add", "Copy", "Scale")),
    Test(_higher("ram", "Copy128MiB", "MiB/s"), "pts/mbw-1.0.0", "-t0 128", "MiB/s"),
    Test(_higher("ram", "Copy128MiB-FixedSize", "MiB/s"), "pts/mbw-1.0.0", "-t2 128", "MiB/s"),
    Test(_higher("disk", "DiskSeqRead", "MB/s"), "pts/fio-2.1.0", "read io_uring 1 4k 1", "MB/s", 1500),
    Test(_higher("disk", "DiskSeqWrite", "MB/s"), "pts/fio-2.1.0", "write io_uring 1 4k 1", "MB/s", 1500),
    Test(_higher("disk", "CacheRead", "MB/s"), "pts/cachebench-1.2.0", "-r", "MB/s"),
    Test(_higher("disk", "CacheWrite", "MB/s"), "pts/cachebench-1.2.0", "-w", "MB/s"),
    Test(Metric("disk", "Unpack Kernel", "s", "lower"), "pts/unpack-linux-1.2.0", "", "Seconds", 2200),
    # The files of all twenty loops stay on the disk.
    Test(
        _higher("disk", "1000 files-1MB", "files/s"), "pts/fs-mark-1.0.3", "-L 20 -s 1048576 -n 1000", "Files/s", 20600
    ),
)
