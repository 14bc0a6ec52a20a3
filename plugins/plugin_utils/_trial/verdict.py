"""From the evidence of one trial to its outcome."""

from __future__ import annotations

from dataclasses import dataclass, field

from .._records.kinds import BootFields, CutFields, DataFields, TrialFindingFields, VerdictFields
from .._updaters.lines import Examination, Finding, abridged
from .boot import Boot
from .device import SelfRepair


@dataclass
class TrialEvidence:
    """Filled in as the trial goes. What it never reached keeps its default."""

    rig_fault: str | None = None
    missed: str | None = None
    #: Why the cut that was made is not the one that was planned.
    too_late: str | None = None
    #: The boot after the cut, then every later one.
    boots: list[Boot] = field(default_factory=list)
    services: str = "none"
    downtime: float | None = None
    #: Before the update, where the device had to be compared with its baseline.
    start: Examination | None = None
    first: Examination | None = None
    data: DataFields | None = None
    retry_error: str | None = None
    after_retry: Examination | None = None
    repairs: list[str] = field(default_factory=list)
    #: What a hardened device did by itself, which needs nobody.
    self_repairs: list[SelfRepair] = field(default_factory=list)
    #: One for each closing reboot.
    closing: list[Examination] = field(default_factory=list)
    #: What was seen outside the examinations.
    other: list[Finding] = field(default_factory=list)


def no_cut(planned: float | None = None) -> CutFields:
    """The fields of a cut that has not been made, or not yet."""
    return {"planned": planned, "actual": None, "phase": None, "package": None}


def lateness(cut: CutFields) -> str | None:
    """Says so if a cut that was planned inside the update came after its end."""
    if cut["phase"] != "settle" or cut["planned"] is None or cut["planned"] >= 1:
        return None
    return f"The cut came {cut['late_ms'] / 1000:.1f} s late, after the update had ended."


def outcome(evidence: TrialEvidence) -> str:
    """The trial's outcome. The first match wins."""
    if evidence.rig_fault:
        return "rig_error"
    if evidence.missed:
        return "missed"
    if any(boot.boot_id is None for boot in evidence.boots):
        return "lost"
    if not evidence.closing or not evidence.closing[-1].is_verified:
        return "broken"
    if evidence.data and (evidence.data["lost"] or "unreadable" in evidence.data):
        return "data_lost"
    # A device that needs a visit counts wherever it was cut. One that came back proves nothing of the planned moment.
    if evidence.too_late:
        return "missed"
    after_retry = evidence.after_retry
    if after_retry and evidence.retry_error is None and not (after_retry.is_sound and evidence.closing[0].is_verified):
        return "silent_damage"
    needed_a_power_cycle = any(boot.attempts > 1 for boot in evidence.boots)
    if needed_a_power_cycle or evidence.repairs or evidence.retry_error or evidence.services != "full":
        return "needs_repair"
    return "clean"


def describe(evidence: TrialEvidence, *, is_watched: bool = True) -> VerdictFields:
    """The evidence, as a record holds it."""
    boots: list[BootFields] = [{"attempts": it.attempts, "seconds": _tenths(it.seconds)} for it in evidence.boots]
    if boots and evidence.boots[0].boot_id and not is_watched:
        boots[0] |= {"seconds": None, "unwatched": True}
    seen = findings(evidence)
    kept = abridged(seen)
    verdict = outcome(evidence)
    fields: VerdictFields = {
        "outcome": verdict,
        "reason": evidence.rig_fault or evidence.missed or (evidence.too_late if verdict == "missed" else None),
        "boot": boots[0] if boots else {"attempts": 0, "seconds": None},
        "later_boots": boots[1:],
        "downtime": _tenths(evidence.downtime),
        "services": evidence.services,
        "findings": kept,
        "findings_omitted": len(seen) - len(kept),
        "repairs": evidence.repairs,
    }
    if steps := [step for own in evidence.self_repairs for step in own.steps]:
        fields["self_repair"] = {"repairs": steps, "seconds": sum(own.seconds for own in evidence.self_repairs)}
    if evidence.data:
        fields["data"] = evidence.data
    examinations = filter(None, [evidence.start, evidence.first, evidence.after_retry, *evidence.closing])
    if any(note.code == "under_voltage" for examination in examinations for note in examination.notes):
        fields["under_voltage"] = True
    return fields


def _tenths(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 1)


def findings(evidence: TrialEvidence) -> list[TrialFindingFields]:
    """Each finding once, with the step that first saw it."""
    retry = [Finding("retry_failed", evidence.retry_error)] if evidence.retry_error else []
    steps = [
        *(("self_repair", own.findings) for own in evidence.self_repairs),
        ("boot", evidence.first.findings if evidence.first else []),
        ("retry", retry + (evidence.after_retry.findings if evidence.after_retry else [])),
        *(("reboot", _findings_after_reboot(examination)) for examination in evidence.closing),
        ("other", evidence.other),
    ]
    first_seen: dict[Finding, str] = {}
    for step, seen in steps:
        for finding in seen:
            first_seen.setdefault(finding, step)
    return [{"code": code, "detail": detail, "step": step} for (code, detail), step in first_seen.items()]


def _findings_after_reboot(examination: Examination) -> list[Finding]:
    if examination.findings or examination.is_verified:
        return examination.findings
    return [Finding("not_updated", examination.awaits_reboot or f"the installed versions are {examination.versions}")]
