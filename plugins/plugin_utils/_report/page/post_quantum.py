"""The section on post-quantum cryptography: latency, time against size, and the paper's views."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container, Iterator, Mapping

from markupsafe import Markup

from ..._records.records import grouped
from ..scores import Figures, ScoredMetric
from . import charts
from . import post_quantum_views as views
from .algorithms import family_of
from .blocks import Block, Charts, Text
from .canvas import MOST_SERIES

_MICROSECONDS = {"µs": 1, "μs": 1, "us": 1, "ns": 1e-3, "ms": 1e3, "s": 1e6}
_KINDS = {
    "Key exchange": ("ml-kem", "kem", ("keygen", "encaps", "decaps"), "ciphertext"),
    "Signatures": ("ml-dsa", "signature", ("keygen", "sign", "verify"), "signature"),
}
#: The public key and the ciphertext or signature, as FIPS 203 and 204 fix them.
_STANDARD_BYTES = {
    "ML-KEM-512": 800 + 768,
    "ML-KEM-768": 1184 + 1088,
    "ML-KEM-1024": 1568 + 1568,
    "ML-DSA-44": 1312 + 2420,
    "ML-DSA-65": 1952 + 3309,
    "ML-DSA-87": 2592 + 4627,
}
_MOST_METRICS = 30


def section(values: Figures, emulated: Container[str]) -> Iterator[Block]:
    """Emulated systems are compared only with each other."""
    for is_emulated, labels in grouped(values, emulated.__contains__).items():
        yield from _charts({f"{label} (emulated)" if is_emulated else label: values[label] for label in labels})


def _charts(values: Figures) -> Iterator[Block]:
    latencies, costs, overviews = [], [], []
    for kind, (loaded, idle, operations, output) in _KINDS.items():
        times = {category: _times(values, category) for category in (loaded, idle)}
        # Figures taken idle and under load never share a chart.
        if category := next((name for name in (loaded, idle) if times[name]), None):
            names = list(dict.fromkeys(name for own in times[category].values() for name in own))[:_MOST_METRICS]
            shown = {label: own for label, own in times[category].items() if own.keys() & names}
            title = f"{kind} ({category}): the time of each operation."
            latencies.append((title, charts.latency(title, names, dict(list(shown.items())[:MOST_SERIES]))))
        if category := next((name for name in (idle, loaded) if times[name]), None):
            label = views.best_measured(times[category])
            lead, own = f"{kind} ({category}) on {label}", times[category][label]
            sizes = _sizes(values[label], algorithms={name.partition(" ")[0] for name in own})
            costs += _cost(lead, own, sizes, operations, output)
            overviews += [
                *views.by_security_level(lead, own, operations),
                *views.by_family(f"{lead}: times", own, operations, "Microseconds"),
                *views.by_family(f"{kind}: sizes", sizes, ("public key", "secret key", output), "Bytes"),
                *views.by_platform(f"{kind} ({category})", times[category], operations),
            ]
    if messages := _times(values, "message"):
        label = views.best_measured(messages)
        overviews += views.by_message_size(f"Signatures on {label}", messages[label])
    yield from (Charts(each) for each in (latencies, costs) if each)
    if overviews:
        yield Text("In the following charts, a family's figure is the geometric mean of its parameter sets.")
        yield Charts(overviews)


def _sizes(figures: Mapping[ScoredMetric, float], algorithms: Container[str]) -> dict[str, float]:
    return {
        metric.name: value
        for metric, value in figures.items()
        if metric.category == "size" and metric.name.partition(" ")[0] in algorithms
    }


def _times(values: Figures, category: str) -> dict[str, dict[str, float]]:
    found: dict[str, dict[str, float]] = defaultdict(dict)
    for label in sorted(values):
        for metric, value in values[label].items():
            if metric.category == category and metric.unit in _MICROSECONDS:
                found[label][metric.name] = value * _MICROSECONDS[metric.unit]
    return found


def _cost(
    lead: str, times: Mapping[str, float], sizes: Mapping[str, float], operations: tuple[str, ...], output: str
) -> list[tuple[str, Markup]]:
    families: dict[str, dict[str, tuple[float, float]]] = defaultdict(dict)
    source = ""
    for name in dict.fromkeys(metric.rpartition(" ")[0] for metric in times):
        parts = [sizes.get(f"{name} {part}", 0) for part in ("public key", output)]
        size = sum(parts) if all(parts) else _STANDARD_BYTES.get(name)
        if size and all(f"{name} {operation}" in times for operation in operations):
            source = source if all(parts) else " The sizes are those of FIPS 203 and 204."
            families[family_of(name)][name] = size, sum(times[f"{name} {operation}"] for operation in operations)
    title = f"{lead}: time against size.{source}"
    return [(title, charts.time_against_size(title, families, f"public key and {output}"))] if families else []
