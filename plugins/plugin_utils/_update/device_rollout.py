"""One device's part in a rollout: its survey, and then its installation. Each ends with a record."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import nullcontext, suppress
from dataclasses import replace

from ...module_utils._errors import EdgelabError, RigError
from .. import _distros
from .._device.shell import RootConnection, UnreachableError
from .._records.kinds import UpdateRecord
from .._records.store import RunFolder
from .._records.writer import RecordWriter
from .._settings.bench import Bench
from .._text import listed
from . import failed_versions
from .claim import ClaimedError, claimed
from .device import UpdateDevice
from .download import Download
from .failed_versions import Failure
from .options import UpdateOptions
from .rollout import Rollout
from .survey import DeviceSurvey
from .tested import TestedUpdate
from .verdict import Verdict
from .wave import Wave

_AGAIN = "Run this again to finish it."


class DeviceRollout:
    def __init__(
        self,
        bench: Bench,
        options: UpdateOptions,
        folder: RunFolder,
        connection: RootConnection,
        tell: Callable[[str], None],
        check_mode: bool,
    ) -> None:
        self.options, self.rollout = options, Rollout.load(folder)
        self.writer = RecordWriter(folder, bench.site, bench.host, bench.label, bench.distro)
        self._bench, self._folder, self._connection = bench, folder, connection
        self._tell, self._check_mode = tell, check_mode

    def survey(self) -> Verdict:
        # Each early record stands in for the outcome if the run is killed.
        self._record(Verdict("not_tried", "The run ended before it was examined."))
        verdict = self._run_on_device(lambda device: self._survey(device, self.rollout.updates))
        self._block_if_failed_before(verdict)
        self._remember_versions(verdict)
        self._tell("ready for its wave" if verdict.is_ready else verdict.status)
        self._record(replace(verdict, reason="The run ended before its wave.") if verdict.is_ready else verdict)
        return verdict

    def record_download(self) -> Verdict:
        """For a run that is to install nothing."""
        ready = self._last_record()
        state = "would be downloaded" if self._check_mode else "is downloaded, and waits for a run without --tags"
        verdict = Verdict("not_tried", f"The update {state}.", ready["update"], is_planned=True, plan=ready.get("plan"))
        self._record(verdict)
        return verdict

    def install(self, update_id: str, *, forecast: str, batch: list[str], is_begun: bool) -> Verdict:
        """A device that an earlier run left half done `is_begun`, and is finished whatever became of the others."""
        plan = self._last_record().get("plan")
        canary_of = plan["id"] if plan and not self._check_mode else None
        with self.rollout.alone_until_proved(self._folder, canary_of) if canary_of else nullcontext():
            stopped_by = self.rollout.stopped_by(self._folder, batch)
            update = self.rollout.update(update_id)
            if stopped_by and not is_begun:
                verdict = self._discard_download(update, f"The rollout was stopped by {listed(stopped_by)}.")
            elif not is_begun and (blocked := self._why_blocked(update)):
                verdict = replace(self._discard_download(update, blocked), stops_rollout=True)
            elif self._check_mode:
                verdict = Verdict("not_tried", forecast, is_planned=True)
            else:
                verdict = self._update(update)
            verdict.update = update_id
            if verdict.status not in ("current", "differs"):
                verdict.plan = verdict.plan or plan
            self._remember_versions(verdict)
            if not self._check_mode:
                self._tell(verdict.status)
            self._record(verdict)
        return verdict

    def _survey(self, device: UpdateDevice, updates: list[TestedUpdate], *, is_in_wave: bool = False) -> Verdict:
        distro, os_name = self.writer.distro or "", (self.writer.system or {}).get("os", "")
        survey = DeviceSurvey(device, self.options, self._check_mode, self.rollout.hosts, distro, os_name, is_in_wave)
        return self._note_tested_run(device, survey.verdict(updates))

    def _note_tested_run(self, device: UpdateDevice, verdict: Verdict) -> Verdict:
        if verdict.update and verdict.status in ("updated", "current") and not self._check_mode:
            # The next run writes the note, and its lack does not undo an update that was seen to work.
            with suppress(RigError):
                device.note_tested_run(self.rollout.tested_run, self.rollout.update(verdict.update))
        return verdict

    def _last_record(self) -> UpdateRecord:
        record = [it for it in self.writer.records if it["kind"] == "update"][-1]
        self.writer.distro = record["distro"]
        return record

    def _why_blocked(self, update: TestedUpdate) -> str | None:
        """By a device's wave, the others that an earlier run left unfinished have had their chance to end well."""
        resuming = self.rollout.hosts if self._check_mode else [self._bench.host]
        return failed_versions.why_blocked(update.updater, failed_versions.new_versions(update.changes), resuming)

    def _remember_versions(self, verdict: Verdict) -> None:
        if self._check_mode or not verdict.update:
            return
        update, bench = self.rollout.update(verdict.update), self._bench
        versions = failed_versions.new_versions(update.changes)
        if verdict.clears_versions:
            failed_versions.forget(bench.site, bench.host, versions)
        elif verdict.blames_versions:
            is_rolled_back = verdict.status == "rolled_back"
            failure = Failure(bench.site, bench.host, self._folder.name, update.updater, versions, is_rolled_back)
            try:
                failed_versions.remember(failure)
            except EdgelabError as error:
                verdict.reason += f" The controller cannot remember the failed versions. {error}"

    def _update(self, update: TestedUpdate) -> Verdict:
        has_begun = False

        def record_beginning() -> None:
            nonlocal has_begun
            has_begun = True
            reason = f"The update was begun, and the run ended before it was seen to work. {_AGAIN}"
            self._record(Verdict("failed", reason, update.id, stops_rollout=True, in_progress=True))

        def install(device: UpdateDevice) -> Verdict:
            # The survey may have left the staging to the wave, or another run may have discarded it since.
            is_staged = device.rollout_state().update == update.id
            again = None if is_staged else self._survey(device, [update], is_in_wave=True)
            if again and not again.is_ready:
                return again
            verdict = Wave(device, self.options, update).run(record_beginning)
            return self._note_tested_run(device, replace(verdict, plan=again.plan if again else None))

        verdict = self._run_on_device(install)
        if has_begun and verdict.status in ("unreachable", "not_tried"):
            is_lost = verdict.status == "unreachable"
            reason = f"{'Contact was lost in its update: ' if is_lost else ''}{verdict.reason.rstrip('.')}. {_AGAIN}"
            verdict = Verdict("failed", reason, stops_rollout=True, blames_versions=is_lost)
        self._block_if_failed_before(verdict)
        return verdict

    def _discard_download(self, update: TestedUpdate, reason: str) -> Verdict:
        verdict = Verdict("not_tried", reason)

        def discard(device: UpdateDevice) -> Verdict:
            if device.rollout_state().step == "staged":
                device.discard_rollout()
            Download(device, update, keeps_old=False, is_check=False).discard()
            return verdict

        if not self._check_mode:
            self._run_on_device(discard)
        return verdict

    def _run_on_device(self, work: Callable[[UpdateDevice], Verdict]) -> Verdict:
        """A failure is a verdict too."""
        bench, log = self._bench, list[str]()
        try:
            identity = self._connection.log_in_as_root()
            self.writer.distro, updater = _distros.name_and_updater(identity, bench.distro, bench.updater)
            self.writer.system = {"os": identity.os_name, "kernel": identity.kernel, "virtual": identity.virtual}
            with nullcontext(self._connection.shell) if self._check_mode else claimed(self._connection.shell) as shell:
                return work(UpdateDevice(bench, updater, self._connection, shell, self._tell, log))
        except ClaimedError as error:
            # The other run may be about to find that the update is bad.
            return Verdict("not_tried", str(error), stops_rollout=True)
        except UnreachableError as error:
            return Verdict("unreachable", str(error))
        except EdgelabError as error:
            return Verdict("not_tried", str(error))
        finally:
            if log:
                with self._folder.log(bench.host, "update") as file:
                    file.writelines(f"{line}\n" for line in log)

    def _block_if_failed_before(self, verdict: Verdict) -> None:
        """Stops the rollout if this update may be why the device is out of action."""
        run = self.rollout.earlier_failures.get(self._bench.host)
        if (
            run
            and not verdict.is_ready
            and not verdict.stops_rollout
            and verdict.status in ("unreachable", "not_tried")
        ):
            verdict.stops_rollout = True
            verdict.reason = (
                f"{verdict.reason.rstrip('.')}. This update did not end well on it in the run {run}, so no other "
                "device gets it. See to this one, or leave it out with --limit."
            )

    def _record(self, verdict: Verdict) -> None:
        self.writer.write(verdict.record(self.writer.head("update"), self.rollout.tested_run))
