"""Time of a sweep of lab-apt, against the first release."""

from __future__ import annotations

import json

from sides import Figures, Side, compare, seconds_between

WHOLE = "seconds"


def sweep(side: Side) -> Figures:
    side.build_guest()
    records = side.play("sweep", {"pi": {"testbed_lab": {}}}, "sweep_seed=1")
    (head,) = (record for record in records if record["kind"] == "sweep")
    states = [record for record in records if record["kind"] == "state"]
    (totals,) = json.loads((side.folder / "results/bench/summary.json").read_text())["sweeps"]
    return {
        WHOLE: seconds_between(head["started"], states[-1]["time"]),
        "seconds until all states are examined": seconds_between(head["started"], head["time"]),
        "states": len(states),
        "groups": len({state["group"] for state in states}),
        "boots": sum(not state["inferred"] for state in states),
        "percent of the update in which a cut is clean": 100 * totals["update"]["clean"],
    }


if __name__ == "__main__":
    compare("sweep", sweep, {WHOLE: 0.6})
