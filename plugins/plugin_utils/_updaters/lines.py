"""Reads the lines that an updater script prints."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, TypeVar

from .._device.shell import Result
from .._records.kinds import FindingFields

F = TypeVar("F", bound=FindingFields)
# Sound systems can lack these. The table still names them.
_OPTIONAL_PROBES = ("kernel_log", "services", "boot_entry", "history", "installing", "integrity")


class Finding(NamedTuple):
    code: str
    detail: str

    def fields(self) -> FindingFields:
        return {"code": self.code, "detail": self.detail}


@dataclass
class Examination:
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)
    #: For each damaged file, the word of files/updaters/common/files.sh that says why it may be replaced.
    evidence: dict[str, str] = field(default_factory=dict)
    #: Whether the staged update is installed: old, mixed or new. Empty without a baseline.
    versions: str = ""
    #: What is installed but takes a reboot to run.
    awaits_reboot: str = ""

    @property
    def is_sound(self) -> bool:
        """Undamaged, with the update installed."""
        return not self.findings and self.versions == "new"

    @property
    def is_verified(self) -> bool:
        return self.is_sound and not self.awaits_reboot

    @property
    def update_failures(self) -> list[Finding]:
        """The findings of an update that failed.

        Only the repair that ran the update knows of these, so a later examination must be told.
        """
        return [finding for finding in self.findings if finding.code == "update_failed"]

    def take(self, word: str, rest: str) -> None:
        """Adds one of its lines. A line with any other first word is passed over."""
        name, _, detail = rest.partition(" ")
        match word:
            case "finding":
                self.findings.append(Finding(name, detail))
            case "note":
                self.notes.append(Finding(name, detail))
            case "evidence":
                self.evidence[detail] = name
            case "skipped":
                self.skipped[name] = detail
            case "versions":
                self.versions = name
            case "reboot":
                self.awaits_reboot = rest

    def fail_skipped_probes(self, excused: Container[str]) -> None:
        """Makes a finding of each other probe that could not run, so that it never passes for health."""
        skipped = self.skipped.items()
        self.findings += [Finding("probe_failed", f"{probe}: {why}") for probe, why in skipped if probe not in excused]

    def details(self, code: str) -> list[str]:
        return [finding.detail for finding in self.findings if finding.code == code]


def after(word: str, lines: Iterable[str]) -> list[str]:
    """The rest of each line that starts with the word."""
    return [line[len(word) + 1 :] for line in lines if line.startswith(word + " ")]


def obstacles_in(lines: Iterable[str], has_update: bool) -> list[str]:
    """An overlay root forgets an update, but is no obstacle to a workload."""
    return [it for it in after("obstacle", lines) if has_update or not it.startswith("The device's root is an overlay")]


def error_of(result: Result) -> str:
    """Why a verb failed: its own error lines, and the last words of its tools."""
    last_complaint = result.stderr.strip().rpartition("\n")[2].strip()
    reasons = [*after("error", result.lines), last_complaint]
    return ": ".join(reason for reason in reasons if reason) or f"exit status {result.status}"


def findings_in_words(findings: Sequence[Finding]) -> str:
    return "; ".join(f"{code} {detail}" for code, detail in findings[:5])


def abridged(findings: Iterable[F], per_code: int = 25) -> list[F]:
    """Keeps the first findings of each code. A cut can empty thousands of files, which only the log names."""
    seen: Counter[str] = Counter()
    kept = []
    for finding in findings:
        seen[finding["code"]] += 1
        if seen[finding["code"]] <= per_code:
            kept.append(finding)
    return kept


def read_without_baseline(lines: Sequence[str]) -> list[Examination]:
    """For a device in production. A skipped probe is a finding, unless other damage may explain it."""
    examinations = read_examinations(lines)
    for examination in examinations:
        if not examination.findings:
            examination.fail_skipped_probes(_OPTIONAL_PROBES)
    return examinations


def read_examinations(lines: Sequence[str]) -> list[Examination]:
    """Reads at least one examination. One that broke off is a finding, so that silence cannot pass for health."""
    examinations: list[Examination] = []
    current, is_open = Examination(), True
    for line in lines:
        word, _, rest = line.partition(" ")
        current.take(word, rest)
        if word == "examined":
            examinations.append(current)
            current, is_open = Examination(), False
        elif word == "step":
            is_open = True
    if is_open or current != Examination():
        reason = next(iter(after("error", lines)), "the examination did not reach its end")
        current.findings.append(Finding("probe_failed", reason))
        examinations.append(current)
    return examinations
