"""What is settled before any device is touched."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path

from ...module_utils._errors import InputError
from ...module_utils._power.supply import Supply
from .._settings import Bench, Design
from .console import open_console
from .experiment import Experiment


def check_bench(bench: Bench) -> None:
    """Reads the plug and opens the console. A lab device has neither until it is started."""
    if bench.power:
        with Supply(bench.power):
            pass
    if bench.console:
        open_console(bench.console).close()


def describe(design: Design) -> str:
    where = f"in {', '.join(design.phases)}"
    if design.window:
        where = f"between {design.window[0]:.0%} and {design.window[1]:.0%} of the update"
    return f"would run one control, then cut the power in {design.trials} trials, {where}"


def write_plan(experiment: Experiment, sources: Sequence[str]) -> None:
    """The plan lets the summary tell a finished run from one that broke off."""
    if any(record["kind"] == "plan" for record in experiment.records):
        raise InputError(
            f"The run {experiment.folder.name} already has this host's trials. Give testbed_run a new name."
        )
    design, here = experiment.design, f"{Path.cwd()}/"
    inventory = [str(source).removeprefix(here) for source in sources]
    experiment.write(
        "plan", trials=design.trials, seed=design.seed, min_clean_rate=design.min_clean_rate, inventory=inventory
    )
