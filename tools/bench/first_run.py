"""Time of the first `make run` in a fresh copy with empty caches, against the first release.

The system's packages are there already.
"""

from __future__ import annotations

import os
import re
import subprocess
from itertools import pairwise

from sides import Figures, Side, compare
from support.playbooks import TOOLS

WHOLE = "seconds"
RESULT = re.compile(r"trial \d+/\d+: (clean|needs_repair|silent_damage|broken|lost)")


def first_run(side: Side) -> Figures:
    path = [folder for folder in os.environ["PATH"].split(":") if folder != str(TOOLS)]
    environment = os.environ | {"XDG_CACHE_HOME": str(side.folder / "cache"), "PATH": ":".join(path)}
    environment.pop("PYTHONPATH", None)
    with subprocess.Popen(
        ["make", "run", "ARGS=-e resilience_seed=1"],
        cwd=side.tree,
        env=environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    ) as process:
        lines = side.follow(process)
    return {
        WHOLE: lines[-1][0],
        "seconds until the first result": next(second for second, line in lines if RESULT.search(line)),
        "seconds of the longest silence": max(two - one for (one, _), (two, _) in pairwise([(0, ""), *lines])),
    }


if __name__ == "__main__":
    compare("first_run", first_run, {WHOLE: 0.6})
