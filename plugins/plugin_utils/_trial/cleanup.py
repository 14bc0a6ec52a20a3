"""Leaves a device in a known state after its last trial, or after an error has ended its trials."""

from __future__ import annotations

import contextlib

from ...module_utils._errors import EdgelabError, RigError
from ...module_utils._power.options import PowerOptions
from ...module_utils._power.supply import Supply
from .experiment import Experiment
from .restore import BeyondRewindError, require_rewindable, restore, verify_start


def restore_after_trials(experiment: Experiment) -> None:
    """Leaves the update pending again, so that the next run can interrupt the same one."""
    bench = experiment.bench
    with contextlib.suppress(BeyondRewindError):
        require_rewindable(bench, experiment.trials())
        is_manual = bench.restore == "prompt"
        experiment.show(
            f"trials done; {'flash it before the next run' if is_manual else 'restoring the starting state'}"
        )
        with experiment.recovery(experiment.logs) as recovery:
            if not is_manual:
                restore(experiment, recovery)
            if not bench.is_reimaged:
                experiment.state.expected.forget_files()
                verify_start(experiment, recovery)
            experiment.state.is_finished = True
            experiment.save()
            # A new image has no frozen update.
            if not bench.is_reimaged and experiment.state.expected.has_update:
                recovery.device.discard_frozen()


def ensure_power_on(plug: PowerOptions) -> str:
    """Switches on a device that a trial may have left off. Returns on, off or unknown."""
    try:
        with Supply(plug) as supply:
            if not supply.is_on():
                with contextlib.suppress(RigError):
                    supply.switch(True)
            return "on" if supply.is_on() else "off"
    except EdgelabError:
        return "unknown"
