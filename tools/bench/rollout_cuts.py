"""Seeded power cuts of a hardened guest in a rollout whose controller has died. Usage: rollout_cuts.py [CUTS]

Nobody confirms the update, so each cut must end with the guest wholly on its old versions.
"""

from __future__ import annotations

import itertools
import random
import sys
import tempfile
from pathlib import Path

from lab_runs import SEED
from support.cut_rollouts import PHASES, cut_in, prepare, time_phases
from support.fleet import STATE
from support.hardened import device_of


def main(folder: Path, cuts: int) -> None:
    draw, whole = random.Random(SEED), 0
    plan = [(phase, draw.random()) for phase in itertools.islice(itertools.cycle(PHASES), cuts)]
    with device_of(folder) as device:
        before = prepare(device)
        seconds = time_phases(device)
        print("With no cut:", ", ".join(f"{phase} {seconds[phase]:.0f} s" for phase in PHASES), flush=True)
        for phase, share in plan:
            step, packages = cut_in(device, phase, share * seconds[phase])
            whole += (step, packages) == ("rolled_back", before)
            which = "the old" if packages == before else "other"
            print(f"{share:.0%} into the {phase}: {step}, with {which} packages", flush=True)
            if (step, packages) != ("rolled_back", before):
                print(device.sh(f"cd {STATE}/rollout; cat why; tail -n 40 log"), packages, flush=True)
    print(f"{whole} of {cuts} ended wholly rolled back (target: all)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name), int(sys.argv[1]) if sys.argv[1:] else 20)
