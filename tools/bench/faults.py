"""200 trials on twenty simulated devices, while plugs, the network and the controller fail at random.

No cut harms these devices, so any outcome that counts, other than clean, is a false verdict.
"""

from __future__ import annotations

import contextlib
import os
import random
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

from support.playbooks import start, valid_records
from support.plugs import EmulatedPlug, wait_until
from support.simulated import SimulatedDevice

STRIPS, OUTLETS, TRIALS = 5, 4, 10
OPTIONS = f"testbed_run=night resilience_trials={TRIALS} resilience_boot_timeout=10"
SIGNALS = (signal.SIGKILL, signal.SIGTERM, signal.SIGKILL, signal.SIGINT, signal.SIGKILL, signal.SIGHUP)


class Site:
    def __init__(self, folder: Path, stack: contextlib.ExitStack) -> None:
        self.folder, self.chance = folder, random.Random(1)
        self.injected: Counter[str] = Counter()
        names = [[f"pi-{strip}-{outlet}" for outlet in range(OUTLETS)] for strip in range(STRIPS)]
        self.strips = [stack.enter_context(EmulatedPlug(aliases=aliases)) for aliases in names]
        self.hosts = {
            name: SimulatedDevice(folder / name, strip=strip, package_seconds=1).variables
            for strip, aliases in zip(self.strips, names, strict=True)
            for name in aliases
        }

    def inject(self) -> None:
        strip = self.chance.choice(self.strips)
        fault = self.chance.choice(("lost_requests", "lost_replies", "plug hangs up", "device drops", "network down"))
        self.injected[fault] += 1
        if fault.startswith("lost"):
            setattr(strip.faults, fault, 1)
        elif fault == "plug hangs up":
            strip.drop_connections()
        else:
            is_whole = fault == "network down"
            marks = [
                self.folder / outlet.alias / "no-network" for outlet in strip.outlets[: OUTLETS if is_whole else 1]
            ]
            for mark in marks:
                mark.touch()
            if is_whole:
                strip.go_offline()
            time.sleep(self.chance.uniform(1, 3))
            for mark in marks:
                mark.unlink()
            if is_whole:
                strip.come_online()

    def torment(self, process: subprocess.Popen[str], end: signal.Signals) -> None:
        """Returns when the controller has ended, by itself or not."""
        reader = threading.Thread(target=process.communicate)
        reader.start()
        doom = time.monotonic() + self.chance.uniform(40, 70)
        while reader.join(self.chance.uniform(1, 4)) or reader.is_alive():
            if time.monotonic() > doom:
                self.injected[end.name] += 1
                os.killpg(process.pid, end)
                reader.join()
            else:
                self.inject()

    def is_all_on(self) -> bool:
        return all(outlet.on for strip in self.strips for outlet in strip.outlets)


def main() -> None:
    with contextlib.ExitStack() as stack:
        site = Site(Path(stack.enter_context(tempfile.TemporaryDirectory())), stack)
        run, seen, lost = site.folder / "results/night", [], 0
        for number in range(30):
            with start(
                site.folder, "resilience", site.hosts, "-e", f"{OPTIONS} resilience_resume={number > 0}"
            ) as process:
                if not number:
                    # A run that a fault refuses at its start leaves nothing to resume.
                    wait_until(lambda: run.exists() and len(valid_records(run)) >= len(site.hosts), 120)
                site.torment(process, SIGNALS[number % len(SIGNALS)])
            wait_until(site.is_all_on, 120)
            records = valid_records(run)
            lost += sum(record not in records for record in seen)
            seen = records
            if process.returncode == 0:
                break
    trials = [record for record in seen if record["kind"] == "trial"]
    counted = Counter((it["host"], it["trial"]) for it in trials if it["outcome"] not in ("missed", "rig_error"))
    outcomes = Counter(record["outcome"] for record in trials)
    doubled, false = counted.total() - len(counted), counted.total() - outcomes["clean"]
    print(f"faults: {dict(site.injected)}; {number} resumptions, each with every outlet on; outcomes: {dict(outcomes)}")
    # A trial that is missed when its device has no replacements left is recorded, and never counts.
    recorded = len({(it["host"], it["trial"]) for it in trials})
    print(f"{recorded} trials recorded, {len(counted)} counted, {doubled} twice, {false} false verdicts, {lost} lost")
    sys.exit((len(counted), doubled, false, lost) != (len(site.hosts) * TRIALS, 0, 0, 0))


if __name__ == "__main__":
    main()
