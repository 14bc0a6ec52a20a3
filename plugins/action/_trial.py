"""The steps of the playbooks resilience and preflight, in the order in which they run."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import importlib
import shlex
from collections.abc import Sequence
from typing import Any

from ..module_utils._errors import EdgelabError, InputError
from ..module_utils._power.controller import controller_id, exit_with_controller
from ..plugin_utils._ansible.action import Action, TaskResult, failed_result, folder_of, records_fact
from ..plugin_utils._ansible.failure import read_failure
from ..plugin_utils._ansible.ssh_login import login_of
from ..plugin_utils._device.ssh import Link
from ..plugin_utils._report.closing import write_interim_summary
from ..plugin_utils._settings.bench import Bench, read_bench
from ..plugin_utils._settings.design import Design, read_design, require_consent_and_plug
from ..plugin_utils._trial import baseline, checks, cleanup, control, earlier_baseline, gate, resume, sharing, trial
from ..plugin_utils._trial.claim import claim_results
from ..plugin_utils._trial.control_beside import control_beside
from ..plugin_utils._trial.experiment import Experiment
from ..plugin_utils._trial.lab_site import begin_offline, order_copies, read_copies
from ..plugin_utils._trial.preflight import Preflight
from ..plugin_utils._trial.restart import undo_failed_start
from ..plugin_utils._trial.restore import BeyondRewindError, host_key_file, require_rewindable
from ..plugin_utils._variables import names_of

# Each task is a fork of the process that loads this file, so the half second that this takes is spent once.
with contextlib.suppress(ImportError):
    importlib.import_module("kasa")


def claim_outlet(action: ActionModule) -> TaskResult:
    bench, design = action.read_settings()
    action.refuse_misspellings("resilience")
    # The step preflight finds any fault again, and reports it with the others.
    with contextlib.suppress(EdgelabError):
        checks.check_bench(bench, design)
    return {"is_lab": bench.is_lab}


def preflight(action: ActionModule) -> None:
    tests = Preflight(*action.read_settings(), action.link, action.check_mode)
    tests.run(action.tell)
    if tests.failures:
        raise InputError(f"{' '.join(tests.failures)} Passed: {'; '.join(tests.passed) or 'nothing'}.")
    action.tell(f"ok: {'; '.join(tests.passed)}")


def check(action: ActionModule) -> TaskResult:
    bench, design = action.read_settings()
    require_consent_and_plug(bench, design)
    ssh_args = action.missing_ssh_args()
    action.refuse_misspellings("resilience")
    if design.resumes and action.provision:
        raise InputError("A study cannot be resumed. The playbook resilience can finish its trials.")
    checks.check_bench(bench, design)
    if action.provision and bench.is_sealed:
        action.tell("a built-in lab guest can install nothing, so it will not be provisioned")
    if action.check_mode:
        action.tell(checks.describe(design))
    provision = [] if bench.is_sealed else action.provision
    return {"provision": provision, "prepare": bench.prepare, "is_lab": bench.is_lab, "ssh_args": ssh_args}


def record_plan(action: ActionModule, run: TaskResult) -> None:
    claim_results(folder_of(run).logs(action.host), action.host, controller_id())
    checks.write_plan(action.open_experiment(run), action.task_vars.get("ansible_inventory_sources", ()))
    write_interim_summary(folder_of(run))


def find_steps_left(action: ActionModule, run: TaskResult, restore_first: bool) -> TaskResult:
    """Says what a new or a resumed experiment has yet to do."""
    experiment = action.open_experiment(run)
    if restore_first:
        trial.restore_before_control(experiment)
    if experiment.design.resumes:
        resume.run_resume(experiment)
    else:
        undo_failed_start(experiment)
    action.connection.reconnect()
    return {"changed": True, **resume.steps_left(experiment)}


def recall_baseline(action: ActionModule, run: TaskResult, lab: TaskResult) -> TaskResult:
    """`settings` is what a new baseline is to be kept under, if it may be kept."""
    experiment = action.open_experiment(run)
    settings = earlier_baseline.settings_digest(
        experiment, lambda role: action.variables("ansible_user", *names_of(role))
    )
    is_done = settings is not None and earlier_baseline.recall(lab, experiment, settings)
    action.connection.reconnect()
    return {"changed": is_done, "is_done": is_done, "settings": None if is_done else settings}


def take_baseline(
    action: ActionModule, run: TaskResult, on_copies: bool, recalled: TaskResult, lab: TaskResult | None = None
) -> TaskResult:
    """Brings the device to the state that its trials start from, and has the lab copy that state."""
    experiment = action.open_experiment(run)
    left, copies = resume.steps_left(experiment), []
    if not recalled.get("is_done"):
        if left["control"]:
            baseline.run_baseline(experiment, lab)
        else:
            resume.regain_baseline(experiment)
        action.connection.reconnect()
        if lab:
            begin_offline(lab, experiment)
    if lab and on_copies:
        action.tell("making the copies that the trials run on")
        copies = order_copies(lab, len(left["trials"]), action.task_vars)
        if recalled.get("settings"):
            earlier_baseline.keep(lab, experiment, recalled["settings"])
    return {"changed": True, "copies": copies}


def run_control(action: ActionModule, run: TaskResult) -> TaskResult:
    experiment = action.open_experiment(run)
    control.run_control(experiment)
    experiment.tell_forecast()
    action.connection.reconnect()
    return {"changed": True}


def run_on_copies(action: ActionModule, run: TaskResult, lab: TaskResult, copies: Sequence[TaskResult]) -> TaskResult:
    """Runs the control on the lab device, if that is left to do, and the trials on its copies."""
    experiment = action.open_experiment(run)
    experiment.copies = len(copies)
    left = resume.steps_left(experiment)
    with control_beside(experiment, lab) if left["control"] else contextlib.nullcontext() as beside:
        sharing.run_trials(
            experiment, left["trials"], read_copies(copies), lambda: write_interim_summary(experiment.folder), beside
        )
    action.connection.reconnect()
    return {"changed": True}


def restore(action: ActionModule, run: TaskResult, number: int) -> TaskResult:
    """Restores the starting state before a trial. `again` says that the rig failed, and the trial starts anew."""
    experiment = action.open_experiment(run)
    experiment.number = number
    # The user must hear that a device needs flashing, whatever becomes of the gate.
    require_rewindable(experiment.bench, experiment.trials())
    if gate.stop_if_out_of_reach(experiment):
        return {"is_stopped": True, "again": False, "prepare": ()}
    again = trial.restore_before_trial(experiment)
    action.connection.reconnect()
    # Rewinding keeps what the roles did; a new image does not.
    is_new_image = experiment.bench.is_reimaged and not again
    prepare = experiment.bench.prepare if is_new_image else ()
    return {"changed": True, "is_stopped": False, "again": again, "prepare": prepare}


def run_trial(action: ActionModule, run: TaskResult, number: int) -> TaskResult:
    """Runs one trial, from the update and its cut to the verdict. `again` says that the trial did not count."""
    experiment = action.open_experiment(run)
    experiment.number = number
    again = trial.run_trial(experiment)
    action.connection.reconnect()
    write_interim_summary(experiment.folder)
    return {"changed": True, "again": again}


def clean_up(action: ActionModule, run: TaskResult) -> TaskResult:
    cleanup.restore_after_trials(action.open_experiment(run))
    action.connection.reconnect()
    return {"changed": True}


def record_stop(action: ActionModule, run: TaskResult, cause: TaskResult) -> None:
    experiment = action.open_experiment(run)
    plug = experiment.bench.power
    # Nothing is cut before the update is frozen.
    power = cleanup.ensure_power_on(plug) if plug and experiment.state.digest else None
    fault, reason = read_failure(action, cause, "A role in testbed_prepare failed.")
    experiment.write_stop({"fault": fault, "reason": reason, "power": power})
    write_interim_summary(experiment.folder)


class ActionModule(Action):
    """Any step takes `provision`: roles that come before those in testbed_prepare.

    A step that may have rebooted the device ends with `reconnect`, or the next task would hang on Ansible's socket.
    """

    STEPS = (
        *(claim_outlet, preflight, check, record_plan, find_steps_left, recall_baseline, take_baseline),
        *(run_control, run_on_copies, restore, run_trial, clean_up, record_stop),
    )

    def perform(self, arguments: dict[str, Any]) -> TaskResult:
        """Once a step has opened the experiment, the result has the device's records even if the step fails."""
        exit_with_controller()
        self.provision = [str(role) for role in arguments.pop("provision", [])]
        self._experiment: Experiment | None = None
        try:
            result = super().perform(arguments)
        except OSError as error:
            result = {"failed": True, "msg": f"The controller failed: {error}. Make room, and use resilience_resume."}
        except EdgelabError as error:
            result = {**failed_result(error), "is_damage": isinstance(error, BeyondRewindError)}
        if self._experiment:
            result |= {"ssh_args": self.missing_ssh_args(), **records_fact(self._experiment.records)}
        return result

    def read_settings(self, seed: int = 0) -> tuple[Bench, Design]:
        variables = self.job_variables("resilience")
        bench = read_bench(self.host, variables)
        roles = () if bench.is_sealed else self.provision
        prepare = (*roles, *(role for role in bench.prepare if role not in roles))
        return dataclasses.replace(bench, prepare=prepare), read_design(variables, seed)

    def open_experiment(self, run: TaskResult) -> Experiment:
        bench, design = self.read_settings(run["seed"])
        require_consent_and_plug(bench, design)
        self._experiment = Experiment(bench, design, self.link, folder_of(run), self.tell)
        return self._experiment

    @functools.cached_property
    def link(self) -> Link:
        return Link(login_of(self.connection.plugin), host_key_file(self.read_settings()[0]))

    def missing_ssh_args(self) -> str | None:
        """The ansible_ssh_args with which Ansible's own connection trusts a host key that a restore has brought."""
        ours, theirs = shlex.join(self.link.trust_options()), self.connection.plugin.get_option("ssh_args") or ""
        return None if ours in theirs else f"{ours} {theirs}"
