"""Examines and repairs one device after a real outage, with no baseline."""

from __future__ import annotations

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from .._device.detached import Detached
from .._device.reboot import reboot
from .._device.shell import PATIENCE_SECONDS, Shell, UnreachableError, patiently
from .._records.kinds import ConditionFields, FindingFields, Head, HealthRecord, KnownCondition, ReplacementFields
from .._settings import Bench
from .._updaters import script
from .._updaters.checks import check_settings
from .._updaters.lines import Examination, Finding, abridged, after, read_examinations
from .._updaters.script import LONG_SECONDS
from .condition import read_condition
from .next_steps import reason_for_visit
from .replacements import replacements, with_folders_summed_up

# Sound systems can lack these. The table still names them.
_OPTIONAL_PROBES = ("kernel_log", "services", "boot_entry", "history", "installing", "integrity")
# What a repair writes down of its own unfinished work, and what a tool says of damage that has another finding.
_NO_NEW_DAMAGE = ("reinstall_unfinished", "setup_unfinished", "changes_kept", "temporary_file", "tool_error")
# In memory: a reboot ends the job, and should end the claim to it too.
_JOB = "/run/edgelab-testbed-repair"


@dataclass
class Health:
    """The fact testbed_health, and the body of a health record."""

    status: str
    findings: list[FindingFields] = field(default_factory=list)
    notes: list[FindingFields] = field(default_factory=list)
    skipped_probes: list[str] = field(default_factory=list)
    repaired: list[FindingFields] = field(default_factory=list)
    repairs: list[str] = field(default_factory=list)
    set_aside: list[str] = field(default_factory=list)
    replacements: list[ReplacementFields] = field(default_factory=list)
    reason: str | None = None
    got_worse: bool = False
    condition: ConditionFields | None = None

    def record(self, head: Head[Literal["health"]]) -> HealthRecord:
        known: KnownCondition = {"condition": self.condition} if self.condition else {}
        return {
            **head,
            **known,
            "status": self.status,
            "findings": self.findings,
            "notes": self.notes,
            "skipped_probes": self.skipped_probes,
            "repaired": self.repaired,
            "repairs": self.repairs,
            "set_aside": self.set_aside,
            "replacements": self.replacements,
            "reason": self.reason,
            "got_worse": self.got_worse,
        }


@dataclass
class Repairer:
    bench: Bench
    updater: str
    shell: Shell
    tell: Callable[[str], None]
    #: The paths of recover_restore.
    restore: Sequence[str] = ()
    log: list[str] = field(default_factory=list)
    #: As at its last examination.
    condition: ConditionFields | None = None

    def examine(self) -> Health:
        seen = self._examine(self.shell, list(self.bench.services or ()))
        seen.notes += self._not_restored(replacements(seen))
        health = _health("damaged" if seen.findings else "healthy", seen)
        return replace(health, replacements=replacements(seen), condition=self.condition)

    def repair(self, *, upgrade: bool, reboots: bool, reconnect: Callable[[], None]) -> Health:
        wanted = list(self.bench.services or ())
        # The job that runs the repair needs the basic tools too.
        mended = self.shell(self._script("mend_tools", [])).lines
        services = self.shell(self._script("baseline", [], "loops")).lines
        # With no list of its owner's, a service in a restart loop must come back too.
        running = after("service", services) + ([] if wanted else after("looping", services))
        health = Health("needs a visit")
        try:
            flag = "1" if upgrade else ""
            text = self._script("repair", wanted + running, UPGRADE=flag, RETRY_FAILED=flag)
            _, lines, log = Detached(self.shell, _JOB).run(text, LONG_SECONDS, self._show_steps)
            lines = mended + lines
            self.log += [*lines, *log.splitlines()]
            examinations = read_examinations(lines)
            before = judged(examinations[0])
            health.repairs, health.set_aside = after("step", lines), after("aside", lines)
            if health.repairs:
                health.repairs += after("step", patiently(self.shell, self._script("revive", [])).lines)
            # Only a new login shows that the repair has not locked us out.
            reconnect()
            end = self._examine(lambda text: patiently(self.shell, text), wanted + running)
            end.findings += examinations[-1].update_failures
            losses = [Finding("repair_lost", what) for what in dict.fromkeys(after("lost", lines))]
            if reboots and health.repairs and not end.findings:
                health.repairs.append("reboot")
                end = self._reboot(wanted, running, reconnect)
        except UnreachableError as error:
            health.status, health.got_worse = "unreachable", True
            health.reason = f"Contact was lost during its repair: {error}"
            return health
        new = [it for it in end.findings if it not in before.findings and it.code not in _NO_NEW_DAMAGE]
        # Where a probe could not run at first, what it shows now may have been there all along.
        was_blind = bool(set(before.skipped) - set(end.skipped))
        is_worse = any(finding.code in ("service_down", "check_failed") or not was_blind for finding in new)
        end.notes[:0] = losses
        # A later examination can see what the first could not, such as the files of a package with a broken record.
        replaced = {it["path"]: it for seen in examinations for it in replacements(seen)}
        for path in after("replaced", lines):
            replaced.setdefault(path, {"path": path, "evidence": "the package manager fails without it"})
        end.notes += self._not_restored(list(replaced.values()))
        return replace(
            _health("needs a visit" if end.findings else "repaired" if health.repairs else "healthy", end),
            repaired=_listed([finding for finding in before.findings if finding not in end.findings]),
            repairs=health.repairs,
            set_aside=health.set_aside,
            replacements=list(replaced.values()),
            reason=reason_for_visit(end, after("refused", lines), log) if end.findings else None,
            got_worse=is_worse,
            condition=self.condition,
        )

    def _not_restored(self, replaced: Sequence[ReplacementFields]) -> list[Finding]:
        paths = {it["path"] for it in replaced}
        why = "is as its package has it, or no package lists that path"
        return [Finding("nothing_to_restore", f"{path} {why}") for path in self.restore if path not in paths]

    def _reboot(self, wanted: list[str], running: list[str], reconnect: Callable[[], None]) -> Examination:
        self.tell("rebooting")
        reboot(self.shell, lambda: self.shell(self._script("reboot", [])), reconnect, PATIENCE_SECONDS)
        patiently(self.shell, self._script(f"await 10 {PATIENCE_SECONDS}", wanted + running))
        end = self._examine(self.shell, wanted)
        # Units that start on demand are not back yet, so only a failure counts.
        end.findings += [
            Finding("service_down", note.detail)
            for note in end.notes
            if note.code == "service_failed" and note.detail in running
        ]
        return end

    def _examine(self, shell: Shell, services: list[str]) -> Examination:
        lines = shell(self._script("examine", services, "status")).lines
        self.log += lines
        seen = judged(read_examinations(lines)[-1])
        # With a broken tool, an empty list would pass for a quiet past.
        self.condition = None if seen.details("tool_broken") else read_condition(lines)
        if self.condition and seen.awaits_reboot:
            self.condition.update({"reboot_pending": True, "reboot_reason": seen.awaits_reboot})
        return seen

    def _script(self, call: str, services: list[str], *more_calls: str, **settings: str) -> str:
        settings |= {
            "SERVICES": " ".join(dict.fromkeys(services)),
            **check_settings(self.bench.checks),
            "RESTORE": "\n".join(self.restore),
            "NOW": f"{time.time():.0f}",
        }
        return script.assemble(self.updater, settings, call, *more_calls, parts=["status"])

    def _show_steps(self, lines: list[str]) -> None:
        for step in after("step", lines):
            self.tell(f"repairing: {step}")


def judged(seen: Examination) -> Examination:
    """Makes a finding of each needed probe that could not run, so that it never passes for health."""
    if not seen.findings:
        blind = {probe: why for probe, why in seen.skipped.items() if probe not in _OPTIONAL_PROBES}
        seen.findings = [Finding("probe_failed", f"{probe}: {why}") for probe, why in blind.items()]
    return seen


def _health(status: str, seen: Examination) -> Health:
    notes = with_folders_summed_up(seen.notes)
    if seen.awaits_reboot:
        notes.append(Finding("awaits_reboot", seen.awaits_reboot))
    return Health(status, _listed(seen.findings), abridged([note.fields() for note in notes], 1000), list(seen.skipped))


def _listed(findings: list[Finding]) -> list[FindingFields]:
    return abridged([finding.fields() for finding in findings])
