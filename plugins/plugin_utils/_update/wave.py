"""Takes a device that has downloaded a tested update through its wave. The device does the work itself."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field

from ...module_utils._errors import RigError
from .._device.detached import INTERRUPTED
from .._report.health import folders_aside
from .._text import count_of, listed
from .._updaters.lines import after, error_of
from .device import RolloutState, UpdateDevice
from .options import UpdateOptions
from .survey import damage_in_words
from .tested import TestedUpdate
from .verdict import Verdict, reboot_reason

#: One more may be the update's doing, so it counts as a flaw.
_MOST_INTERRUPTIONS = 3
#: Those, as many in a rollback, and a reboot each way.
_MOST_JOBS = 2 * _MOST_INTERRUPTIONS + 4


@dataclass
class Wave:
    device: UpdateDevice
    options: UpdateOptions
    update: TestedUpdate
    interruptions: int = 0
    set_aside: list[str] = field(default_factory=list)

    def run(self, on_begin: Callable[[], None]) -> Verdict:
        """Calls `on_begin` before the device's versions can change."""
        state = self.device.rollout_state()
        if state.step != "staged":
            baseline = state.saved + self._edits_since(state)
        else:
            try:
                self.device.await_package_manager()
                baseline = self._fresh_baseline(self.device.rollout_state())
            except RigError:
                self.device.discard_rollout()
                raise
        on_begin()
        outcome, _, trouble = self._follow(baseline).partition(" ")
        # Only a new login shows that the update has not locked us out.
        self.device.connection.reconnect()
        self.device.client.run("log")
        return self._verdict(outcome, trouble, self.device.rollout_state())

    def _fresh_baseline(self, state: RolloutState) -> list[str]:
        """Hours may have passed since the download."""
        self.device.tell("taking the baseline")
        seen = self.device.examine()
        if seen.findings:
            raise RigError(damage_in_words(seen))
        if state.installed != set(after("package", state.saved)):
            raise RigError("The device's packages have changed since the download. Run this again.")
        baseline = [line for line in state.saved if line.startswith("pending ")] + state.baseline
        baseline += [f"required {unit}" for unit in self._services()]
        return baseline + self.device.existing_faults(baseline) + self.update.harmless

    def _edits_since(self, state: RolloutState) -> list[str]:
        """Makes known what its owner may have changed since an earlier run: all that is not proven damaged."""
        if state.step == "rolled_back":
            return []
        seen = self.device.examine()
        if seen.findings and state.step == "watched" and not state.has_rebooted:
            raise RigError(damage_in_words(seen))
        had, has, updated = (
            {line.split()[0] for line in lines}
            for lines in (after("package", state.saved), state.installed, after("pending", state.saved))
        )
        lost = seen.details("package_missing")
        removed = [] if seen.skipped.get("packages") else sorted(had - has - updated)
        return [
            *(f"known {code} {detail}" for code, detail in seen.notes if code.startswith("file_")),
            *(f"known package_missing {name}" for name in removed if name.partition(":")[0] not in lost),
        ]

    def _services(self) -> list[str]:
        """The running ones that the trials required, and those that they never saw and that start at each boot."""
        if self.device.bench.services is not None:
            return list(self.device.bench.services)
        lines = self.device.client.run_checked("services", services=self.update.services)
        if down := after("down", lines):
            self.device.tell(f"warning: not running here, and so not watched: {listed(down)}")
        own = [unit for unit in " ".join(after("enabled", lines)).split() if unit not in self.update.seen_services]
        return [unit for unit in self.update.services if unit not in down] + own

    def _follow(self, baseline: list[str]) -> str:
        """Returns the device's outcome."""
        for _ in range(_MOST_JOBS):
            restarts_too_often = self.interruptions > _MOST_INTERRUPTIONS
            result = self.device.roll_out(
                self.update.id,
                baseline,
                self.options.soak,
                ROLLOUT_REBOOT="1" if self.options.reboot else "",
                ROLLOUT_ROLLBACK="1" if self.options.rollback else "",
                ROLLOUT_FLAW=f"it restarted {self.interruptions} times by itself" if restarts_too_often else "none",
            )
            self.set_aside += after("aside", result.lines)
            outcome = "".join(after("outcome", result.lines)[-1:])
            if outcome == "reboot":
                self.device.reboot()
            elif outcome:
                return outcome
            elif result.status == INTERRUPTED:
                self.interruptions += 1
                self.device.tell("it was interrupted, as by a loss of power; going on")
            else:
                raise RigError(f"The update broke off: {error_of(result).rstrip('.')}.")
        raise RigError(f"The update was interrupted {self.interruptions} times.")

    def _verdict(self, outcome: str, trouble: str, end: RolloutState) -> Verdict:
        verdict = Verdict("failed", "", self.update.id, reboot_reason(end), stops_rollout=outcome != "watched")
        verdict.blames_versions = outcome != "watched" and end.blames_versions
        if outcome == "watched":
            verdict.status, verdict.clears_versions = "updated", True
            changed = count_of(len(after("pending", end.saved)), "package")
            verdict.reason = f"{changed} changed, and it was well for {self.options.soak} s"
            verdict.reason += " after a reboot." if end.has_rebooted else ", with no reboot."
            is_unproved = end.awaits_reboot or after("boot", end.baseline) != after("boot", end.saved)
            if is_unproved and not end.has_rebooted:
                verdict.reboot_pending = verdict.reboot_pending or "its boot files have changed"
                verdict.reason += " Its next boot is unproved: run this again with update_reboot: true."
            else:
                self.device.discard_rollout()
        elif outcome == "rolled_back":
            verdict.status = "rolled_back"
            verdict.reason = f"After the update: {end.why.rstrip('.')}. It has its old versions, and is well again."
            if verdict.blames_versions:
                verdict.reason += " The new versions are now blocked."
            self.device.discard_rollout()
        else:
            trouble = trouble or "it was not rolled back"
            verdict.reason = f"After the update: {end.why.rstrip('.')}. Then {trouble.rstrip('.')}."
        if self.interruptions:
            verdict.reason += f" It was interrupted {count_of(self.interruptions, 'time')}."
        if self.set_aside:
            verdict.reason += f" What its repair replaced is in {folders_aside(self.set_aside)}."
        return verdict
