"""Ranks the labels, and says which to ship. A visit weighs more than any number of repairs."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from .._records.records import VISITS
from .._text import listed
from .significance import LEVEL, fisher

Summary = Mapping[str, Any]
_STANDINGS = {
    "visited_more": "{best} needed a visit less often than {rivals}, by more than chance.",
    "cleaner": "{rivals} came back unaided more often than {best}, but also needed more visits.",
    "real": "Its lead over {rivals} is real.",
    "alike": "It is within 10 points of {rivals}.",
    "too_few_trials": "There are too few trials to tell it from {rivals}.",
}


def visit_rate(rates: Summary) -> float:
    return float(sum(rates["outcomes"][name] for name in VISITS) / rates["trials"])


def rank(rates: Summary) -> tuple[float, ...]:
    """Sorts the fewest visits first, and then by the clean rate that each is sure of."""
    return visit_rate(rates), -rates["clean_interval"][0], -rates["clean_rate"]


def ranked(summary: Summary) -> list[str]:
    """The labels that have a rate, the best first."""
    labels = {label: rates for label, rates in summary["resilience"].items() if rates["clean_rate"] is not None}
    return sorted(labels, key=lambda label: rank(labels[label]))


def unsettled(summary: Summary) -> set[str]:
    """The labels whose trials are of more than one kind, so that no one rate describes them."""
    changed = {pair["runs_of"] for pair in summary["comparisons"] if pair["runs_of"] and pair["verdict"] == "real"}
    labels = summary["resilience"].items()
    return changed | {label for label, rates in labels if {"prepare", "hardened"} & set(rates["mixed_conditions"])}


def verdict(pair: Summary) -> str:
    one, two = (f"run {side['name']}" if pair["runs_of"] else side["name"] for side in pair["sides"])
    if pair["verdict"] == "real":
        better, worse = (two, one) if pair["difference"] > 0 else (one, two)
        return f"The difference is real ({p_value(pair['p'])}): {better} did better than {worse}."
    if pair["verdict"] == "alike":
        return f"The rates of {one} and {two} are alike: within 10 points of each other."
    needed = pair["trials_needed"]
    advice = f" About {needed:,} of each would show a difference of this size." if needed else ""
    return f"There are too few trials to tell {one} from {two}.{advice}"


def p_value(chance: float) -> str:
    return "p < 0.001" if chance < 0.001 else f"p = {chance:.3f}"


def advice(summary: Summary, labels: list[str]) -> str:
    """Takes the labels in their rank. A rival is beaten by fewer visits or, with no more visits, by the clean rate."""
    rates, (best, *rivals) = summary["resilience"], labels
    pairs = _pairs_with(best, summary)
    # Each rival that was compared has one standing.
    standings: defaultdict[str, list[str]] = defaultdict(list)
    for rival in rivals:
        if rival in pairs:
            standings[_standing(rates[best], rates[rival], pairs[rival], len(labels))].append(rival)
    is_clear = bool(standings) and set(standings) <= {"visited_more", "real"}
    is_about_power = rates[best]["fault"].startswith("power")
    fault = "a power cut" if is_about_power else "such a fault"
    parts = []
    if is_clear and (obstacle := _obstacle(best, rates)):
        parts.append(f"{best} leads, but that is no reason to ship it: {obstacle}.")
    elif is_clear:
        parts.append(f"Ship {best}, if {'power failures' if is_about_power else 'such faults'} decide.")
    elif len(labels) > 2 and "cleaner" not in standings:
        parts.append(f"No system has a stronger record of coming back from {fault} than {best}.")
    if len(labels) == 2 and not {"visited_more", "cleaner"} & set(standings):
        return " ".join([*parts, verdict(pairs[rivals[0]])])
    for standing, sentence in _STANDINGS.items():
        if standing in standings:
            parts.append(sentence.format(best=best, rivals=listed(standings[standing])))
    return " ".join(parts)


def _pairs_with(label: str, summary: Summary) -> dict[str, Summary]:
    """The label's comparisons, by the name of the other side."""
    pairs = {}
    for pair in summary["comparisons"]:
        one, two = (side["name"] for side in pair["sides"])
        if not pair["runs_of"] and label in (one, two):
            pairs[two if one == label else one] = pair
    return pairs


def _standing(best: Summary, rival: Summary, pair: Summary, labels: int) -> str:
    if _needs_fewer_visits(best, rival, labels):
        return "visited_more"
    if pair["verdict"] == "real" and rival["clean_rate"] > best["clean_rate"]:
        return "cleaner"
    return str(pair["verdict"])


def _needs_fewer_visits(own: Summary, other: Summary, labels: int) -> bool:
    """Fisher's test, with Bonferroni's correction for each pair that the labels could form."""
    counts = [(round(visit_rate(rates) * rates["trials"]), rates["trials"]) for rates in (own, other)]
    return visit_rate(own) < visit_rate(other) and fisher(*counts) * math.comb(labels, 2) < LEVEL


def _obstacle(label: str, rates: Summary) -> str | None:
    """What forbids the advice to ship the best label."""
    own = rates[label]
    if own["gate"] and not own["gate"]["passed"]:
        return "it failed its gate"
    if own["trials"] < own["planned"]:
        return "its trials are unfinished"
    lost = {name: it["outcomes"]["lost"] / it["trials"] for name, it in rates.items() if it["clean_interval"]}
    if safer := [name for name, rate in lost.items() if rate < lost[label]]:
        return f"it was lost more often than {listed(safer)}"
    return None
