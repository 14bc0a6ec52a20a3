"""Time of a sweep of lab-apt, against the first release."""

from __future__ import annotations

from sides import Figures, Side, compare, seconds_between

WHOLE = "seconds"


def sweep(side: Side) -> Figures:
    side.build_guest()
    records = side.play("sweep", {"pi": {"testbed_lab": {}}}, "sweep_seed=1")
    (head,) = (record for record in records if record["kind"] == "sweep")
    states = [record for record in records if record["kind"] == "state"]
    in_update = [state for state in states if state["seconds"] < head["update_seconds"]]
    fatal = sum(state["lasts"] for state in in_update if state["outcome"] != "clean")
    return {
        WHOLE: seconds_between(head["started"], states[-1]["time"]),
        "seconds until all states are examined": seconds_between(head["started"], head["time"]),
        "states": len(states),
        "groups": len({state["group"] for state in states}),
        "boots": sum(not state["inferred"] for state in states),
        "percent of the update in which a cut needs a person": 100 * fatal / sum(it["lasts"] for it in in_update),
    }


if __name__ == "__main__":
    compare("sweep", sweep, {WHOLE: 0.6})
