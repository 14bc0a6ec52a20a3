"""Before the control: identifies the device, freezes its update, and takes the baseline."""

from __future__ import annotations

import math
import re
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .._settings.bench import Bench
from .._text import count_of
from .._updaters.lines import after, findings_in_words, read_examinations
from . import checks, earlier_runs
from .boot_files import finish_try_of_boot_files
from .device import TrialDevice
from .experiment import Experiment
from .lab_site import downloaded_files
from .recovery import Recovery
from .state import ExperimentState

# Stock images differ from their packages, but no experiment can start from these.
_UNFIT = ("busy", "read_only", "probe_failed", "service_down", "check_failed", "tool_broken", "database_damaged")


def run_baseline(experiment: Experiment, lab: Mapping[str, Any] | None = None) -> None:
    """Brings the device to the state in which the control and each trial start. `lab` is a lab device's site."""
    with experiment.recovery() as recovery:
        experiment.state.expected.has_update = experiment.design.during == "update"
        _identify(experiment.bench, experiment.state, recovery, experiment.show)
        experiment.save()
        finish_try_of_boot_files(recovery, experiment.show)
        repeated = earlier_runs.find(experiment.bench.repeats, experiment)
        earlier_runs.catch_up(experiment, recovery)
        if experiment.state.expected.has_update:
            _freeze(experiment, recovery.device, repeated, lab)
        else:
            experiment.state.digest = "none"
        experiment.tell("taking the baseline")
        _take_baseline(recovery.device, experiment.bench)
        experiment.save()


def _identify(bench: Bench, state: ExperimentState, recovery: Recovery, show: Callable[[str], None]) -> None:
    device = recovery.device
    plug = recovery.watch.supply.read() if recovery.watch.supply else None
    started = time.monotonic()
    checks.require_login(device.link, plug.is_on if plug else None)
    state.knock_seconds = recovery.watch.probe_seconds = max(2, math.ceil(2 * (time.monotonic() - started)))
    distro, identity = checks.identify(device, bench)
    check_readiness(bench, recovery, show)
    state.updater = device.updater
    state.common = {
        "distro": distro,
        "label": bench.label or distro,
        "updater": Path(state.updater).name,
        "system": {"os": identity.os_name, "kernel": identity.kernel, "virtual": identity.virtual},
    }
    if plug:
        state.common["plug"] = {"model": plug.model, "firmware": plug.firmware}


def check_readiness(bench: Bench, recovery: Recovery, show: Callable[[str], None]) -> None:
    for caution in checks.require_no_obstacle(recovery.device, recovery.watch.supply):
        show(f"warning: {_for_lab_guest(caution) if bench.is_lab else caution}")


def _for_lab_guest(caution: str) -> str:
    """Nobody can log in to a lab guest, so a command in it must come from a role."""
    return re.sub(r"([Rr])un: (sudo )?", r"\1un this from a role in testbed_prepare: ", caution)


def _freeze(
    experiment: Experiment, device: TrialDevice, earlier: earlier_runs.EarlierRun | None, lab: Mapping[str, Any] | None
) -> None:
    device.discard_frozen()
    if earlier:
        experiment.tell(f"taking the update of the run {earlier.run.name}")
        staged = earlier_runs.load_again(earlier, device)
        earlier.packages.copy_to(experiment.folder.path)
    else:
        experiment.tell("freezing the pending update")
        staged = checks.stage(device, experiment.bench, experiment.tell)
    experiment.state.digest = after("digest", staged)[0]
    device.expected.baseline = [f"pending {line}" for line in after("pending", staged)]
    experiment.tell(f"keeping its {count_of(len(device.expected.baseline), 'package')} with the run")
    experiment.packages.store(device.export_frozen, downloaded_files(lab) if lab else ())
    experiment.state.has_packages = True


def _take_baseline(device: TrialDevice, bench: Bench) -> None:
    expected = device.expected
    expected.baseline += device.run("baseline").lines
    expected.services = list(after("service", expected.baseline) if bench.services is None else bench.services)
    expected.checks = [check.name for check in bench.checks]
    expected.has_honest_disk = bench.has_honest_disk
    device.learn_metadata("record")
    expected.forget_files()
    seen = read_examinations(device.run("examine").lines)[-1]
    if unfit := [finding for finding in seen.findings if finding.code in _UNFIT]:
        raise InputError(
            f"The device is not fit for a trial even before the update: {findings_in_words(unfit)}. "
            "Repair the device, or correct testbed_services and testbed_checks."
        )
    expected.unavailable = list(seen.skipped)
    expected.baseline += [f"known {code} {detail}" for code, detail in seen.findings]
    # A finding that casts doubt on the tools keeps an examination from noting the sound files, until it is known.
    if expected.has_honest_disk and any(not finding.code.startswith("file_") for finding in seen.findings):
        device.run("examine")
