"""The first screen for trials: what was tested, what happened, and what to do next."""

from __future__ import annotations

import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._records.records import USUAL_KIND, VISITS
from ..._text import count_of, listed
from .. import trials
from ..advice import Summary, rank
from ..answer import data_fared
from ..comparison import MOST
from ..sides import FAULTS, HARDEN_ROLE, Side, in_rank, is_hardened
from .parts import Overview, Step, step

#: Fewer clean trials leave a lower bound under 72%.
_FEW_TRIALS = 10


def overview(sides: Sequence[Side], summary: Summary, folders: Mapping[str, str]) -> Overview:
    """Takes sides that have a clean rate. `folders` has each run's folder."""
    shown, pair = in_rank(sides)[:MOST], _comparison(sides, summary)
    if len(sides) == 1:
        return {
            "headline": _headline(sides[0]),
            "tested": [_what_was_tested(sides[0], names_hardening=True)],
            "happened": list(_what_happened(sides[0])),
            "next": list(_next_steps(sides[0], folders)),
        }
    happened = [f"{_as_subject(side)}: {' '.join(_what_happened(side))}" for side in shown]
    tested = [_what_was_tested(side, names_hardening="hardening" not in side.name) for side in shown]
    if len(set(tested)) > 1:
        tested = [f"{_as_subject(side)}: {said}" for side, said in zip(shown, tested, strict=True)]
    else:
        tested = tested[:1]
    # Of one system before and after a change, the later side is what its owner now has.
    is_one_system = len({side.last["label"] for side in sides}) == 1
    best = min(sides, key=lambda side: rank(side.rates))
    chosen = max(sides, key=lambda side: side.last["time"]) if is_one_system else best
    steps = list(_next_steps(chosen, folders))
    steps[:1] = [step(f"{_as_subject(chosen)}: {it['text']}", it["command"]) for it in steps[:1]]
    if pair and pair["verdict"] == "too_few_trials":
        happened.append("So few trials cannot rule out that the difference is chance.")
        if needed := pair["trials_needed"]:
            steps.insert(0, step(f"To be sure of the difference, run each side with -e resilience_trials={needed}."))
    elif pair and pair["verdict"] == "real":
        happened.append("The difference is too large to be chance.")
    return {"headline": _compared(shown), "tested": tested, "happened": happened, "next": steps}


def _comparison(sides: Sequence[Side], summary: Summary) -> Summary | None:
    """The statistical test of exactly these two sides, if the summary has one."""
    counts = sorted((side.rates["outcomes"]["clean"], len(side.counted)) for side in sides)
    pairs = summary["comparisons"]
    return next((it for it in pairs if sorted((own["clean"], own["trials"]) for own in it["sides"]) == counts), None)


def _as_subject(side: Side) -> str:
    """A label keeps its owner's spelling."""
    return side.name if side.name.startswith(side.last["label"]) else side.name[0].upper() + side.name[1:]


def _visits(side: Side) -> int:
    return sum(side.rates["outcomes"][outcome] for outcome in VISITS)


def _faults(side: Side) -> str:
    return count_of(len(side.counted), FAULTS.get(side.rates["fault"], "fault"))


def _share(count: int, side: Side) -> str:
    if count < len(side.counted):
        return f"{count:,} of {_faults(side)}"
    return {1: _faults(side).replace("1", "the"), 2: _faults(side).replace("2", "both")}.get(
        count, f"all {_faults(side)}"
    )


def _headline(side: Side) -> str:
    outcomes = side.rates["outcomes"]
    repaired = outcomes["needs_repair"] + outcomes["silent_damage"]
    if dead := outcomes["lost"] + outcomes["broken"]:
        return f"The device would have needed a visit after {_share(dead, side)}."
    if outcomes["data_lost"]:
        return f"The device came back, but lost data after {_share(outcomes['data_lost'], side)}."
    if repaired:
        often = "each time" if repaired == len(side.counted) > 1 else f"after {repaired:,} of them"
        said = f"The device came back after {_share(len(side.counted), side)}, but needed a repair"
        return f"{said} {often}." if len(side.counted) > 1 else f"{said}."
    return f"The device recovered by itself after {_share(len(side.counted), side)}."


def _compared(sides: Sequence[Side]) -> str:
    def clean(side: Side) -> str:
        name = side.name if side.name.startswith(("with", "in run")) else f"on {side.name}"
        return f"{side.rates['outcomes']['clean']:,} of {len(side.counted):,} {name}"

    faults = {side.rates["fault"] for side in sides}
    what = FAULTS.get(faults.pop(), "fault") if len(faults) == 1 else "fault"
    said = f"Recoveries from a {what} with nobody's help: {'; '.join(map(clean, sides))}."
    if visited := [f"{side.name} ({_visits(side):,})" for side in sides if _visits(side)]:
        said += f" Visits or lost data: {'; '.join(visited)}."
    return said


def _what_was_tested(side: Side, *, names_hardening: bool) -> str:
    conditions, system = side.last.get("conditions", {}), side.last.get("system", {})
    name, hosts = system.get("os", side.last["distro"]), list(dict.fromkeys(trial["host"] for trial in side.counted))
    if image := conditions.get("image"):
        device = f"The image {Path(image).name} ({name}), as a virtual device"
    else:
        device = (
            f"{name} on the {'virtual ' * side.rates['virtual']}device{'s' * (len(hosts) > 1)} {listed(hosts, most=3)}"
        )
    if names_hardening:
        device += ", with hardening" if is_hardened(side.last) else ", without hardening"
    size = f" of {count_of(conditions['packages'], 'package')}" if conditions.get("packages") else ""
    during = f"in an update{size} with {trials.updater_in_words(side.last)}"
    if side.rates["touches_boot"] is not None:
        during += f", which {'changes' if side.rates['touches_boot'] else 'does not change'} the boot files"
    if side.rates["during"] != USUAL_KIND["during"]:
        during = "with no update"
    parts = [f"{device}.", f"The test was {_faults(side)} {during}."]
    if side.rates["workload"] != USUAL_KIND["workload"]:
        parts.append("A workload was writing data meanwhile.")
    return " ".join(parts)


def _what_happened(side: Side) -> Iterator[str]:
    total, outcomes = len(side.counted), side.rates["outcomes"]

    def times(count: int) -> str:
        return "every time" if count == total else f"{count:,} of {count_of(total, 'time')}" if count else "never"

    booted = [trial for trial in side.counted if trials.boot_success(trial) != "No"]
    served = sum(trial["services"] == "full" for trial in booted)
    if booted:
        services = f"all its services ran {times(served)}" if served else "never with all its services"
        yield f"The device booted {times(len(booted))}, and {services}."
    else:
        yield "The device never booted."
    if itself := sum("self_repair" in trial for trial in side.counted):
        yield f"It repaired itself {times(itself)}."
    if outcomes["needs_repair"]:
        yield f"It needed a repair or another power cycle {times(outcomes['needs_repair'])}."
    if outcomes["silent_damage"]:
        yield f"The update reported success on a damaged system {times(outcomes['silent_damage'])}."
    if dead := outcomes["lost"] + outcomes["broken"]:
        yield f"It could not be reached or repaired, and so needed a visit, {times(dead)}."
    elif outcomes["clean"] == total:
        yield "Nobody had to repair or visit it."
    elif not outcomes["data_lost"]:
        yield "It never needed a visit."
    data = side.rates["data"]
    yield f"Its workload {data_fared(data)}." if data else "No application's data was tested."


def _next_steps(side: Side, folders: Mapping[str, str]) -> Iterator[Step]:
    outcomes, conditions = side.rates["outcomes"], side.last.get("conditions", {})
    is_dead, is_clean = bool(outcomes["lost"] + outcomes["broken"]), outcomes["clean"] == len(side.counted)
    can_harden = not is_hardened(side.last) and not conditions.get("overlay_root") and side.last["updater"] != "ostree"
    if outcomes["data_lost"]:
        yield step("Make the application flush each write before it acknowledges that write, and test again.")
    if not is_clean and can_harden and outcomes["clean"] + outcomes["data_lost"] < len(side.counted):
        fix = [f"testbed_prepare={','.join([*conditions.get('prepare', ()), HARDEN_ROLE])}"]
        fix += ["harden_boot=true"] * is_dead
        fix += [f"resilience_seed={conditions['seed']}"] if "seed" in conditions else []
        gain = "also protects its boot files" if is_dead else "makes the device repair itself"
        yield _test_again(side, f"Test the same cuts with hardening, which {gain}.", *fix)
    elif is_dead:
        yield step("Do not roll this update out. Read the worst trial's logs, and set harden_boot if it was off.")
    elif not is_clean and not outcomes["data_lost"]:
        yield step(
            "After a real power failure, repair the fleet.", "ansible-playbook edgelab.testbed.recover -i FLEET.yml"
        )
    if is_clean and len(side.counted) < _FEW_TRIALS:
        yield _test_again(side, "Run more trials, since so few can miss a rare fault.", "resilience_trials=20")
    if is_clean and side.rates["fault"].startswith("power") and side.rates["during"] == "update":
        source = shlex.quote(f"update_from={folders.get(side.last['run'], side.last['run'])}")
        command = f"ansible-playbook edgelab.testbed.update -i FLEET.yml -e {source} --check"
        yield step("See what this update would change on your fleet. Without --check, it is rolled out.", command)


def _test_again(side: Side, text: str, *variables: str) -> Step:
    """The records do not have every option of the run."""
    conditions = side.last.get("conditions", {})
    settings = {
        "resilience_trials": conditions.get("trials"),
        "resilience_phase": ",".join(conditions.get("phases", ())),
        "testbed_prepare": ",".join(conditions.get("prepare", ())),
    }
    settings |= dict(variable.split("=") for variable in variables)
    options = [word for name, value in settings.items() if value for word in ("-e", f"{name}={value}")]
    command = trials.resilience_command(side.last, side.inventory, [f"--limit={side.last['host']}", *options])
    return step(f"{text} Keep any other options that you gave.", command)
