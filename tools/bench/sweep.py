"""States an hour in a sweep of the apt guest, against trials an hour on a second copy; and its validation.

Both results are kept in results/, as bench-sweep and bench-trials.
"""

from __future__ import annotations

import json
import shutil
import tempfile
from datetime import datetime
from pathlib import Path
from typing import Any

from support.playbooks import CHECKOUT, play, start, valid_records

HOSTS = {
    "lab-apt": {"testbed_lab": {}, "testbed_allow_power_cut": True, "testbed_results_dir": str(CHECKOUT / "results")}
}
TRIALS = 2


def seconds(first: str, last: dict[str, Any]) -> float:
    return (datetime.fromisoformat(last["time"]) - datetime.fromisoformat(first)).total_seconds()


def main(folder: Path) -> None:
    runs = [CHECKOUT / "results" / name for name in ("bench-sweep", "bench-trials")]
    for run in runs:
        shutil.rmtree(run, ignore_errors=True)
    with start(folder, "sweep", HOSTS, "-e", "testbed_run=bench-sweep sweep_seed=1 sweep_validate=3") as sweep:
        print(sweep.stdout.readline(), end="")
        play(
            folder, "resilience", HOSTS, "-e", f"testbed_run=bench-trials resilience_trials={TRIALS}"
        ).check_returncode()
        for line in sweep.stdout:
            print(line, end="")
    (_, head, *states), (_, control, *trials) = map(valid_records, runs)
    each_trial = seconds(control["time"], trials[-1]) / len(trials)
    inferring = seconds(head["started"], [state for state in states if "predicted" not in state][-1])
    (totals,) = json.loads((runs[0] / "summary.json").read_text())["sweeps"]
    print(f"trials: {3600 / each_trial:.1f} an hour, not counting the control")
    for name, spent in (("sweep", inferring), ("with its validation", totals["seconds"])):
        rate = 3600 * len(states) / spent
        ratio = rate * each_trial / 3600
        print(f"{name}: {len(states)} states in {spent:.0f} s, {rate:.0f} an hour, {ratio:.0f} times as many")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
