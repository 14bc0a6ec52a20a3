"""Lets a lab device start from an earlier run's baseline, if all that went into that baseline is the same."""

from __future__ import annotations

import shutil
import tempfile
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from .._paths import FILES, ROLES, cache_key
from .._records.packages import KeptPackages
from .baseline import check_readiness
from .experiment import Experiment
from .lab_site import order
from .state import ExperimentState

#: These read nothing but their variables and the image's sources.
_REPEATABLE_ROLES = {f"edgelab.testbed.{name}": name for name in ("harden", "kernel", "stack")}


def settings_digest(experiment: Experiment, variables_of: Callable[[str], Mapping[str, object]]) -> str | None:
    """Returns None with any other role in testbed_prepare, which may depend on any file or variable."""
    bench = experiment.bench
    if not all(role in _REPEATABLE_ROLES for role in bench.prepare):
        return None
    code = [*sorted(Path(__file__).parents[2].rglob("*.py")), FILES, ROLES]
    code += [Path(bench.updater)] if bench.updater and "/" in bench.updater else []
    variables = [variables_of(_REPEATABLE_ROLES[role]) for role in bench.prepare]
    # The plug, the console and the restore have new addresses in each run.
    settings = replace(bench, power=None, console=None, restore_command=None)
    return cache_key(code, settings, [check.command for check in bench.checks], experiment.design.during, variables)


def keep(site: Mapping[str, Any], experiment: Experiment, settings: str) -> None:
    """The lab must just have taken its snapshot."""
    with tempfile.TemporaryDirectory() as folder:
        notes = Path(folder)
        experiment.state.save(notes / "experiment.json")
        shutil.copy(experiment.trial_logs / "device.log", notes)
        if experiment.state.has_packages:
            experiment.packages.copy_to(notes)
        order(site, "keep baseline", settings, folder)


def recall(site: Mapping[str, Any], experiment: Experiment, settings: str) -> bool:
    """Returns whether the device, and the experiment's state, are now as after the baseline."""
    if not (folder := order(site, "recall baseline", settings)):
        return False
    experiment.show("using an earlier run's baseline, since the image, its sources and the settings are the same")
    notes = Path(folder)
    experiment.state = ExperimentState.load(notes / "experiment.json")
    experiment.trial_logs.mkdir(parents=True, exist_ok=True)
    shutil.copy(notes / "device.log", experiment.trial_logs)
    if experiment.state.has_packages:
        KeptPackages(notes, experiment.state.digest).copy_to(experiment.folder.path)
    experiment.save()
    with experiment.recovery() as recovery:
        check_readiness(experiment.bench, recovery, experiment.show)
    return True
