"""Time and memory of the report playbook, against the first release.

The records are of one run in tests/data/format-1, spread over six labels and 300 hosts, with figures that all differ.
"""

from __future__ import annotations

import json
import os
import random
import subprocess
import tempfile
import time
from functools import partial
from pathlib import Path

from sides import KEPT, Figures, Side, compare
from support.playbooks import CHECKOUT, TOOLS

KINDS = ("trial", "measurement")
FEW, MANY = 25_000, 100_000
MOST_MEGABYTES = 500
STEPS = ("restore", "check", "update", "boot", "examine", "retry", "repair", "reboot", "verify")
SAMPLE = [json.loads(line) for line in (CHECKOUT / "tests/data/format-1/records.jsonl").read_text().splitlines()]


def write(path: Path, kind: str, count: int) -> None:
    own, draw = [record for record in SAMPLE if record["kind"] == kind and record.get("value", 1)], random.Random(0)
    models = [record for record in own if record["run"] == own[0]["run"]]
    with path.open("w") as file:
        for number in range(count):
            record = draw.choice(models) | {"id": f"{number:036}", "host": f"pi-{number % 300}"}
            record |= {"label": f"image-{number % 6}"}
            if kind == "trial":
                point, seconds = round(draw.random(), 4), round(draw.uniform(10, 60), 1)
                record |= {"trial": number // 300 + 1, "outcome": draw.choice(["clean", "needs_repair", "lost"])}
                record |= {"cut": record["cut"] | {"planned": point, "actual": point}, "downtime": seconds + 4}
                record |= {"boot": {"attempts": 1, "seconds": seconds}, "logs": f"logs/{number}"}
                record |= {"steps": {step: round(draw.uniform(1, 60), 1) for step in STEPS}}
            else:
                samples = [round(record["value"] * draw.uniform(0.9, 1.1), 4) for _ in range(3)]
                record |= {"value": samples[0], "samples": samples}
            print(json.dumps(record), file=file)


def report(side: Side, records: Path) -> tuple[float, float, float]:
    """Returns the playbook's seconds, its seconds of CPU, and the megabytes of its largest process."""
    variables = {"report_inputs": [str(records)], "report_dir": str(side.folder / records.stem)}
    command = [str(TOOLS / "ansible-playbook"), "edgelab.testbed.report", "-e", json.dumps(variables)]
    with side.log.open("a") as log:
        started = time.monotonic()
        process = subprocess.Popen(
            command, cwd=side.folder, env=side.environment, stdin=subprocess.DEVNULL, stdout=log, stderr=log
        )
        # Only wait4 gives the memory of one child apart from that of earlier ones.
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.monotonic() - started
    if status:
        raise SystemExit(f"The {side.name} failed. See {side.log}.")
    return seconds, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024 / 1e6


def measure(inputs: dict[tuple[str, int], Path], side: Side) -> Figures:
    figures = {}
    for kind in KINDS:
        seconds = {}
        for count in (FEW, MANY):
            seconds[count], cpu, megabytes = report(side, inputs[kind, count])
            figures[name("seconds", kind, count)] = seconds[count]
            figures[name("seconds of CPU", kind, count)] = cpu
            figures[name("MB", kind, count)] = megabytes
        figures[f"times as long for {MANY // FEW} times the {kind}s"] = seconds[MANY] / seconds[FEW]
    return figures


def name(unit: str, kind: str, count: int) -> str:
    return f"{unit} for {count:,} {kind}s"


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        inputs = {(kind, count): Path(folder, f"{count}-{kind}s.jsonl") for kind in KINDS for count in (FEW, MANY)}
        for (kind, count), path in inputs.items():
            write(path, kind, count)
        compare("report", partial(measure, inputs), {name("seconds", kind, MANY): 0.5 for kind in KINDS})
    if (kept := KEPT / "report-checkout.json").exists():
        figures = json.loads(kept.read_text())
        most = max(figures[name("MB", kind, MANY)] for kind in KINDS)
        verdict = "met" if most <= MOST_MEGABYTES else "MISSED"
        print(f"report, most memory: {most:,.0f} MB; the target of {MOST_MEGABYTES} MB is {verdict}")


if __name__ == "__main__":
    main()
