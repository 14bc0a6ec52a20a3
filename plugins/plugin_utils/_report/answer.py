"""The statistical answer in sentences, and its caveats. The plain first screen is in overview/."""

from __future__ import annotations

from collections.abc import Iterator

from .._records.records import USUAL_KIND
from .._text import count_of, listed
from . import boots, early_cuts, health, updates
from .advice import Summary, advice, ranked, unsettled, verdict
from .comparison import MOST
from .scores import ALL
from .sweeps import sentence

# The noise at which a measurement is accepted.
_TIE = 0.02
RESUME_PART = "Finish the part that stopped, with resilience_resume=true and resilience_stop_early=false."


def answer(summary: Summary) -> list[str]:
    found = [*_fixes(summary), *_resilience(summary), *map(sentence, summary["sweeps"][:MOST])]
    found += [*_speed(summary), *_health(summary), *_rollout(summary)]
    if summary["boots"]:
        found.append(boots.sentence(summary["boots"]))
    unrated = early_cuts.sentences(summary)[:MOST]
    if not found and not unrated:
        found.append("There are no results: no power cut was counted, and nothing was measured.")
    return [*filter(None, [power_alarm(summary)]), *unrated, *unfinished(summary), *_stopped_early(summary), *found]


def power_alarm(summary: Summary) -> str | None:
    parts = []
    for power, words in (("off", "THE POWER IS OFF"), ("unknown", "THE POWER MAY BE OFF")):
        if hosts := [device["host"] for device in summary["left_off"] if device["power"] == power]:
            parts.append(f"{words} for {', '.join(hosts)}.")
    return " ".join([*parts, "Switch it on by hand."]) if parts else None


def unfinished(summary: Summary) -> Iterator[str]:
    if devices := summary["unfinished"]:
        planned, counted, never_ran = (sum(it[name] for it in devices) for name in ("planned", "counted", "never_ran"))
        parts = [f"{counted:,} of {planned:,} planned trials counted"]
        if uncounted := planned - counted - never_ran:
            parts.append(f"{uncounted:,} ran and did not count")
        if never_ran:
            parts.append(f"{never_ran:,} never ran")
        yield f"The run is unfinished for {listed([device['host'] for device in devices])}: {', '.join(parts)}."


def _stopped_early(summary: Summary) -> Iterator[str]:
    labels = {label: rates for label, rates in summary["resilience"].items() if rates["stopped_early"]}
    for label, rates in list(labels.items())[:MOST]:
        if rates["gate_out_of_reach"]:
            yield (
                f"The trials of {label} stopped after {rates['trials']:,} of {rates['planned']:,}, since its gate of "
                f"{rates['gate']['min_clean_rate']:.1%} could no longer be met."
            )
        else:
            yield f"Some trials of {label} stopped at a gate that all of them together can still meet. {RESUME_PART}"


def caveats(summary: Summary) -> Iterator[str]:
    """What limits the answer."""
    labels = summary["resilience"]
    yield from _why_incomplete(summary)
    if failed := [label for label, rates in labels.items() if rates["gate"] and not rates["gate"]["passed"]]:
        yield f"The gate on the clean rate failed for {listed(failed)}."
    if summary["cut_before_install"] and any(rates["clean_rate"] is not None for rates in labels.values()):
        devices = [f"{device['host']} in run {device['run']}" for device in summary["cut_before_install"]]
        yield f"Every cut of {listed(devices)} fell before the first package, so those trials prove little."
    if virtual := [label for label, rates in labels.items() if rates["virtual"]]:
        was_cut = all(labels[label]["fault"].startswith("power") for label in virtual)
        what = "The power was cut" if was_cut else "Trials ran"
        yield f"{what} on virtual devices, not on hardware: {listed(virtual)}."
    yield from _caveats_on_imitations(summary)
    if summary["sweeps"]:
        yield "A sweep is of one run of the update, on a virtual disk. Its outcomes count towards no clean rate."
    if differing := dict.fromkeys(name for pair in summary["comparisons"] for name in pair["differing_conditions"]):
        yield f"Compared trials differ in their conditions ({', '.join(differing)}), which may explain a difference."
    differences = {label: ", ".join(rates["mixed_conditions"]) for label, rates in labels.items()}
    if mixed := [f"{label} ({what})" for label, what in differences.items() if what]:
        yield f"These rates pool trials with different conditions: {listed(mixed, '; ')}."
    if len(labels) > MOST:
        yield f"Only the {MOST} best labels are tested against each other."
    yield from _caveats_on_speed(summary)
    if count := len(summary["warnings"]):
        yield f"Read the {'warning' if count == 1 else f'{count} warnings'} before you decide."


def _why_incomplete(summary: Summary) -> Iterator[str]:
    if faults := summary["rig_faults"]:
        yield f"The results are incomplete: the rig failed for {listed([fault['host'] for fault in faults])}."
    if refused := [refusal["host"] for refusal in summary["refusals"]]:
        yield f"The results are incomplete: the input for {listed(refused)} was refused."


def _caveats_on_imitations(summary: Summary) -> Iterator[str]:
    results = [*summary["resilience"].items(), *((sweep["label"], sweep) for sweep in summary["sweeps"])]
    for label, tool in {label: own["imitated"] for label, own in results if own["imitated"]}.items():
        yield f"The results of {label} come from an imitation of {tool}, not from the real tool."


def _caveats_on_speed(summary: Summary) -> Iterator[str]:
    if emulated := [label for label, totals in summary["measurements"].items() if totals["emulated"]]:
        yield f"Speed was measured under emulation, which says nothing of real hardware: {listed(emulated)}."
    if overall := [it["what"] for it in summary["left_out"] if it["category"] == ALL]:
        yield f"Systems are scored only on what they share. The overall score leaves out {listed(overall, '; ', 3)}."
    if noisy := [label for label, totals in summary["measurements"].items() if totals["noisy"]]:
        yield f"Some figures stayed noisy, so a small difference means little: {listed(noisy)}."


def percent(rate: float) -> str:
    """Formats a rate. A rate that is not perfect must not look it."""
    return f"{rate:.0%}" if rate in (0, 1) or 0.01 <= rate <= 0.99 else f"{min(max(rate, 0.001), 0.999):.1%}"


def _fixes(summary: Summary) -> Iterator[str]:
    """Each label's last run, against the one before it."""
    for label, pair in {pair["runs_of"]: pair for pair in summary["comparisons"] if pair["runs_of"]}.items():
        before, after = (f"{side['clean']:,} of {side['trials']:,} in run {side['name']}" for side in pair["sides"])
        yield f"Clean recoveries of {label} went from {before} to {after}. {verdict(pair)}"


def _resilience(summary: Summary) -> Iterator[str]:
    if not (labels := ranked(summary)):
        return
    if mixed := sorted(unsettled(summary)):
        if len(labels) > 1:
            yield (
                f"There is no ranking, since the trials of {listed(mixed)} are of more than one kind. Report on "
                "the latest runs alone, or give each kind its own testbed_label."
            )
        if len(labels) > 1 or labels[0] in {pair["runs_of"] for pair in summary["comparisons"]}:
            return
    if obstacle := _why_not_comparable([summary["resilience"][label] for label in labels]):
        yield f"There is no ranking, since {obstacle}."
        yield from (_fared(label, summary["resilience"][label]) for label in labels[:MOST])
        return
    if len(labels) > 1:
        yield advice(summary, labels)
    for label in labels if len(labels) <= 2 else labels[:1]:
        yield _fared(label, summary["resilience"][label])


def _why_not_comparable(labels: list[Summary]) -> str | None:
    if len({tuple(rates[name] for name in USUAL_KIND) for rates in labels}) > 1:
        return "the trials had different faults or workloads"
    if len({rates["window_from"] for rates in labels} - {None}) > 1:
        return "some windows count from the update's start, and others from its first package"
    return None


def _fared(label: str, rates: Summary) -> str:
    outcomes, (low, high) = rates["outcomes"], rates["clean_interval"]
    rest = {
        "needed a repair": outcomes["needs_repair"],
        "left damage that the update did not report": outcomes["silent_damage"],
        "lost data": outcomes["data_lost"],
        "needed a visit": outcomes["broken"] + outcomes["lost"],
    }
    others = ", ".join(f"{count:,} {what}" for what, count in rest.items() if count)
    said = (
        f"{label} had a clean recovery, which needs nobody, in {outcomes['clean']:,} of "
        f"{count_of(rates['trials'], 'trial')}. Its true rate is likely {percent(low)} to {percent(high)}."
    )
    if others:
        said += f" Of the other trials, {others}."
    if rates["data"]:
        said += f" Its workload ({rates['workload']}) {data_fared(rates['data'])}."
    return said


def data_fared(totals: Summary) -> str:
    said = f"lost {totals['lost']:,} of {totals['acknowledged']:,} acknowledged writes"
    if totals["lost"]:
        said += f", the oldest {totals['oldest_seconds']:g} s before its cut"
    if totals["unjudged_trials"]:
        said += f"; the data of {count_of(totals['unjudged_trials'], 'trial')} could not be read"
    return said


def _speed(summary: Summary) -> Iterator[str]:
    contests = {category: scores for category, scores in summary["scores"].items() if len(scores) > 1}
    if ALL in contests:
        tie = ", which is too close to call" if len(_leaders(contests[ALL])) > 1 else ""
        (first, top), (second, next_best), *_ = contests.pop(ALL).items()
        yield (
            f"{first} has the best benchmark score overall: {top['geomean']:.3f} on "
            f"{count_of(top['metrics'], 'shared metric')}, against {next_best['geomean']:.3f} for {second}{tie}."
        )
    elif not contests and (totals := summary["measurements"]):
        counts = listed([f"{own['measured']:,} for {label}" for label, own in totals.items()])
        yield f"Figures measured: {counts}. There is no ranking, which takes two systems that share a metric."
    if len(contests) > 1 or (contests and ALL not in summary["scores"]):
        leads = [f"{listed(_leaders(scores), ' and ', 4)} in {name}" for name, scores in contests.items()]
        yield f"Best by category, to within {_TIE:.0%}: {listed(leads, '; ')}."


def _leaders(scores: Summary) -> list[str]:
    top = max(own["geomean"] for own in scores.values())
    return [label for label, own in scores.items() if own["geomean"] > top * (1 - _TIE)]


def _health(summary: Summary) -> Iterator[str]:
    if counts := summary["health"]:
        states = ", ".join(f"{count:,} {status}" for status, count in counts.items() if count)
        unread = health.caveat(counts)
        yield f"Devices asked: {states}. {unread}" if unread else f"Devices examined: {states}."


def _rollout(summary: Summary) -> Iterator[str]:
    if total := summary["update"]:
        yield " ".join(filter(None, [updates.why_it_fails(total), updates.sentence(total)]))
