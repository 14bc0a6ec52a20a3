"""Uses the packages of an earlier run: to bring a lab device to where that left the fleet, or to repeat its update."""

from __future__ import annotations

from pathlib import Path
from typing import NamedTuple

from ...module_utils._errors import InputError, RigError
from .._records.packages import KeptPackages
from .._text import listed
from .._updaters.lines import after
from .._updaters.script import LONG_SECONDS
from .boot_files import finish_try_of_boot_files
from .device import TrialDevice
from .experiment import Experiment
from .recovery import Recovery
from .state import ExperimentState


class EarlierRun(NamedTuple):
    run: Path
    state: ExperimentState

    @property
    def packages(self) -> KeptPackages:
        return KeptPackages(self.run, self.state.digest)


def find(run: Path | None, experiment: Experiment) -> EarlierRun | None:
    """What this host tested in that run, or else the only update that the run tested with the same updater."""
    if run is None:
        return None
    try:
        states = {file.parent.name: ExperimentState.load(file) for file in sorted(run.glob("logs/*/experiment.json"))}
    except (OSError, ValueError, LookupError, TypeError):
        raise InputError(f"The logs of the run {run} cannot be read. Copy the run's whole folder again.") from None
    updater = experiment.state.common["updater"]
    usable = {host: it for host, it in states.items() if it.has_packages and it.common.get("updater") == updater}
    if own := usable.get(experiment.logs.name):
        return EarlierRun(run, own)
    if not usable:
        raise InputError(f"The run {run} has kept no packages of {updater}. Name another run, with its logs.")
    if len({state.digest for state in usable.values()}) > 1:
        raise InputError(f"The run {run} tested several updates. Give this host the name of {listed(list(usable))}.")
    return EarlierRun(run, next(iter(usable.values())))


def catch_up(experiment: Experiment, recovery: Recovery) -> None:
    """Installs the earlier updates in their order, and keeps them with this run, so that the next can start from it."""
    bench, device = experiment.bench, recovery.device
    earlier = find(bench.repeats or bench.starts_from, experiment)
    if not earlier:
        return
    digests = earlier.state.started_from + ([] if bench.repeats else [earlier.state.digest])
    for number, digest in enumerate(digests, 1):
        experiment.tell(f"installing update {number} of {len(digests)} from the run {earlier.run.name}")
        packages = KeptPackages(earlier.run, digest)
        packages.verify()
        packages.copy_to(experiment.folder.path)
        device.load_frozen(packages)
        if device.run("update", seconds=LONG_SECONDS, FROZEN="1").status:
            raise RigError(f"The update in {packages.folder} cannot be installed. See {device.log.name}.")
    experiment.state.started_from = digests
    if digests:
        device.discard_frozen()
        experiment.tell("rebooting")
        if recovery.reboot(recovery.watch.wait()).boot_id is None:
            raise RigError(f"The device did not boot after the updates of the run {earlier.run}. Read its console.log.")
        finish_try_of_boot_files(recovery, experiment.show)
        device.await_services(recovery.grace, recovery.watch.timeout)


def load_again(earlier: EarlierRun, device: TrialDevice) -> list[str]:
    """Makes the earlier run's update the frozen one. Returns the lines that the verb stage would print."""
    earlier.packages.verify()
    before = earlier.state.expected.baseline
    if others := sorted(set(after("package", device.run("baseline").lines)) ^ set(after("package", before))):
        raise InputError(
            f"The device's packages are not those that the run {earlier.run.name} started with: {listed(others)}. "
            "Use that run's image and testbed_prepare."
        )
    device.load_frozen(earlier.packages)
    return [*(line for line in before if line.startswith("pending ")), *device.run("digest").lines]
