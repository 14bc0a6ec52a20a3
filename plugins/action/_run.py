"""The steps that every playbook shares: selecting the devices, and opening and closing a run."""

from __future__ import annotations

import os
import secrets
from collections.abc import Sequence

from ansible import context

from ..module_utils._errors import InputError
from ..plugin_utils._ansible.action import Action, TaskResult, folder_of
from ..plugin_utils._records.store import RunFolder, require_writable
from ..plugin_utils._report.closing import close_run, why_it_fails
from ..plugin_utils._report.rebuild import rebuild_report
from ..plugin_utils._report.report import require_plotting
from ..plugin_utils._settings.results import RESULTS_VARIABLES, RUNNER_ARTIFACTS, read_results
from ..plugin_utils._text import listed
from ..plugin_utils._variables import names_of, read_variable


def select_devices(action: Action, pattern: str, matching: Sequence[str]) -> None:
    require_plotting()
    devices = set(matching) & set(action.task_vars["ansible_play_hosts_all"])
    if not devices:
        within = f" within --limit {action.task_vars['ansible_limit']}" if "ansible_limit" in action.task_vars else ""
        raise InputError(
            f"No host matches {pattern!r}{within}. Pass an inventory with -i that has "
            "your devices in the group testbed, or name them with -e testbed_hosts=PATTERN."
        )
    if context.CLIARGS.get("forks", len(devices)) < len(devices):
        action.warn(f"Some of the {len(devices)} devices will wait their turn: use --forks {len(devices)}.")


def check_inventory(action: Action, roles: Sequence[str]) -> TaskResult:
    action.refuse_misspellings(*roles)
    return {"is_lab": action.provisioning_bench().is_lab}


def open_run(action: Action, run: TaskResult | None = None) -> TaskResult:
    """Creates the results folder and draws the random seed, unless `run` is open already."""
    if run:
        return {"testbed_run_folder": run["testbed_run_folder"], "seed": run["seed"]}
    variables = action.variables(*RESULTS_VARIABLES, "resilience_resume")
    results, name = read_results(variables)
    _warn_of_several_folders(action)
    if read_variable(variables, "resilience_resume") and not (name and RunFolder(results / name).records()):
        runs = listed(sorted((file.parent.name for file in results.glob("*/records.jsonl")), reverse=True))
        raise InputError(f"To resume, set testbed_run to a run in {results}, which has: {runs or 'none'}.")
    if action.check_mode:
        require_writable(results, name)
    folder = None if action.check_mode else str(RunFolder.create(results, name).path)
    return {"testbed_run_folder": folder, "seed": secrets.randbelow(1_000_000)}


def _warn_of_several_folders(action: Action) -> None:
    for name in RESULTS_VARIABLES:
        values = {host: action.task_vars["hostvars"][host].get(name) for host in action.task_vars["ansible_play_hosts"]}
        if others := [host for host, value in values.items() if value != values[action.host]]:
            action.warn(
                f"A run has one folder, so {name} is taken from {action.host}, and ignored for {listed(others)}. "
                "Set it for all hosts alike, or run them apart with --limit."
            )


def publish_records(action: Action, run: TaskResult) -> TaskResult:
    """Returns the records as the statistics of an ansible-runner job.

    AWX keeps no file of a job, but it keeps these. Ansible takes them only from a task that succeeds.
    """
    if action.check_mode or RUNNER_ARTIFACTS not in os.environ:
        return {}
    records = folder_of(run).records()
    return {"ansible_stats": {"data": {"testbed_records": records}, "per_host": False, "aggregate": False}}


def summarize_run(action: Action, run: TaskResult) -> TaskResult:
    """Writes the report, prints the closing table, and fails if the run has."""
    if action.check_mode:
        return {}
    summary, closing_text = close_run(folder_of(run))
    action.show(closing_text)
    failure = why_it_fails(summary)
    return {"testbed_summary": summary, "has_own_recap": True, **({"failed": True, "msg": failure} if failure else {})}


def report(action: Action) -> TaskResult:
    action.refuse_misspellings("report")
    action.show(rebuild_report(action.variables(*RESULTS_VARIABLES, *names_of("report")), action.check_mode))
    return {"has_own_recap": True}


class ActionModule(Action):
    STEPS = (select_devices, check_inventory, open_run, publish_records, summarize_run, report)
