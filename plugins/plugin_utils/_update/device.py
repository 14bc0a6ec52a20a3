"""A device as a rollout sees it: the verbs of its updater script, and those of files/updaters/rollout."""

from __future__ import annotations

import functools
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

from ...module_utils._errors import RigError
from .._device.detached import Detached
from .._device.reboot import reboot
from .._device.shell import PATIENCE_SECONDS, Result, RootConnection, Shell, retry_until_reachable
from .._records.kinds import ConditionFields
from .._settings.bench import Bench
from .._updaters.client import UpdaterClient
from .._updaters.condition import read_condition
from .._updaters.lines import Examination, after, read_examinations, read_without_baseline
from .._updaters.script import LONG_SECONDS, defines

# In memory: a reboot ends a job, and should end the claim to it too.
_DOWNLOAD_JOB, _UPDATE_JOB = "/run/edgelab-download", "/run/edgelab-rollout"


class RolloutState(NamedTuple):
    """Its packages and services now, and its notes of a rollout, which are empty if it is in none."""

    baseline: list[str]
    condition: ConditionFields | None
    step: str
    update: str
    why: str
    awaits_reboot: str
    has_rebooted: bool
    #: Whether the flaw that it found counts against the new versions.
    blames_versions: bool
    saved: list[str]
    #: "NAME VERSION" for what it has rolled back from, in any rollout.
    failed_versions: list[str]

    @property
    def installed(self) -> set[str]:
        return set(after("package", self.baseline))


class UpdateDevice:
    def __init__(
        self,
        bench: Bench,
        updater: str,
        connection: RootConnection,
        shell: Shell,
        tell: Callable[[str], None],
        log: list[str],
    ) -> None:
        """`shell` is the connection's, under this run's claim to the device."""
        self.bench, self.updater, self.connection, self.tell, self._shell = bench, updater, connection, tell, shell
        patient_shell = functools.partial(retry_until_reachable, shell)
        self.client = UpdaterClient(
            updater, patient_shell, bench.checks, ["status", "provision", "rollout"], log.extend
        )

    def rollout_state(self) -> RolloutState:
        lines = self.client.run_checked("progress", "baseline", "status")
        step, update, why, awaits = ("".join(after(word, lines)[:1]) for word in ("at", "update", "why", "awaits"))
        return RolloutState(
            baseline=[line for line in lines if line.startswith(("package ", "service ", "boot ", "hardening "))],
            condition=read_condition(lines),
            step=step,
            update=update,
            why=why,
            awaits_reboot=awaits,
            has_rebooted="rebooted" in lines,
            blames_versions="blamed" in lines,
            saved=after("saved", lines),
            failed_versions=after("failed_version", lines),
        )

    def await_package_manager(self) -> None:
        """An automatic update that is running would look like an interrupted one."""
        if not defines(self.updater, "holders"):
            return
        if holders := after("holder", self.client.run("idle").lines):
            self.tell(f"waiting for the package manager: {holders[0]}")
            if obstacles := after("obstacle", self.client.run("await_idle").lines):
                raise RigError(obstacles[0])

    def examine(self) -> Examination:
        """Examines the device as `recover` does, once any self-repair has ended."""
        lines = self._run("healing", "examine", NOW=f"{time.time():.0f}").lines
        seen = read_without_baseline(lines)[-1]
        if self.bench.services is None:
            # A service that is in a restart loop may be what the update mends.
            seen.findings = [finding for finding in seen.findings if finding.code != "service_down"]
        return seen

    def existing_faults(self, baseline: Sequence[str]) -> list[str]:
        """The lines that make later examinations pass over what a comparison with the baseline shows even now."""
        seen = read_examinations(self._run("examine", baseline=baseline).lines)[-1]
        if unfit := [it for it in seen.findings if it.code in ("busy", "probe_failed", "service_down", "check_failed")]:
            raise RigError(f"The device is not fit for an update now: {unfit[0].code} {unfit[0].detail}.")
        known = [f"known {code} {detail}" for code, detail in seen.findings]
        return known + [f"unavailable {probe}" for probe in seen.skipped]

    def preview(self, *, keeps_old: bool) -> Result:
        return self.client.run("preview", ROOM_FOR="rollback" if keeps_old else "update")

    def download(self, *, keeps_old: bool) -> Result:
        job = Detached(self._shell, _DOWNLOAD_JOB)
        shell = functools.partial(job.run, seconds=LONG_SECONDS, watch=lambda _: None)
        stage, room_for = ("stage rewind", "rollback") if keeps_old else ("stage", "update")
        return self._run("discard_rollout", stage, shell=shell, ROOM_FOR=room_for)

    def discard_rollout(self) -> None:
        """Removes the device's download, its old versions and its notes of progress."""
        self.client.run_checked("discard_rollout")

    def roll_out(self, update: str, baseline: Sequence[str], soak: int, **settings: str) -> Result:
        # Services get as long to start as they are watched for, within these bounds.
        settings |= {"FROZEN": "1", "ROLLOUT_SOAK": str(soak), "ROLLOUT_GRACE": str(min(max(soak, 10), 90))}
        job = Detached(self._shell, _UPDATE_JOB)
        shell = functools.partial(job.run, seconds=2 * LONG_SECONDS + soak, watch=self._show_progress)
        return self._run(f"roll_out {update}", shell=shell, baseline=baseline, **settings)

    def reboot(self) -> None:
        self.tell("rebooting")
        shell = self.connection.shell
        reboot(shell, lambda: self._run("reboot", shell=shell), self.connection.reconnect, 2 * PATIENCE_SECONDS)

    def _run(self, *calls: str, shell: Shell | None = None, baseline: Sequence[str] = (), **settings: str) -> Result:
        services = after("required", baseline) if self.bench.services is None else self.bench.services
        return self.client.run(*calls, shell=shell, baseline=baseline, services=services, **settings)

    def _show_progress(self, lines: list[str]) -> None:
        for words in after("doing", lines):
            self.tell(words)
