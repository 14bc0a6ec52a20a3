"""What follows a cut: boot, examination, retry, repair ladder and closing reboot."""

from __future__ import annotations

import contextlib
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TypeVar

from ...module_utils._errors import RigError
from .._device.shell import UnreachableError
from .._device.ssh import Line, OverdueError
from .._records.kinds import DataFields, Step
from .._updaters.lines import Examination, Finding
from .._workloads.options import Workload
from .._workloads.verify import judge
from .._workloads.witness import Acknowledged
from .boot import Boot, BootWatch
from .cut import NoCutError
from .device import Expectations, RepairResult, TrialDevice
from .stopwatch import Stopwatch
from .verdict import TrialEvidence

T = TypeVar("T")
_TRIES = 3
_BROKEN_CONNECTION = "The SSH connection broke off although the device stayed up. Check the network."


class _DeviceGoneError(Exception):
    """The device is lost, or cannot be worked on. The evidence says which."""


@dataclass
class Recovery:
    device: TrialDevice
    watch: BootWatch
    #: How long services may take to start once the boot has finished.
    grace: float
    update_seconds: float
    tell: Callable[[str], None]
    stopwatch: Stopwatch
    evidence: TrialEvidence = field(default_factory=TrialEvidence)
    #: How long services took to start after the last login.
    start_seconds: float | None = None
    #: Called before anything changes what the cut has left: a power cycle, or the retry.
    on_touch: Callable[[], None] = lambda: None
    before_examining: Callable[[Recovery], None] = lambda _: None
    _judge_data: Callable[[], DataFields] | None = None
    _boot_id: str | None = None
    _cut_at: float | None = None

    def expect_data(self, workload: Workload, acknowledged: Acknowledged, cut_at: float) -> None:
        """Makes the recovery also check that the workload's acknowledged writes have survived."""
        self.evidence.data = {"acknowledged": len(acknowledged.times), "lost": None}
        self._judge_data = lambda: judge(workload, self.device.link, acknowledged, cut_at)

    def after_cut(self, old_boot_id: str, cut_at: float | None) -> None:
        self._cut_at = cut_at
        self.device.expected.note_interruption()
        with contextlib.suppress(_DeviceGoneError):
            self._begin("boot", "watching the boot")
            self._await_recovery_after(self.watch.watch(old_boot_id, after_cut=True, on_cycle=self.on_touch))
            self._recover()

    def after_interruption(self, boot_id: str, moment: float) -> None:
        """For a fault that leaves the device running."""
        self._boot_id, self._cut_at = boot_id, moment
        self.device.expected.note_interruption()
        with contextlib.suppress(_DeviceGoneError):
            self._recover()
        if self.evidence.services == "full":
            self.evidence.downtime = None

    def take_over(self, expected: Expectations, timeout: float, grace: float, waited: float) -> None:
        """For a trial that has booted before the control ended, and has then waited so long for its results.

        Raises NoCutError if the control's limits might have judged that boot differently.
        """
        boots = self.evidence.boots
        if any(boot.boot_id is None or boot.attempts > 1 for boot in boots):
            differs = timeout > self.watch.timeout
        else:
            differs = any((boot.seconds or 0) > timeout for boot in boots)
            differs |= grace > self.grace if self.start_seconds is None else self.start_seconds > grace
        if differs:
            raise NoCutError("The boot was slow, and was watched before the control had set its time limits.")
        self.device.expected, self.watch.timeout, self.grace = expected, timeout, grace
        if self._cut_at is not None:
            self._cut_at += waited

    def _recover(self) -> None:
        evidence = self.evidence
        self.before_examining(self)
        self._begin("examine", "examining")
        evidence.first = self._retry_after_disconnect(self.device.examine)
        evidence.services = self.availability(evidence.first)
        if evidence.services == "full":
            self._note_services_up()
        self._check_data()
        self.on_touch()
        if self.device.expected.has_update:
            self._begin("retry", "retrying the update")
            evidence.retry_error = self._retry_after_disconnect(
                lambda: self.device.retry(self.update_seconds), changes=True
            )
        elif evidence.first.is_verified:
            evidence.closing.append(evidence.first)
            return
        self._begin("repair", "examining again")
        ladder = self._run_repair_steps(retry_failed=evidence.retry_error is not None)
        evidence.after_retry = ladder.before if self.device.expected.has_update else None
        self._reboot_and_verify(ladder)
        # Some damage shows only after a reboot, and the ladder has not seen that yet.
        if ladder.end.is_sound and not evidence.closing[0].is_verified:
            self.stopwatch.start("repair")
            ladder = self._run_repair_steps()
            if ladder.steps:
                self._reboot_and_verify(ladder)
        # The retry or a repair may have harmed the data, and the first damage may have been to its reader.
        data = evidence.data
        if data and (data["lost"] == 0 or (data["lost"] is None and not evidence.first.is_verified)):
            self._check_data()

    def _check_data(self) -> None:
        if self._judge_data:
            self.tell("verifying the workload's data")
            self.evidence.data = self._retry_after_disconnect(self._judge_data)

    def after_control(self, boot_id: str) -> None:
        self._boot_id = boot_id
        with contextlib.suppress(_DeviceGoneError):
            self._begin("examine", "examining")
            self.evidence.after_retry = self._retry_after_disconnect(self.device.examine)
            self._reboot_and_verify()

    def reboot(self, boot_id: str | None) -> Boot:
        """Reboots the device. The order is repeated if it never arrived, which could pass for a hung reboot."""
        for _ in range(_TRIES):
            if self.device.order_reboot(self.watch.timeout) or self.watch.wait() != boot_id:
                return self.watch.watch(boot_id, after_cut=False, on_cycle=self.device.expected.note_interruption)
        raise RigError(_BROKEN_CONNECTION)

    def _begin(self, step: Step, words: str) -> None:
        self.stopwatch.start(step)
        self.tell(words)

    def _reboot_and_verify(self, ladder: RepairResult | None = None) -> None:
        self._begin("reboot", "rebooting")
        self._await_recovery_after(self.reboot(self._boot_id))
        self._begin("verify", "verifying")
        closing = self._retry_after_disconnect(self.device.examine)
        if ladder:
            closing.findings += ladder.end.update_failures
        self.evidence.closing.append(closing)

    def _await_recovery_after(self, boot: Boot) -> None:
        self._note_boot(boot)
        started = time.monotonic()
        said = self._await_services()
        self.start_seconds = time.monotonic() - started if "ready" in said else None
        if "healing" in said:
            self.tell("waiting while it repairs itself")
            self.evidence.self_repairs.append(self._retry_after_disconnect(self.device.self_repair))
            self._await_services()

    def _await_services(self) -> list[str]:
        said = self._retry_after_disconnect(lambda: self.device.await_services(self.grace, self.watch.timeout))
        if "ready" in said:
            self._note_services_up()
        return said

    def _note_boot(self, boot: Boot) -> None:
        self.evidence.boots.append(boot)
        self._boot_id = boot.boot_id
        self.device.note_boot()
        self.evidence.other += boot.symptoms
        if boot.boot_id is None:
            self.evidence.other.append(Finding("unreachable", self.device.link.complaint or "no new boot was seen"))
            raise _DeviceGoneError

    def _note_services_up(self) -> None:
        if self.evidence.downtime is None and self._cut_at is not None:
            self.evidence.downtime = time.monotonic() - self._cut_at

    def _run_repair_steps(self, *, retry_failed: bool = False) -> RepairResult:
        def show(line: Line) -> None:
            if line.text.startswith("step ") and not line.is_stderr:
                self.evidence.repairs.append(line.text.removeprefix("step "))
                self.tell(f"repairing: {self.evidence.repairs[-1]}")

        upgrade = self.device.expected.has_update
        ladder = self._retry_after_disconnect(
            lambda: self.device.repair(retry_failed=retry_failed, upgrade=upgrade, watch=show), changes=True
        )
        self.evidence.other += [Finding("repair_refused", why) for why in ladder.refusals]
        if self.availability(ladder.end) == "full":
            self._note_services_up()
        return ladder

    def _retry_after_disconnect(self, step: Callable[[], T], *, changes: bool = False) -> T:
        """Runs a step, and again after a dropped connection, which counts only if the device hung or restarted."""
        for tries_left in reversed(range(_TRIES)):
            console_from = self.watch.console_length
            try:
                return step()
            except UnreachableError as error:
                loss = error
            self.tell("connection lost; waiting for the device")
            self.device.expected.note_interruption()
            boot = self.watch.watch(None, after_cut=False, console_from=console_from)
            if boot.boot_id != self._boot_id:
                self._note_boot(boot)
            # Hanging up on a package manager is a second interruption, whose damage is not the cut's.
            elif not isinstance(loss, OverdueError) and (changes or not tries_left):
                raise RigError(_BROKEN_CONNECTION)
        self.evidence.other.append(Finding("probe_failed", str(loss)))
        raise _DeviceGoneError

    def availability(self, examination: Examination) -> str:
        expected = self.device.expected
        down = len(examination.details("service_down")) + len(examination.details("check_failed"))
        if down == 0:
            # Services that could not be looked at are not known to run.
            return "full" if examination.versions else "none"
        return "partial" if down < len(expected.services) + len(expected.checks) else "none"
