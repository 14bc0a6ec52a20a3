"""Time of trials, and what their examinations read from the disk, against the first release.

Usage: trial.py [lab | stock]

"lab" is ten trials on lab-apt. "stock" is two on a stock Debian 12 with rewind, in its genuine update of libc.
"""

from __future__ import annotations

import re
import statistics
import sys
from collections import Counter
from collections.abc import Mapping
from contextlib import closing
from typing import Any

from sides import Figures, Side, compare, seconds_between
from support.stock_debian import BOOT_SECONDS, StockDevice, stock_debian

COUNTED = ("clean", "needs_repair", "silent_damage", "broken", "lost")
EACH, WHOLE, READ = "seconds of a trial", "seconds of the control and all trials", "MB that a trial's examinations read"
COUNTING = """verb_examine() {
    read -r _ _ bench_before _ </sys/block/vda/stat
    counted_examine "$@"
    bench_status=$?
    read -r _ _ bench_after _ </sys/block/vda/stat
    echo "sectors read: $((bench_after - bench_before))" >&2
    return "$bench_status"
}
counted_examine() {"""


def count_reads(side: Side) -> None:
    """Makes each examination of this copy log how much the device's kernel read meanwhile."""
    (file,) = (it for it in side.tree.glob("files/updaters/**/*.sh") if "verb_examine() {" in it.read_text())
    file.write_text(file.read_text().replace("verb_examine() {", COUNTING))


def run_trials(side: Side, device: Mapping[str, object], trials: int) -> Figures:
    count_reads(side)
    hosts = {"pi": {**device, "testbed_allow_power_cut": True}}
    records = side.play("resilience", hosts, f"resilience_seed=1 resilience_trials={trials}")
    plan, last = records[0], max(record["time"] for record in records if record["kind"] == "trial")
    tried = [record for record in records if record["kind"] == "trial"]
    sectors = [
        sum(map(int, re.findall(r"(?m)^sectors read: (\d+)$", log.read_text(errors="replace"))))
        for log in side.folder.glob("results/bench/logs/pi/trial-*/device.log")
    ]
    outcomes = Counter(record["outcome"] for record in tried)
    return {
        EACH: _mean_trial_seconds(records),
        WHOLE: seconds_between(plan["time"], last),
        READ: statistics.fmean(sectors) * 512 / 1e6,
        **{outcome: outcomes[outcome] for outcome in (*COUNTED, "missed")},
    }


def _mean_trial_seconds(records: list[dict[str, Any]]) -> float:
    """With its restore. The release has no steps, but runs one trial after the other."""
    (control,) = (record for record in records if record["kind"] == "control")
    trials = [record for record in records if record["kind"] == "trial"]
    if "steps" in trials[0]:
        return statistics.fmean(record["seconds"] + record["steps"]["restore"] for record in trials)
    return seconds_between(control["time"], trials[-1]["time"]) / len(trials)


def lab(side: Side) -> Figures:
    side.build_guest()
    return run_trials(side, {"testbed_lab": {}}, 10)


def stock(side: Side) -> Figures:
    with closing(StockDevice(side.folder / "device", stock_debian())) as device:
        device.boot()
        device.sudo("apt-mark hold linux-image-cloud-amd64").check_returncode()
        return run_trials(side, device.vars | {"resilience_boot_timeout": BOOT_SECONDS}, 2)


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["lab", "stock"]
    if "lab" in chosen:
        compare("lab", lab, {EACH: 0.6, WHOLE: 0.35, READ: 1 / 3})
    if "stock" in chosen:
        compare("stock", stock, {EACH: 0.6, READ: 1 / 3})
