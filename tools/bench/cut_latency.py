"""Time from a cut's planned moment until an emulated strip receives the off command, in four ways.

They take turns, so that a machine whose speed drifts treats them alike. One more process keeps a core busy, as a lab
guest does.
"""

from __future__ import annotations

import io
import json
import multiprocessing
import runpy
import statistics
import subprocess
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any

from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power
from ansible_collections.edgelab.testbed.plugins.module_utils._power.supply import Supply
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.stream import Stream
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.cut import RunningUpdate
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.timeline import SUCCESS, Mark, Timeline
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import Progress
from support.playbooks import CHECKOUT, TOOLS, play
from support.plugs import EmulatedPlug

ROUNDS, QUICK_CUTS = 5, 8
TIMELINE = Timeline([Mark(0, "start install 1", "install", None), Mark(1, *SUCCESS)])
LABGRID = runpy.run_path(str(CHECKOUT / ".venv/labgrid/labgrid/driver/power/tplink.py"))


def serve(kind: str, pipe: Connection) -> None:
    # labgrid's driver knows no other port.
    with EmulatedPlug(kind, aliases=("one", "two", "three"), port=9999) as strip:
        pipe.send(strip.options)
        while pipe.recv():
            pipe.send(next(command.time for command in reversed(strip.log) if not command.on))


def spin() -> None:
    while True:
        time.monotonic()


def trial(options: dict[str, Any]) -> float:
    """The trial's own code follows a streaming process. Like the others, returns the planned moment."""
    with Supply(parse_power(options)) as supply, supply.outage() as outage:
        update = subprocess.Popen(["sh", "-c", "echo phase install; exec sleep 5"], stdout=subprocess.PIPE)
        with Stream(update) as stream:
            due = RunningUpdate(stream, Progress(), io.StringIO(), 5).wait_for(TIMELINE, 0.6, outage.ready)
            outage.cut()
    return due


def labgrid(options: dict[str, Any]) -> float:
    time.sleep(0.6)
    due = time.monotonic()
    LABGRID["power_set"](options["host"], None, 0, False)
    return due


def kasa_command(options: dict[str, Any]) -> float:
    due = time.monotonic()
    command = [TOOLS / "kasa", "--host", options["host"], "--type", "strip", "off", "--child", options["outlet"]]
    subprocess.run(command, check=True, capture_output=True)
    return due


def delegated_task(options: dict[str, Any]) -> float:
    """The planned moment is the end of the task before it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        tasks = [{"raw": f"date +%s.%N >{folder}/due"}, {"edgelab.testbed.smart_plug": options | {"state": "off"}}]
        tasks = [task | {"delegate_to": "localhost"} for task in tasks]
        (folder / "cut.yml").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
        play(folder, folder / "cut.yml", {"pi": {}}).check_returncode()
        return float((folder / "due").read_text()) - time.time() + time.monotonic()


def main() -> None:
    multiprocessing.Process(target=spin, daemon=True).start()
    strips = {}
    for kind in ("xor", "tapo"):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(kind, theirs), daemon=True).start()
        strips[kind] = ours, ours.recv()
    ways = [("xor", trial), ("xor", labgrid), ("tapo", trial)] * QUICK_CUTS
    ways += [("xor", delegated_task), ("xor", kasa_command)]
    delays: dict[tuple[str, str], list[float]] = {}
    for kind, way in ways * ROUNDS:
        pipe, options = strips[kind]
        with Supply(parse_power(options)) as supply:
            supply.switch(True)
        due = way(options)
        pipe.send(True)
        delays.setdefault((kind, way.__name__), []).append(1000 * (pipe.recv() - due))
    for (kind, name), times in delays.items():
        median, high = statistics.median(times), statistics.quantiles(times, n=20, method="inclusive")[-1]
        ratio = median / statistics.median(delays[kind, "trial"])
        print(
            f"{kind}, {name}: median {median:.2f} ms, p95 {high:.2f} ms, {len(times)} cuts, {ratio:.1f} times a trial's"
        )


if __name__ == "__main__":
    main()
