"""Finds whether a device is to have a tested update, and downloads that. Its installed packages stay as they are."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from .._device.detached import INTERRUPTED
from .._device.shell import Result
from .._text import count_of, listed
from .._updaters import script
from .._updaters.lines import Examination, after, error_of
from .changes import NONE, changes_in, differences, in_words, remaining
from .device import RolloutState, UpdateDevice
from .failed_versions import CLEAR_ON_DEVICE, new_versions, why_blocked
from .options import UpdateOptions
from .tested import TestedUpdate, hardening_of
from .verdict import Verdict, reboot_reason

#: At these steps its versions are in doubt.
_IN_DOUBT = ("installing", "installed", "failed", "rolling_back", "rewound")
#: After a rollback, nobody may yet have been told of it.
_UNFINISHED = (*_IN_DOUBT, "rolled_back")
WITHOUT_ROLLBACK = "To go on with no rollback, set update_rollback: false."


def damage_in_words(seen: Examination) -> str:
    found = listed([f"{code} {detail}" for code, detail in seen.findings], "; ", 3)
    return f"The device is damaged or unwell, and was left alone: {found}. Run recover."


def refusal_for_hardening(update: TestedUpdate, state: RolloutState, *, may_reboot: bool) -> Verdict | None:
    """A reboot lets a pending harden_boot have its try."""
    has = hardening_of(bool(state.condition and state.condition["hardened"]), state.baseline)
    if state.awaits_try_of_boot_files and may_reboot:
        has = [*has, "harden_boot"]
    if not (lacking := [part for part in update.hardening if part not in has]):
        return None
    if "harden_boot" not in lacking:
        advice = "Run harden."
    elif state.awaits_try_of_boot_files:
        advice = "Its harden_boot is pending: reboot it, or set update_reboot: true."
    elif "proof failed" in state.baseline:
        advice = "Its kept boot files failed their try."
    else:
        advice = "Run harden with harden_boot: true."
    reason = f"The tested device was hardened with {listed(lacking)}, and this one is not. {advice}"
    return Verdict("differs", reason, update.id)


def _differs(update: TestedUpdate, found: Sequence[str]) -> Verdict:
    return Verdict("differs", f"{count_of(len(found), 'difference')}: {listed(found, '; ', 5)}.", update.id)


def _why_device_blocks(update: TestedUpdate, state: RolloutState) -> str | None:
    failed = [version for version in new_versions(update.changes) if version in state.failed_versions]
    advice = f"To allow that again, run on the device: {CLEAR_ON_DEVICE}"
    return f"This device has rolled back from {listed(failed, ', ', 3)}. {advice}" if failed else None


def _best_first(updates: Sequence[TestedUpdate], installed: set[str]) -> list[TestedUpdate]:
    """A device that has had one update may still have the old versions of a larger one, and is not current then."""
    left = {update.id: remaining(update.changes, installed) for update in updates}
    due = [it for it in updates if any(f"{change.name} {change.old}" in installed for change in left[it.id])]
    return sorted(due or updates, key=lambda update: len(left[update.id]))


def _plan_without_preview(update: TestedUpdate, installed: set[str]) -> Verdict:
    """The plan for an updater that can learn its pending update only by changing the device."""
    possible = [
        it for it in remaining(update.changes, installed) if it.old == NONE or f"{it.name} {it.old}" in installed
    ]
    if found := differences(update.changes, possible, installed):
        return _differs(update, found)
    words = f"{in_words(possible)}, if a download shows that its sources offer just that"
    return Verdict("not_tried", words, update.id, is_ready=True)


@dataclass
class DeviceSurvey:
    device: UpdateDevice
    options: UpdateOptions
    #: Whether nothing on the device may change.
    is_check: bool
    #: All hosts of the rollout.
    hosts: Sequence[str]

    def verdict(self, updates: Sequence[TestedUpdate]) -> Verdict:
        name = Path(self.device.updater).name
        candidates = [update for update in updates if update.updater == name]
        if not candidates:
            tested = listed(sorted({update.updater for update in updates}))
            return Verdict("differs", f"The device is updated with {name}, and the run tested {tested}.")
        self.device.tell("examining")
        state = self.device.rollout_state()
        is_ours = state.update in [update.id for update in candidates]
        if is_ours and state.step == "rolled_back" and state.is_unconfirmed and not state.blames_versions:
            # Nobody saw why no login came, so this device shows that before any other gets the update.
            verdict = self._compare(candidates, state)
            return replace(verdict, goes_first=True, stops_rollout=verdict.stops_rollout or not verdict.is_ready)
        if is_ours and state.step in _UNFINISHED:
            words = "finish the update that an earlier run began"
            return Verdict("not_tried", words, state.update, is_ready=True, is_again=True)
        if is_ours and self._awaits_proof_of_boot(state):
            words = "watch its update after a boot"
            return Verdict("not_tried", words, state.update, is_ready=True, is_again=state.has_rebooted)
        if state.step in _IN_DOUBT:
            return Verdict(
                "not_tried",
                "The device is in the middle of another update. Finish that with its own update_from or, if it is "
                f"well, remove {script.STATE_FOLDER}/rollout.",
            )
        return self._compare(candidates, state)

    def _awaits_proof_of_boot(self, state: RolloutState) -> bool:
        """Not once other packages have changed, which would be blamed on the update."""
        if state.step != "watched" or not (self.options.reboot or state.has_rebooted):
            return False
        changes = changes_in(state.saved, "")
        expected = {f"{change.name} {version}" for change in changes for version in (change.old, change.new)}
        return state.installed ^ set(after("package", state.saved)) <= expected

    def _compare(self, candidates: list[TestedUpdate], state: RolloutState) -> Verdict:
        if obstacles := after("obstacle", self.device.client.run_checked("obstacles")):
            return Verdict("not_tried", " ".join(obstacles))
        self.device.await_package_manager()
        seen = self.device.examine()
        if seen.findings:
            return Verdict("not_tried", damage_in_words(seen))
        state = self.device.rollout_state()._replace(awaits_reboot=seen.awaits_reboot)
        if state.step in _IN_DOUBT:
            return Verdict("not_tried", "Another run is updating it.")
        candidates = _best_first(candidates, state.installed)
        if not remaining(candidates[0].changes, state.installed):
            return self._current(candidates[0], state)
        refusals = [self._refusal(update, state) for update in candidates]
        if refusals[0] and all(refusals):
            return refusals[0]
        candidates = [update for update, refusal in zip(candidates, refusals, strict=True) if not refusal]
        if self.is_check and not script.defines(self.device.updater, "verb_preview"):
            return _plan_without_preview(candidates[0], state.installed)
        if self.is_check:
            return self._match(candidates, state, self.device.preview(keeps_old=self.options.rollback))
        self.device.tell("downloading")
        staged = self.device.download(keeps_old=self.options.rollback)
        verdict = self._match(candidates, state, staged)
        if verdict.is_ready:
            pending = [line for line in staged.lines if line.startswith("pending ")]
            call = f"record_staged_update {verdict.update}{' kept' if self.options.rollback else ''}"
            self.device.client.run_checked(call, baseline=pending + self.device.rollout_state().baseline)
        else:
            self.device.discard_rollout()
        return verdict

    def _current(self, update: TestedUpdate, state: RolloutState) -> Verdict:
        if own_block := _why_device_blocks(update, state):
            reason = f"Something else has installed the tested versions. {own_block}"
            return Verdict("not_tried", reason, update.id, stops_rollout=True)
        is_watched = state.step == "watched"
        if state.step and not (is_watched and not state.has_rebooted) and not self.is_check:
            self.device.discard_rollout()
        reason = "The device has the tested versions."
        was_well = state.step in ("watched", "proved") and state.update == update.id
        return Verdict("current", reason, update.id, reboot_reason(state), clears_versions=was_well)

    def _refusal(self, update: TestedUpdate, state: RolloutState) -> Verdict | None:
        """Why the device must not even download this update."""
        by_controller = why_blocked(update.updater, new_versions(update.changes), self.hosts)
        reasons = [by_controller, _why_device_blocks(update, state)]
        if any(reasons):
            return Verdict("not_tried", " ".join(filter(None, reasons)), update.id, stops_rollout=True)
        return refusal_for_hardening(update, state, may_reboot=self.options.reboot)

    def _match(self, candidates: list[TestedUpdate], state: RolloutState, staged: Result) -> Verdict:
        has_failed = staged.status not in (0, script.NOTHING_PENDING)
        cannot_keep = any(error.startswith("cannot keep the installed") for error in after("error", staged.lines))
        if staged.status == INTERRUPTED:
            return Verdict("not_tried", "The download was interrupted, as by a loss of power. Run this again.")
        if has_failed and not cannot_keep:
            return Verdict("not_tried", f"The update cannot be fetched: {error_of(staged).rstrip('.')}.")
        pending = changes_in(staged.lines, candidates[0].updater)
        found = {update.id: differences(update.changes, pending, state.installed) for update in candidates}
        update = min(candidates, key=lambda update: len(found[update.id]))
        if own := found[update.id]:
            return _differs(update, own)
        if cannot_keep:
            why = staged.stderr.strip().rpartition("\n")[2].rstrip(".")
            return Verdict("not_tried", f"The old versions cannot be kept: {why}. {WITHOUT_ROLLBACK}", update.id)
        if update.had_checks and not self.device.bench.checks:
            self.device.tell("warning: the trials had testbed_checks, and this host has none")
        return Verdict("not_tried", in_words(pending), update.id, is_ready=True)
