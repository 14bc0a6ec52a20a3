"""What harden_boot costs a healthy boot and an update, beside plain harden, on two apt guests that run side by side."""

from __future__ import annotations

import statistics
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from support.hardened import Device, device_of

BOOTS, REPEATS = 5, 3
FINISHED = "systemctl show -p FinishTimestampMonotonic --value"
REINSTALL = "apt-get -y install --reinstall libc6 libc-bin openssh-client openssh-server openssh-sftp-server"


def boot_seconds(device: Device) -> float:
    device.reboot()
    return int(device.sh(FINISHED)) / 1e6


def timed(command: str) -> Callable[[Device], float]:
    def seconds(device: Device) -> float:
        started = time.monotonic()
        device.sh(f"DEBIAN_FRONTEND=noninteractive {command}")
        return time.monotonic() - started

    return seconds


def compare(what: str, measure: Callable[[Device], float], times: int, devices: list[Device]) -> None:
    with ThreadPoolExecutor() as pool:
        rounds = [list(pool.map(measure, devices)) for _ in range(times)]
    plain, with_boot = (statistics.median(side) for side in zip(*rounds, strict=True))
    cost = f"{with_boot - plain:+.2f} s, or {with_boot / plain - 1:+.1%}"
    print(f"{what}, median of {times}: {with_boot:.2f} s against {plain:.2f} s: {cost}", flush=True)


def main(folder: Path) -> None:
    with ExitStack() as guests:
        devices = []
        for value in ("false", "true"):
            (folder / value).mkdir()
            devices.append(guests.enter_context(device_of(folder / value, update="full")))
            devices[-1].harden("-e", f"harden_boot={value}")
            devices[-1].reboot()
        compare("a healthy boot (target: under 1 s)", boot_seconds, BOOTS, devices)
        compare("an update of libc and OpenSSH (target: under 10%)", timed(REINSTALL), REPEATS, devices)
        compare("the rest, with the kernel (target: under 10%)", timed("apt-get -y full-upgrade"), 1, devices)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
