"""Validates the variables of a sweep."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

from .._values import optional, refuse, whole


@dataclass(frozen=True)
class SweepOptions:
    states: int | None
    minutes: int | None
    validate: int
    seed: int
    boot: int | None


def read_options(variables: Mapping[str, object], random_seed: int) -> SweepOptions:
    options = SweepOptions(
        states=optional(variables, "sweep_states", whole(1), None),
        minutes=optional(variables, "sweep_minutes", whole(1), None),
        validate=optional(variables, "sweep_validate", whole(0), 0),
        seed=optional(variables, "sweep_seed", whole(0), random_seed),
        boot=optional(variables, "sweep_boot", whole(0), None),
    )
    if options.boot is not None and not variables.get("testbed_run"):
        refuse("testbed_run", variables.get("testbed_run"), "the sweep that has the state in sweep_boot")
    return options
