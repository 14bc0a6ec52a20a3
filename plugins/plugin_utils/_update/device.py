"""A device as a rollout sees it: the verbs of its updater script, and those of files/updaters/rollout."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ...module_utils._errors import RigError
from .._device.detached import Detached
from .._device.reboot import reboot
from .._device.shell import PATIENCE_SECONDS, Result, Shell, patiently
from .._records.kinds import ConditionFields
from .._recover.condition import read_condition
from .._recover.repair import judged
from .._settings import Bench
from .._updaters import script
from .._updaters.checks import check_settings
from .._updaters.lines import Examination, after, error_of, read_examinations
from .._updaters.script import LONG_SECONDS

# In memory: a reboot ends a job, and should end the claim to it too.
_DOWNLOAD_JOB, _UPDATE_JOB = "/run/edgelab-download", "/run/edgelab-rollout"


class Standing(NamedTuple):
    """Its packages and services now, and its notes of a rollout, which are empty if it is in none."""

    baseline: list[str]
    condition: ConditionFields | None
    step: str
    update: str
    why: str
    awaits_reboot: str
    has_rebooted: bool
    saved: list[str]

    @property
    def installed(self) -> set[str]:
        return set(after("package", self.baseline))


@dataclass
class UpdateDevice:
    bench: Bench
    updater: str
    shell: Shell
    reconnect: Callable[[], None]
    tell: Callable[[str], None]
    log: list[str] = field(default_factory=list)

    def run(self, *calls: str, baseline: Sequence[str] = (), **settings: str) -> Result:
        result = patiently(self.shell, self._script(calls, baseline, settings))
        self.log += [f"--- {', '.join(calls)}", *result.lines, *result.stderr.splitlines()]
        return result

    def require(self, *calls: str, baseline: Sequence[str] = ()) -> list[str]:
        result = self.run(*calls, baseline=baseline)
        if result.status:
            raise RigError(f"{error_of(result).rstrip('.')}.")
        return result.lines

    def standing(self) -> Standing:
        lines = self.require("progress", "baseline", "status")
        step, update, why, awaits = ("".join(after(word, lines)[:1]) for word in ("at", "update", "why", "awaits"))
        baseline = [line for line in lines if line.startswith(("package ", "service ", "boot "))]
        saved = after("saved", lines)
        return Standing(baseline, read_condition(lines), step, update, why, awaits, "rebooted" in lines, saved)

    def damage(self) -> Examination:
        """Examines it as `recover` does, once any self-repair has ended."""
        lines = self.run("healing", "examine", NOW=f"{time.time():.0f}").lines
        seen = judged(read_examinations(lines)[-1])
        if self.bench.services is None:
            # A service that is in a restart loop may be what the update mends.
            seen.findings = [finding for finding in seen.findings if finding.code != "service_down"]
        return seen

    def quirks(self, baseline: Sequence[str]) -> list[str]:
        """The lines that make later examinations pass over what a comparison with the baseline shows even now."""
        seen = read_examinations(self.run("examine", baseline=baseline).lines)[-1]
        if unfit := [it for it in seen.findings if it.code in ("busy", "probe_failed", "service_down", "check_failed")]:
            raise RigError(f"It is not fit for an update now: {unfit[0].code} {unfit[0].detail}.")
        known = [f"known {code} {detail}" for code, detail in seen.findings]
        return known + [f"unavailable {probe}" for probe in seen.skipped]

    def download(self, *, keeps_old: bool) -> Result:
        text = self._script(["withdraw", "stage rewind" if keeps_old else "stage"], (), {})
        result = Detached(self.shell, _DOWNLOAD_JOB).run(text, LONG_SECONDS, lambda _: None)
        self.log += ["--- stage", *result.lines, *result.stderr.splitlines()]
        return result

    def roll_out(self, update: str, baseline: Sequence[str], soak: int, **settings: str) -> Result:
        # Services get as long to start as they are watched for, within these bounds.
        settings |= {"FROZEN": "1", "ROLLOUT_SOAK": str(soak), "ROLLOUT_GRACE": str(min(max(soak, 10), 90))}
        text = self._script([f"roll_out {update}"], baseline, settings)
        return Detached(self.shell, _UPDATE_JOB).run(text, 2 * LONG_SECONDS + soak, self._show)

    def reboot(self) -> None:
        self.tell("rebooting")
        order = self._script(["reboot"], (), {})
        reboot(self.shell, lambda: self.shell(order), self.reconnect, 2 * PATIENCE_SECONDS)

    def _script(self, calls: Sequence[str], baseline: Sequence[str], settings: dict[str, str]) -> str:
        services = after("required", baseline) if self.bench.services is None else self.bench.services
        settings = settings | {
            "BASELINE": "".join(f"{line}\n" for line in baseline),
            "SERVICES": " ".join(services),
            **check_settings(self.bench.checks),
        }
        return script.assemble(self.updater, settings, *calls, parts=["status", "rollout"])

    def _show(self, lines: list[str]) -> None:
        for words in after("doing", lines):
            self.tell(words)
