"""Time from a cut's planned moment until the emulated plug receives the off command.

Usage: .venv/bin/python tools/bench/cut_latency.py [CUTS]

The trial's own code follows a streaming process and cuts. One more process keeps a core busy, as a lab guest does.
"""

from __future__ import annotations

import io
import multiprocessing
import statistics
import subprocess
import sys
import time
from multiprocessing.connection import Connection
from pathlib import Path

sys.path[:0] = [str(Path(__file__).resolve().parents[2] / folder) for folder in ("collections", "tests")]

from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power
from ansible_collections.edgelab.testbed.plugins.module_utils._power.supply import Supply
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.cut import Update
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.link import Stream
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.timeline import SUCCESS, Mark, Timeline
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import Progress
from support.plugs import EmulatedPlug

TIMELINE = Timeline([Mark(0, "start install 1", "install", None), Mark(1, *SUCCESS)])


def serve(kind: str, pipe: Connection) -> None:
    with EmulatedPlug(kind) as plug:
        pipe.send(plug.options)
        pipe.recv()
        pipe.send([command.time for command in plug.log if not command.on])


def spin() -> None:
    while True:
        time.monotonic()


def cut(supply: Supply) -> float:
    update = subprocess.Popen(["sh", "-c", "echo phase install; exec sleep 5"], stdout=subprocess.PIPE)
    with supply.outage() as outage, Stream(update) as stream:
        due = Update(stream, Progress(), io.StringIO(), 5).wait_for(TIMELINE, 0.6, outage.ready)
        outage.cut()
    return due


def main(cuts: int) -> None:
    multiprocessing.Process(target=spin, daemon=True).start()
    for kind in ("xor", "tapo"):
        ours, theirs = multiprocessing.Pipe()
        multiprocessing.Process(target=serve, args=(kind, theirs), daemon=True).start()
        with Supply(parse_power(ours.recv())) as supply:
            planned = [cut(supply) for _ in range(cuts)]
        ours.send(None)
        delays = [1000 * (received - due) for received, due in zip(ours.recv(), planned, strict=True)]
        median, high = statistics.median(delays), statistics.quantiles(delays, n=20)[-1]
        print(f"{kind}: median {median:.2f} ms, 95th percentile {high:.2f} ms, {cuts} cuts")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 60)
