"""What a workload that prints 2,000 lines a second costs: dropped lines, memory, and the cut's delay.

The device is simulated, and the workload runs on the controller. Its lines take the same way as those from ssh.
"""

from __future__ import annotations

import resource
import shlex
import statistics
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path

from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Link, Login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.store import RunFolder
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import baseline, control, trial
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.experiment import Experiment
from support.simulated import SimulatedDevice
from support.workloads import acknowledged_by, judged, local

CUTS, MANY_LINES = 12, 4_000_000
PRINTING = """
import itertools, time
start = time.monotonic()
for number in itertools.count(1):
    time.sleep(max(0, start + number / 2000 - time.monotonic()))
    print(number, flush=True)
"""
VERIFY = "awk '$1 > 100000000'"


def delays(folder: Path, more: Mapping[str, object]) -> list[float]:
    with SimulatedDevice(folder / "device", package_seconds=1) as device:
        variables = {**device.variables, "resilience_trials": CUTS, **more}
        link, run = Link(Login(str(device.ssh), ("--", str(device.folder)))), RunFolder.create(folder, "run")
        experiment = Experiment(read_bench("pi", variables), read_design(variables, 1), link, run, lambda _: None)
        baseline.run_baseline(experiment)
        control.run_control(experiment)
        for experiment.number in range(1, CUTS + 1):
            trial.restore_before_trial(experiment)
            trial.run_trial(experiment)
    return [record["cut"]["late_ms"] for record in experiment.trials()]


def megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000


def main(folder: Path) -> None:
    workload = {"command": shlex.join([sys.executable, "-c", PRINTING]), "verify": VERIFY, "runs_on": "controller"}
    sides: dict[str, dict[str, object]] = {"without": {}, "with": {"testbed_workload": workload}}
    for name, more in sides.items():
        late = delays(folder / name, more)
        print(f"{name} it, {len(late)} cuts were {statistics.median(late):.1f} ms late, and {max(late):.1f} ms at most")
    kept = [list(map(int, file.read_text().split())) for file in folder.glob("with/**/acknowledged.txt")]
    print(f"{sum(map(len, kept)):,} lines were kept, and {sum(lines[-1] - len(lines) for lines in kept)} dropped")
    before, flood = megabytes(), local({"command": f"seq {MANY_LINES}; sleep 600", "verify": VERIFY})
    data = judged(flood, acknowledged_by(flood, folder, MANY_LINES))
    print(f"keeping and verifying {data['acknowledged']:,} lines took {megabytes() - before:.0f} MB more")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
