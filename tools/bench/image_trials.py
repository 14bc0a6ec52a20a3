"""Time of ten trials on the Pi image and on lab-apt, beside a plain script around QEMU.

Usage: image_trials.py [pi | lab | plain-pi | plain-lab | first-verdict]...

"pi" also times a second run. A plain script repeats the cuts of the last "pi" or "lab". "first-verdict" is beside the
commit that RELEASE names, with the image that IMAGE names: a release may not boot one with Raspberry Pi OS's habits.
"""

from __future__ import annotations

import asyncio
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from typing import Any

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.capture import use_controller_proxy
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.options import parse_lab
from plain_cuts import plain_seconds
from sides import KEPT, Figures, Side, compare
from support.pi_debian import pi_debian
from support.playbooks import CHECKOUT, start

CUT, VERDICT = r"trial \d+/\d+: watching the boot", r"trial \d+/\d+: (clean|needs_repair|silent_damage|broken|lost)"
FIRST_VERDICT = "seconds to the first verdict"
Lines = list[tuple[float, str]]


def lab_options(name: str) -> dict[str, object]:
    return {"image": os.environ.get("IMAGE") or str(pi_debian()), "capture_update": True} if name == "pi" else {}


def launch(side: Side, lab: dict[str, object], options: str, environment: dict[str, str]) -> subprocess.Popen[str]:
    """A copy of the tree has no environment of its own for make, so it runs the same playbook without."""
    if "image" in lab and side.tree == CHECKOUT:
        command = ["make", "run", f"IMAGE={lab['image']}", f"ARGS=-e '{options}'"]
        pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        return subprocess.Popen(command, cwd=CHECKOUT, env=environment, text=True, start_new_session=True, **pipes)
    hosts = {"pi": {"testbed_lab": lab, "testbed_allow_power_cut": True}}
    return start(side.folder, "resilience", hosts, "-e", options, env=environment)


def run(side: Side, lab: dict[str, object], options: str, cache: Path | None, until: str | None = None) -> Lines:
    """Returns each line of the output with its second. A line that matches `until` ends the run."""
    shutil.rmtree(side.folder / "results", ignore_errors=True)
    environment = side.environment | ({"XDG_CACHE_HOME": str(cache)} if cache else {})
    options += f" testbed_run=bench resilience_seed=1 testbed_results_dir={side.folder}/results"
    started, lines = time.monotonic(), []
    with launch(side, lab, options, environment) as process, side.log.open("a") as log:
        for line in process.stdout or ():
            lines.append((time.monotonic() - started, line))
            print(f"[{lines[-1][0]:7.1f}] {line}", end="", file=log, flush=True)
            if until and re.search(until, line):
                os.killpg(process.pid, signal.SIGINT)
                until = None
    return lines


def first(lines: Lines, pattern: str) -> float:
    return next(second for second, line in lines if re.search(pattern, line))


def forecast_errors(lines: Lines) -> list[float]:
    """Each forecast from the first trial's end until the last minute, as a share of the time that was left."""
    end = max(second for second, line in lines if re.search(VERDICT, line))
    begin = first(lines, VERDICT)
    found = ((second, re.search(r"about (\d+) (s|min) left\)", line)) for second, line in lines)
    return [
        int(said[1]) * (60 if said[2] == "min" else 1) / (end - second) - 1
        for second, said in found
        if said and begin <= second < end - 60
    ]


def ten_trials(name: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        side = Side("checkout", CHECKOUT, Path(folder), KEPT / f"{name}-trials.log")
        lab, cache = lab_options(name), Path(folder, "cache") if name == "pi" else None
        if not cache:
            side.build_guest()
        lines = run(side, lab, "resilience_trials=10", cache)
        records = [json.loads(it) for it in (side.folder / "results/bench/records.jsonl").read_text().splitlines()]
        trials = [record for record in records if record["kind"] == "trial"]
        # The plain script starts from the lab's first boot, so that is counted for neither.
        seconds = lines[-1][0] - (first(lines, "taking a snapshot of the first boot") if cache else 0)
        kept = {"seconds": seconds, "cuts": seconds_after_first_package(records), "records": records}
        (KEPT / f"{name}-trials.json").write_text(json.dumps(kept))
        steps: Counter[str] = sum((Counter(trial["steps"]) for trial in trials), Counter())
        errors = forecast_errors(lines)
        print(f"{name}: ten trials in {seconds:.0f} s: {dict(Counter(trial['outcome'] for trial in trials))}")
        print(f"{name}: mean seconds of each step: { {step: round(it / len(trials)) for step, it in steps.items()} }")
        print(f"{name}: examine and verify are {(steps['examine'] + steps['verify']) / steps.total():.0%} of a trial")
        print(f"{name}: the time left was wrong by {min(errors):+.0%} to {max(errors):+.0%}; the target is 25%")
        if cache:
            again = first(run(side, lab, "resilience_trials=10", cache, until=CUT), CUT)
            print(f"{name}: first verdict after {first(lines, VERDICT):.0f} s")
            print(f"{name}: first cut of a second run: {again:.0f} against {first(lines, CUT):.0f} s; target 0.25")


def seconds_after_first_package(records: list[dict[str, Any]]) -> list[float]:
    (control,) = (record for record in records if record["kind"] == "control")
    origin = next(mark["seconds"] for mark in control["timeline"] if mark["phase"] == "install")
    cuts = {record["trial"]: record["cut"]["planned"] for record in records if record["kind"] == "trial"}
    return [cut * control["update_seconds"] - origin for cut in cuts.values()]


def plain(name: str) -> None:
    ours = json.loads((KEPT / f"{name}-trials.json").read_text())
    use_controller_proxy()
    theirs = asyncio.run(plain_seconds(parse_lab(lab_options(name)), ours["cuts"]))
    print(f"{name}: {ours['seconds']:.0f} against {theirs:.0f} s, or {ours['seconds'] / theirs:.2f}; the target is 0.5")


def first_verdict(side: Side) -> Figures:
    options = "resilience_trials=3 resilience_phase=install"
    return {FIRST_VERDICT: first(run(side, lab_options("pi"), options, side.folder / "cache", until=VERDICT), VERDICT)}


if __name__ == "__main__":
    KEPT.mkdir(parents=True, exist_ok=True)
    for part in sys.argv[1:] or ["lab", "plain-lab", "pi", "plain-pi"]:
        if part == "first-verdict":
            compare("first-verdict", first_verdict, {FIRST_VERDICT: 0.5})
        else:
            (plain if part.startswith("plain-") else ten_trials)(part.removeprefix("plain-"))
