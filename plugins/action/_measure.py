"""The steps of the playbooks benchmark, pqc and runtimes."""

from __future__ import annotations

import functools
from collections.abc import Mapping
from typing import Any

from ansible.errors import AnsibleError

from ..module_utils._errors import EdgelabError, InputError
from ..module_utils._power.controller import exit_with_controller
from ..plugin_utils import _distros
from ..plugin_utils._ansible.action import Action, TaskResult, folder_of, records_fact
from ..plugin_utils._ansible.connection import first_line
from ..plugin_utils._ansible.failure import read_failure
from ..plugin_utils._ansible.provision_action import managed_device
from ..plugin_utils._measure.job import NoFigureError
from ..plugin_utils._measure.results import write_plan, write_unmeasured
from ..plugin_utils._measure.session import Session
from ..plugin_utils._measure.suites import Suite, read_suite
from ..plugin_utils._measure.work_folder import WorkFolder
from ..plugin_utils._provision.packages import install_offered, manager_of
from ..plugin_utils._records.writer import RecordWriter
from ..plugin_utils._settings.bench import Bench, read_bench

_FAILURES = (AnsibleError, EdgelabError, NoFigureError)


def check(action: Action, suite: str) -> TaskResult:
    """Checks the input, and downloads the suite's sources to the controller."""
    bench, chosen = _read_settings(action, suite)
    action.refuse_misspellings(suite)
    if action.check_mode:
        titles = ", ".join(job.title for job in chosen.jobs if not job.skip_reason)
        action.tell(f"would measure, with the {chosen.profile} profile: {titles}")
    else:
        chosen.download()
    return {"is_lab": bench.is_lab}


def record_plan(action: Action, suite: str, run: TaskResult) -> TaskResult:
    bench, chosen = _read_settings(action, suite)
    writer = _writer(run, bench)
    write_plan(writer, chosen)
    return records_fact(writer.records)


def measure(action: Action, suite: str, run: TaskResult) -> TaskResult:
    bench, chosen = _read_settings(action, suite)
    writer, connection = _writer(run, bench), action.connection
    try:
        # Only installing a tool needs root.
        connection.stop_becoming()
        connection.enable_keepalive()
        identity = connection.identify()
        distro = _distros.detect(identity, bench.distro)
        writer.distro = distro["name"]
        writer.system = {"os": identity.os_name, "kernel": identity.kernel, "virtual": identity.virtual}
        with writer.folder.log(bench.host, suite) as log:
            work_folder = WorkFolder(connection.shell, connection.put_file, log)
            install_tools = functools.partial(_install_tools, action, distro, work_folder)
            Session(chosen, work_folder, writer, bench.power, install_tools, action.tell).run()
    except _FAILURES as error:
        write_unmeasured(writer, chosen, first_line(error), "input" if isinstance(error, InputError) else "rig")
    return records_fact(writer.records)


def record_stop(action: Action, suite: str, run: TaskResult, cause: TaskResult) -> TaskResult:
    bench, chosen = _read_settings(action, suite)
    writer = _writer(run, bench)
    fault, reason = read_failure(action, cause, "The device could not be started.")
    write_unmeasured(writer, chosen, reason, fault)
    return records_fact(writer.records)


def _read_settings(action: Action, suite: str) -> tuple[Bench, Suite]:
    exit_with_controller()
    variables = action.job_variables(suite)
    return read_bench(action.host, variables), read_suite(suite, variables)


def _writer(run: TaskResult, bench: Bench) -> RecordWriter:
    return RecordWriter(folder_of(run), bench.site, bench.host, bench.label, bench.distro)


def _install_tools(action: Action, distro: Mapping[str, Any], work_folder: WorkFolder, needs: list[str]) -> None:
    """Installs what it can. A tool that is still missing is reported with each metric that needs it."""
    packages = [name for need in needs for name in distro["tools"][need]]
    try:
        if distro["updater"] == "nix":
            action.tell("fetching tools from nixpkgs")
            work_folder.call(["from_nixpkgs", *packages])
        elif packages:
            action.connection.become_root()
            install_offered(manager_of(managed_device(action), distro["updater"]), packages)
    except _FAILURES as error:
        action.tell(f"cannot install {', '.join(packages)}: {first_line(error)}")
    finally:
        action.connection.stop_becoming()


class ActionModule(Action):
    STEPS = (check, record_plan, measure, record_stop)
