"""What a sweep found: for the summary, as a table and as CSV. No state ever counts towards a rate of trials."""

from __future__ import annotations

import itertools
import json
import shlex
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from .._records.kinds import MarkFields, Record, StateRecord, SweepRecord
from .._records.records import COUNTED, VISITS, device_of, grouped
from .._text import columns, listed, printable
from . import trials

UNKNOWN = "unknown"
HEADER = ("Group", "States", "Booted", "Seconds", "Outcome", "Boot", "Findings")
_FIELDS = ("label", "site", "host", "run", "state", "origin", "seconds", "lasts", "phase", "package", "file", "group")
_MOST_ROWS = 30


@dataclass
class SweepResult:
    head: SweepRecord
    states: list[StateRecord]
    #: The control's progress events.
    timeline: list[MarkFields]

    def repeat_command(self, state: object) -> str:
        sources = [word for source in self.head.get("inventory") or ["INVENTORY"] for word in ("-i", source)]
        variables = json.dumps({"testbed_run": self.head["run"], "sweep_boot": state})
        return shlex.join(
            ["ansible-playbook", "edgelab.testbed.sweep", *sources, f"--limit={self.head['host']}", "-e", variables]
        )


def of(records: Iterable[Record]) -> list[SweepResult]:
    ours = (record for record in records if record["kind"] in ("sweep", "state") or record.get("for_sweep"))
    found: list[SweepResult] = []
    for own in grouped(ours, device_of).values():
        states = sorted((record for record in own if record["kind"] == "state"), key=lambda state: state["state"])
        timeline = next((record["timeline"] for record in trials.of(own) if "timeline" in record), [])
        found += [SweepResult(record, states, timeline) for record in own if record["kind"] == "sweep"]
    return found


def outcome(state: StateRecord) -> str:
    return state["outcome"] or UNKNOWN


def totals(sweep: SweepResult) -> dict[str, Any]:
    head, states = sweep.head, sweep.states
    tests = [state for state in states if "predicted" in state]
    return {
        **{name: head[name] for name in ("run", "site", "host", "label", "states", "update_seconds")},
        "examined": len(states),
        "groups": len({state["group"] for state in states}),
        "booted": sum(map(was_booted, states)),
        "outcomes": dict(Counter(map(outcome, states))),
        "update": _shares(states, 0, head["update_seconds"]),
        "settle": _shares(states, head["update_seconds"], head["logged_seconds"]),
        "validation": {
            "booted": len(tests),
            "agreed": sum(state["predicted"] == state["outcome"] for state in tests),
            "wrongly_clean": sum(state["predicted"] == "clean" != state["outcome"] for state in tests),
        },
        "seconds": _seconds(head.get("started", ""), max(record["time"] for record in (head, *states))),
        "windows": windows(sweep),
        "during": head.get("conditions", {}).get("during", "update"),
        "imitated": trials.imitated_tool(head),
    }


def rig_faults(sweeps: Iterable[SweepResult]) -> Iterator[dict[str, str]]:
    for sweep in sweeps:
        if len(sweep.states) < sweep.head["examined"]:
            reason = f"The sweep ended after {len(sweep.states)} of {sweep.head['examined']} states."
            yield {"site": sweep.head["site"], "host": sweep.head["host"], "reason": reason}


def windows(sweep: SweepResult) -> list[dict[str, Any]]:
    """The stretches in which a cut needs a person, worst first. Torn states have no duration, and so are not here."""
    found = []
    whole = (state for state in sweep.states if state["origin"] != "torn")
    for (result, package), stretch in itertools.groupby(whole, lambda state: (state["outcome"], state["package"])):
        states = list(stretch)
        if result not in (None, "clean"):
            booted = [state for state in states if was_booted(state)]
            shown = max(booted or states, key=lambda state: state["lasts"])
            window = {"outcome": result, "inferred": not booted, "start": states[0]["seconds"]}
            window |= {"seconds": round(sum(state["lasts"] for state in states), 3), "phase": shown["phase"]}
            found.append(window | {"package": package, "file": shown["file"], "state": shown["state"]})
    return sorted(found, key=lambda window: (-COUNTED.index(window["outcome"]), window["start"]))


def sentence(own: dict[str, Any]) -> str:
    def needs(shares: dict[str, float]) -> str:
        known = share(sum(part for name, part in shares.items() if name not in ("clean", UNKNOWN)))
        return f"at least {known} ({share(shares[UNKNOWN])} is unknown)" if shares.get(UNKNOWN) else known

    fatal = sum(own["outcomes"].get(name, 0) for name in VISITS)
    judged = own["examined"] - own["outcomes"].get(UNKNOWN, 0)
    left = own["states"] - judged
    rest = f" The other {left:,} states have no outcome, and may need one." if left > 0 else ""
    if risky := [window for window in own["windows"] if window["outcome"] == "data_lost"]:
        start, end = min(it["start"] for it in risky), max(it["start"] + it["seconds"] for it in risky)
        seconds = sum(it["seconds"] for it in risky)
        rest += f" Data is at risk for {seconds:.1f} s, between seconds {start:.0f} and {end:.0f}."
    return (
        f"By a sweep of {own['label']}, a cut needs a person in {needs(own['update'])} of the {own['during']}'s "
        f"{own['update_seconds']:.1f} s, and in {needs(own['settle'])} of the time after it. "
        f"Of {judged:,} disk states with an outcome, {own['booted']:,} booted and the rest inferred, "
        f"{fatal or 'none'} {'needs' if fatal < 2 else 'need'} a visit.{rest}"
    )


def share(part: float) -> str:
    """Formats a share of the time. However short a window is, it must not look like none."""
    return f"{part:.0%}" if part == 0 or part >= 0.995 else f"{max(part, 0.0001):.{1 if part >= 0.01 else 2}%}"


def group_rows(sweep: SweepResult) -> Iterator[Sequence[object]]:
    for number, own in sorted(grouped(sweep.states, lambda state: state["group"]).items()):
        booted = Counter(outcome(state) for state in own if was_booted(state))
        told = booted + Counter(UNKNOWN for state in own if state["outcome"] is None)
        said = ", ".join(f"{count} {name}" for name, count in told.items()) if len(told) > 1 else outcome(own[0])
        torn = sum(state["origin"] == "torn" for state in own)
        example = next(filter(was_booted, own), own[0])["state"]
        seconds = f"{sum(state['lasts'] for state in own):.2f}"
        size = f"{len(own)} ({torn} torn)" if torn else len(own)
        yield number, size, booted.total(), seconds, said, example, listed(own[0].get("signs", []))


def validation(own: dict[str, Any]) -> list[str]:
    test = own["validation"]
    if not test["booted"]:
        return []
    said = f"The inferred outcome held in {test['agreed']} of {test['booted']} further boots"
    return [f"{said}; {test['wrongly_clean'] or 'none'} that was inferred clean proved otherwise."]


def table(records: Iterable[Record], summaries: Sequence[dict[str, Any]]) -> list[str]:
    lines: list[str] = []
    for sweep, own in zip(of(records), summaries, strict=True):
        rows = list(itertools.islice(group_rows(sweep), _MOST_ROWS))
        lines += ["", printable(f"Sweep: {own['host']} ({trials.updater_in_words(sweep.head)}, virtual device)"), ""]
        lines += [*columns([HEADER, *rows]), *validation(own)]
    return lines


def csv_rows(records: Iterable[Record]) -> Iterator[Sequence[object]]:
    names = (*_FIELDS, "outcome", "inferred", "predicted")
    yield *names, "findings", "record_id", "imitated"
    for sweep in of(records):
        for state in sweep.states:
            signs = "; ".join(state.get("signs", ()))
            yield *map(state.get, names), signs, state["id"], trials.imitated_tool(sweep.head)


def was_booted(state: StateRecord) -> bool:
    return state["outcome"] is not None and not state["inferred"]


def _shares(states: Sequence[StateRecord], start: float, end: float) -> dict[str, float]:
    """Each outcome's share of that time. What no examined state covers is unknown."""
    seconds: dict[str, float] = dict.fromkeys(COUNTED, 0)
    for state in states:
        if state["outcome"]:
            seconds[state["outcome"]] += max(
                0, min(state["seconds"] + state["lasts"], end) - max(state["seconds"], start)
            )
    shares = {name: round(min(1, own / (end - start)), 5) for name, own in seconds.items() if own}
    # Times are rounded, so they never add up exactly.
    unknown = round(1 - sum(shares.values()), 5)
    return shares | ({UNKNOWN: unknown} if unknown > 0.001 else {})


def _seconds(start: str, end: str) -> float | None:
    try:
        return round((datetime.fromisoformat(end) - datetime.fromisoformat(start)).total_seconds())
    except (TypeError, ValueError):
        return None
