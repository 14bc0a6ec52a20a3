"""The steps that examples/check_first_pi.yml adds to those of preflight, resilience and status."""

from __future__ import annotations

from ..module_utils._errors import InputError
from ..plugin_utils._ansible.action import Action, TaskResult, folder_of
from ..plugin_utils._records.store import RunFolder
from ..plugin_utils._report.readers.inputs import newest_run
from ..plugin_utils._report.shareable import write_shareable
from ..plugin_utils._settings.bench import read_bench
from ..plugin_utils._settings.design import read_design, require_consent_and_plug
from ..plugin_utils._settings.results import RESULTS_VARIABLES, read_results
from ..plugin_utils._text import listed, printable


def check(action: Action) -> None:
    """Refuses wrong input before a run is opened. It contacts neither the device nor its plug."""
    if len(hosts := action.task_vars["ansible_play_hosts_all"]) > 1:
        raise InputError(f"This check is for one spare Pi, and {listed(hosts)} are selected. Name one with --limit.")
    action.refuse_misspellings("resilience", "harden")
    variables = action.job_variables("resilience")
    require_consent_and_plug(read_bench(action.host, variables), read_design(variables, 0))


def share(action: Action, run: TaskResult | None = None) -> None:
    """With no open run, it takes the run that testbed_run names, or else the newest."""
    if run:
        folder = folder_of(run)
    else:
        results, name = read_results(action.variables(*RESULTS_VARIABLES))
        folder = RunFolder(results / name if name else newest_run(results))
    shareable = write_shareable(folder)
    action.show(f"\n{printable(f'Safe to share: {shareable}')}\n{printable(f'Keep private: {folder.path}')}")


class ActionModule(Action):
    STEPS = (check, share)
