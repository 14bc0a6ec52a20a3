"""The first screen for trials: what was tested, what happened, and what to do next."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._records.kinds import TrialRecord
from ..._records.records import USUAL_KIND, VISITS
from ..._text import count_of, listed
from .. import trials
from ..advice import Summary, rank
from ..answer import data_fared
from ..comparison import MOST
from ..sides import FAULTS, HARDEN_ROLE, Side, hardening_in_words, in_rank, is_hardened
from .parts import Overview, Step, step

#: Fewer clean trials leave a lower bound under 72%.
_FEW_TRIALS = 10
_HARDEN_BOOT_UPDATERS = ("apt", "pacman", "dnf")


def overview(sides: Sequence[Side], summary: Summary, folders: Mapping[str, str]) -> Overview:
    """Takes sides that have a clean rate. `folders` has each run's folder."""
    shown, pair = in_rank(sides)[:MOST], _comparison(sides, summary)
    if len(sides) == 1:
        return {
            "headline": _headline(sides[0]),
            "tested": [_what_was_tested(sides[0], names_hardening=True)],
            "happened": list(_what_happened(sides[0])),
            "next": [*_next_steps(sides[0]), *_rollout(sides[0], sides, summary, folders)],
        }
    happened = [f"{_as_subject(side)}: {' '.join(_what_happened(side))}" for side in shown]
    tested = [_what_was_tested(side, names_hardening="hardening" not in side.name) for side in shown]
    if len(set(tested)) > 1:
        tested = [f"{_as_subject(side)}: {said}" for side, said in zip(shown, tested, strict=True)]
    else:
        tested = tested[:1]
    steps = _steps_of_comparison(sides, summary, folders)
    if pair and pair["verdict"] == "too_few_trials" and pair["difference"]:
        happened.append("So few trials cannot rule out that the difference is chance.")
        if needed := pair["trials_needed"]:
            steps.insert(0, step(f"To be sure of the difference, run each side with -e resilience_trials={needed}."))
    elif pair and pair["verdict"] == "real":
        happened.append("The difference is too large to be chance.")
    return {"headline": _compared(shown), "tested": tested, "happened": happened, "next": steps}


def _steps_of_comparison(sides: Sequence[Side], summary: Summary, folders: Mapping[str, str]) -> list[Step]:
    """Advises on the best side, and on the worst if that needs a visit. A side that was tested again is passed over."""
    current = list({(it.last["label"], it.rates["workload"], it.rates["fault"]): it for it in sides}.values())
    best, worst = (pick(current, key=lambda side: rank(side.rates)) for pick in (min, max))
    steps = []
    for side in [best, worst] if worst is not best and _visits(worst) else [best]:
        own = [*_next_steps(side), *_rollout(side, current, summary, folders)]
        steps += [step(f"{_as_subject(side)}: {it['text']}", it["command"]) for it in own[:1]] + own[1:]
    return steps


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
    if names_hardening and (hardening := hardening_in_words(side.last)):
        device += f", {hardening}"
    size = f" of {count_of(conditions['packages'], 'package')}" if conditions.get("packages") else ""
    during = f"in an update{size} with {trials.updater_in_words(side.last)}"
    if side.rates["touches_boot"] is not None:
        during += f", which {'changes' if side.rates['touches_boot'] else 'does not change'} the boot files"
    if side.rates["during"] != USUAL_KIND["during"]:
        during = "with no update"
    parts = [f"{device}.", f"The test was {_faults(side)}, {during}."]
    if side.rates["workload"] != USUAL_KIND["workload"]:
        parts.append("A workload was writing data meanwhile.")
    return " ".join(parts)


def _has_booted(trial: TrialRecord) -> bool:
    """A lost device may have survived the cut, and failed at the reboot after the retry."""
    return trial["outcome"] != "lost" and trials.boot_success(trial) != "No"


def _what_happened(side: Side) -> Iterator[str]:
    total, outcomes = len(side.counted), side.rates["outcomes"]

    def times(count: int) -> str:
        if total == 1:
            return ""
        return " every time" if count == total else f" {count:,} of {total:,} times"

    booted = list(filter(_has_booted, side.counted))
    served = sum(trial["services"] == "full" for trial in booted)
    if booted:
        services = f"and all its services ran{times(served)}" if served else "but not with all its services"
        yield f"The device booted{times(len(booted))}, {services}."
    else:
        yield "The device did not come back up."
    if itself := sum("self_repair" in trial for trial in side.counted):
        yield f"It repaired itself{times(itself)}."
    if outcomes["needs_repair"]:
        yield f"It needed a repair or another power cycle{times(outcomes['needs_repair'])}."
    if outcomes["silent_damage"]:
        yield f"The update reported success on a damaged system{times(outcomes['silent_damage'])}."
    if dead := outcomes["lost"] + outcomes["broken"]:
        yield f"It could not be reached or repaired{times(dead)}, and so needed a visit."
    elif outcomes["clean"] == total:
        yield "Nobody had to repair or visit it."
    elif not outcomes["data_lost"]:
        yield "It needed no visit."
    data = side.rates["data"]
    yield f"Its workload {data_fared(data)}." if data else "No application's data was tested."


def _next_steps(side: Side) -> Iterator[Step]:
    outcomes, conditions = side.rates["outcomes"], side.last.get("conditions", {})
    is_dead, is_clean = bool(outcomes["lost"] + outcomes["broken"]), outcomes["clean"] == len(side.counted)
    can_harden = not is_hardened(side.last) and not conditions.get("overlay_root") and side.last["updater"] != "ostree"
    can_protect_boot = is_dead and side.last["updater"] in _HARDEN_BOOT_UPDATERS and not conditions.get("harden_boot")
    if outcomes["data_lost"]:
        yield step("Make the application flush each write before it acknowledges that write, and test again.")
    if not is_clean and can_harden and outcomes["clean"] + outcomes["data_lost"] < len(side.counted):
        fix = [f"testbed_prepare={','.join([*conditions.get('prepare', ()), HARDEN_ROLE])}"]
        fix += ["harden_boot=true"] * can_protect_boot
        fix += [f"resilience_seed={conditions['seed']}"] if "seed" in conditions else []
        gain = "also protects its boot files" if can_protect_boot else "makes the device repair itself"
        yield _test_again(side, f"Test the same cuts with hardening, which {gain}.", *fix)
    elif is_dead:
        advice = ", and test again with harden_boot" if can_protect_boot and is_hardened(side.last) else ""
        yield step(f"Do not roll this update out. Read the worst trial's logs{advice}.")
    elif not is_clean and not outcomes["data_lost"]:
        yield step(
            "After a real power failure, repair the fleet.", "ansible-playbook edgelab.testbed.recover -i FLEET.yml"
        )
    if is_clean and len(side.counted) < _FEW_TRIALS:
        yield _test_again(side, "Run more trials, since so few can miss a rare fault.", "resilience_trials=20")


def _rollout(side: Side, sides: Sequence[Side], summary: Summary, folders: Mapping[str, str]) -> Iterator[Step]:
    """Advises a rollout only if nothing of that system or of that run has needed a visit."""
    run, label = side.last["run"], side.last["label"]
    related = (other for other in sides if run == other.last["run"] or label == other.last["label"])
    has_fatal_state = any(sweep["outcomes"].get(outcome) for sweep in summary["sweeps"] for outcome in VISITS)
    was_cut = side.rates["fault"].startswith("power") and side.rates["during"] == USUAL_KIND["during"]
    if was_cut and side.rates["clean_rate"] == 1 and not any(map(_visits, related)) and not has_fatal_state:
        folder = folders.get(run, run)
        # Ansible splits NAME=VALUE at spaces, even within the shell's quotes.
        source = f"update_from={folder}" if shlex.quote(folder) == folder else json.dumps({"update_from": folder})
        command = f"ansible-playbook edgelab.testbed.update -i FLEET.yml -e {shlex.quote(source)} --check"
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
