"""Time and memory of a run on fifty simulated devices, against a run on one.

Each device takes 30 s to update and 20 s to boot, and has a control and one trial. Ten strips feed them.
"""

from __future__ import annotations

import contextlib
import re
import tempfile
import threading
import time
from pathlib import Path

from support.playbooks import environment, only_run, start, valid_records
from support.plugs import EmulatedPlug
from support.simulated import SimulatedDevice

FATE = {"package_seconds": 10, "boot_seconds": 20}


def megabytes(folder: Path) -> float:
    """The proportional memory of the run's processes, its simulated ssh and its power guards included."""
    total = 0
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if f"BENCH={folder}".encode() in (process / "environ").read_bytes():
                total += sum(map(int, re.findall(r"(?m)^Pss: +(\d+)", (process / "smaps_rollup").read_text())))
    return total / 1000


def run(devices: int) -> float:
    with contextlib.ExitStack() as stack:
        folder, hosts = Path(stack.enter_context(tempfile.TemporaryDirectory())), {}
        for first in range(0, devices, 5):
            names = [f"pi-{number}" for number in range(first, first + 5)]
            strip = stack.enter_context(EmulatedPlug(aliases=names))
            for name in names[:devices]:
                hosts[name] = SimulatedDevice(folder / name, strip=strip, **FATE).variables
        started, most = time.monotonic(), 0.0
        arguments = ("-e", "resilience_boot_timeout=300 resilience_seed=1")
        process = stack.enter_context(
            start(folder, "resilience", hosts, *arguments, env=environment(BENCH=str(folder)))
        )
        reader = threading.Thread(target=process.communicate)
        reader.start()
        while reader.is_alive():
            most = max(most, megabytes(folder))
            reader.join(3)
        seconds = time.monotonic() - started
        outcomes = [record["outcome"] for record in valid_records(only_run(folder)) if record["kind"] == "trial"]
    print(f"{devices} devices: {seconds:.0f} s, {most:.0f} MB, {outcomes.count('clean')} of {len(outcomes)} clean")
    return seconds


if __name__ == "__main__":
    one = run(1)
    print(f"fleet: {run(50) / one:.2f} times as long as one device")
