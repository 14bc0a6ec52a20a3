"""Measures the checkout beside the first release, or the commit that RELEASE names.

Prints each ratio with its target. SIDE=release or SIDE=checkout measures that one alone, and
compares it with the other's figures in results/bench.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any

from support.playbooks import CHECKOUT, environment, start

RELEASE = os.environ.get("RELEASE", "d225f08")
SIDES = ("release", "checkout")
KEPT = CHECKOUT / "results" / "bench"
Figures = dict[str, float]


@dataclass(frozen=True)
class Side:
    name: str
    #: A copy of its files, which the benchmark may change.
    tree: Path
    folder: Path
    log: Path

    @property
    def environment(self) -> dict[str, str]:
        """The release builds other guests, so it has a cache of its own."""
        own = {"ANSIBLE_CONFIG": f"{self.tree}/ansible.cfg", "ANSIBLE_COLLECTIONS_PATH": f"{self.tree}/collections"}
        if self.name == "release":
            own["XDG_CACHE_HOME"] = str(KEPT / "cache")
        return dict(environment(**own))

    def build_guest(self) -> None:
        """Puts lab-apt in the cache, so that no figure includes its build."""
        playbook = self.folder / "build.yml"
        role = "_lab" if Path(self.tree, "roles/_lab").exists() else "lab"
        playbook.write_text(f"[{{hosts: all, gather_facts: false, roles: [edgelab.testbed.{role}]}}]")
        with start(self.folder, playbook, {"pi": {"testbed_lab": {}}}, env=self.environment) as process:
            self.follow(process)

    def play(self, playbook: str, hosts: Mapping[str, object], options: str) -> list[dict[str, Any]]:
        """Runs a playbook to its end, and returns its records. Its results are in the folder results/bench."""
        arguments = ("-e", f"testbed_run=bench {options}")
        with start(self.folder, playbook, hosts, *arguments, env=self.environment) as process:
            self.follow(process)
        return [json.loads(line) for line in (self.folder / "results/bench/records.jsonl").read_text().splitlines()]

    def follow(self, process: subprocess.Popen[str]) -> list[tuple[float, str]]:
        """Logs the output of a process that must succeed. Returns each line with its second."""
        started, lines = time.monotonic(), []
        with self.log.open("a", buffering=1) as log:
            for line in process.stdout or ():
                lines.append((time.monotonic() - started, line))
                log.write(f"[{lines[-1][0]:7.1f}] {line}")
        if process.wait():
            raise SystemExit(f"The {self.name} failed. See {self.log}.")
        return lines


def seconds_between(first: str, last: str) -> float:
    return (datetime.fromisoformat(last) - datetime.fromisoformat(first)).total_seconds()


def compare(name: str, measure: Callable[[Side], Figures], targets: Figures) -> None:
    KEPT.mkdir(parents=True, exist_ok=True)
    files = {side: KEPT / f"{name}-{side}.json" for side in SIDES}
    for side in [os.environ["SIDE"]] if "SIDE" in os.environ else SIDES:
        log = files[side].with_suffix(".log")
        log.unlink(missing_ok=True)
        print(f"{name}: measuring the {side}; follow it in {log}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            tree = _copy_of(side, Path(folder, "tree"))
            files[side].write_text(json.dumps(measure(Side(side, tree, Path(folder), log))))
    if not all(file.exists() for file in files.values()):
        return
    before, now = (json.loads(file.read_text()) for file in files.values())
    for figure, value in now.items():
        line = f"{name}, {figure}: {value:,.1f} against {before[figure]:,.1f}"
        if figure in targets:
            ratio = value / before[figure]
            line += f", or {ratio:.2f}; the target of {targets[figure]:.2f} is "
            line += "met" if ratio <= targets[figure] else "MISSED"
        print(line, flush=True)


def _copy_of(side: str, tree: Path) -> Path:
    tree.mkdir()
    working_files = "git ls-files -z --cached --others --exclude-standard | tar -c --null -T -"
    pack = f"git archive {RELEASE}" if side == "release" else working_files
    subprocess.run(["bash", "-o", "pipefail", "-c", f'{pack} | tar -x -C "$0"', tree], cwd=CHECKOUT, check=True)
    return tree
