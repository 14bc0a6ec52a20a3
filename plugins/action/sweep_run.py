"""Sweeps a lab device's update, or boots the state in sweep_boot."""

from __future__ import annotations

from typing import Any

from ..module_utils._errors import InputError, RigError
from ..module_utils._power.controller import exit_with_controller
from ..module_utils._power.options import parse_power
from ..plugin_utils._job_actions.lab import begin_offline, order_copies, read_copies
from ..plugin_utils._job_actions.sweep import SweepAction, add_sbin_to_path
from ..plugin_utils._records.records import now
from ..plugin_utils._sweep.inspection import inspect
from ..plugin_utils._sweep.sweep import Sweep
from ..plugin_utils._trial.checks import inventory_of
from ..plugin_utils._trial.control import run_baseline

#: A sweep seldom has more groups to boot.
_MOST_COPIES = 8


class ActionModule(SweepAction):
    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        exit_with_controller()
        add_sbin_to_path()
        bench, options, design = self.read_settings(task_vars)
        site = self._task.args["site"]
        experiment = self.open_experiment(bench, design, parse_power(site["testbed_power"]))
        if [self._connection.get_option(name) for name in ("host", "port")] != ["127.0.0.1", site["ansible_port"]]:
            raise InputError("An extra variable leads its connection away from the lab. Remove that one.")
        if options.boot is not None:
            inspect(experiment, options.boot, options.minutes or 60, site)
        else:
            inventory = inventory_of(task_vars.get("ansible_inventory_sources", ()))
            try:
                started = now()
                run_baseline(experiment)
                begin_offline(site, experiment)
                Sweep(experiment, options, site).run(
                    inventory, started, lambda: read_copies(order_copies(site, _MOST_COPIES, task_vars))
                )
            except OSError as error:
                raise RigError(f"The controller failed: {error}. Make room, and sweep again.") from None
        return {"ansible_facts": {"testbed_records": experiment.records}}
