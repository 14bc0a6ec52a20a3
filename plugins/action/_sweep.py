"""The steps of the playbook sweep."""

from __future__ import annotations

import dataclasses

from ..module_utils._errors import InputError, RigError
from ..module_utils._power.controller import controller_id, exit_with_controller
from ..module_utils._power.options import PowerOptions, parse_power
from ..module_utils._programs import add_sbin_to_path
from ..plugin_utils._ansible.action import Action, TaskResult, folder_of, records_fact
from ..plugin_utils._ansible.failure import read_failure
from ..plugin_utils._ansible.ssh_login import login_of
from ..plugin_utils._device.ssh import Link
from ..plugin_utils._lab.host import require
from ..plugin_utils._records.records import now
from ..plugin_utils._records.store import RunFolder
from ..plugin_utils._settings.bench import Bench, read_bench
from ..plugin_utils._settings.design import Design, read_design
from ..plugin_utils._settings.results import RESULTS_VARIABLES, read_results
from ..plugin_utils._sweep.inspection import find_recording, inspect
from ..plugin_utils._sweep.options import SweepOptions, read_options
from ..plugin_utils._sweep.sweep import SweepRunner
from ..plugin_utils._trial import restart
from ..plugin_utils._trial.baseline import run_baseline
from ..plugin_utils._trial.checks import inventory_of
from ..plugin_utils._trial.claim import claim_results
from ..plugin_utils._trial.experiment import Experiment
from ..plugin_utils._trial.lab_site import begin_offline, order_copies, read_copies

#: A sweep seldom has more groups to boot.
_MAX_COPIES = 8
#: The rest of a trial's design does not apply to a sweep.
_DESIGN_VARIABLES = ("resilience_boot_attempts", "resilience_boot_timeout", "resilience_during", "testbed_workload")


def check(action: Action) -> TaskResult:
    bench, options, _ = _read_settings(action, seed=0)
    action.refuse_misspellings("sweep")
    require({"e2fsck": "e2fsprogs", "e2undo": "e2fsprogs", "mcopy": "mtools", "unshare": "util-linux"})
    results, name = read_results(action.variables(*RESULTS_VARIABLES))
    run = RunFolder(results / (name or "."))
    if options.boot is not None:
        find_recording(run.logs(bench.host), options.boot)
    elif any(record["kind"] in restart.RESULTS for record in run.records_of(bench.site, bench.host)):
        raise InputError(f"The run {run.name} already has this host's results. Give testbed_run a new name.")
    elif name and not action.check_mode:
        claim_results(run.logs(bench.host), bench.host, controller_id())
    if action.check_mode:
        action.tell("would log one update's writes, examine each state of its disk, and boot some")
    return {"prepare": bench.prepare if options.boot is None else []}


def sweep(action: Action, run: TaskResult, site: TaskResult) -> TaskResult:
    """Sweeps the update of the lab device in `site`, or boots the state in sweep_boot."""
    exit_with_controller()
    experiment, options = _open_experiment(action, run, parse_power(site["testbed_power"]))
    if [action.connection.plugin.get_option(name) for name in ("host", "port")] != ["127.0.0.1", site["ansible_port"]]:
        raise InputError("An extra variable leads the connection away from the lab device. Remove that variable.")
    if options.boot is not None:
        inspect(experiment, options.boot, options.minutes or 60, site)
        return records_fact(experiment.records)
    inventory, started = inventory_of(action.task_vars.get("ansible_inventory_sources", ())), now()
    try:
        restart.restart_sweep(experiment)
        run_baseline(experiment, site)
        begin_offline(site, experiment)
        SweepRunner(experiment, options, site).run(
            inventory, started, lambda: read_copies(order_copies(site, _MAX_COPIES, action.task_vars))
        )
    except OSError as error:
        raise RigError(f"The controller failed: {error}. Make room, and sweep again.") from None
    return records_fact(experiment.records)


def record_stop(action: Action, run: TaskResult, cause: TaskResult) -> TaskResult:
    experiment, _ = _open_experiment(action, run, None)
    # A start that fails before the sweep's step has not yet replaced the error of the start before it.
    experiment.writer.discard([it for it in experiment.records if it["kind"] == "stop" and it.get("for_sweep")])
    fault, reason = read_failure(action, cause, "A role in testbed_prepare failed.")
    experiment.write_stop({"fault": fault, "reason": reason})
    return records_fact(experiment.records)


def _read_settings(action: Action, seed: int) -> tuple[Bench, SweepOptions, Design]:
    add_sbin_to_path()
    variables = action.job_variables("sweep")
    bench, options = read_bench(action.host, variables), read_options(variables, seed)
    if not bench.is_lab:
        raise InputError("A sweep logs a virtual disk's writes. Set testbed_lab for it, or leave it out with --limit.")
    return bench, options, read_design(action.variables(*_DESIGN_VARIABLES), 0)


def _open_experiment(action: Action, run: TaskResult, lab_plug: PowerOptions | None) -> tuple[Experiment, SweepOptions]:
    bench, options, design = _read_settings(action, run["seed"])
    # No consent was asked for, so no plug but the lab's may be touched.
    # A sweep tears writes on purpose, so its disk is not honest.
    bench = dataclasses.replace(bench, power=lab_plug, has_honest_disk=False)
    link = Link(login_of(action.connection.plugin))
    return Experiment(bench, design, link, folder_of(run), action.tell, for_sweep=True), options


class ActionModule(Action):
    STEPS = (check, sweep, record_stop)
