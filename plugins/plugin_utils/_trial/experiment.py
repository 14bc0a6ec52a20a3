"""One device's experiment: what its steps share."""

from __future__ import annotations

import statistics
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from ...module_utils._power.supply import Supply
from .._results.records import Record, is_counted, new_record
from .._results.store import RunFolder, write_json
from .._settings import Bench, Design, require_plug
from .._updaters.lines import abridged
from .boot import BootWatch
from .console import recording
from .device import LONG_SECONDS, Device
from .link import Link
from .notebook import Notebook
from .recovery import Recovery
from .verdict import Evidence, findings, outcome

#: What a plan records of the design. A resumed run keeps to them, whatever its variables say.
PLANNED = ("trials", "seed", "min_clean_rate", "window", "phases")


class Experiment:
    def __init__(
        self, bench: Bench, design: Design, link: Link, folder: RunFolder, show: Callable[[str], None]
    ) -> None:
        self.bench, self.design, self.link, self.folder = bench, design, link, folder
        self.show = show
        self.logs = folder.logs(bench.host)
        self.archive = self.logs / "frozen-update.tar"
        self.notebook = Notebook.load(self.logs / "experiment.json")
        self.records = folder.records_of(bench.site, bench.host)
        if design.resumes and (plan := next((record for record in self.records if record["kind"] == "plan"), None)):
            self.design = replace(design, **{name: plan[name] for name in PLANNED if name in plan})
        #: The trial in hand; 0 is the control.
        self.number = 0
        self._started = time.monotonic()

    def save(self) -> None:
        self.notebook.save(self.logs / "experiment.json")

    def trials(self) -> list[Record]:
        return [record for record in self.records if record["kind"] == "trial"]

    @property
    def attempt(self) -> int:
        return 1 + sum(record["trial"] == self.number for record in self.trials())

    @property
    def trial_logs(self) -> Path:
        name = f"trial-{self.number:03}" + (f"-attempt-{self.attempt}" if self.attempt > 1 else "")
        return self.logs / (name if self.number else "control")

    def note_intent(self, intent: dict[str, Any]) -> None:
        """How far the trial in hand has come, for a run that has to resume it."""
        write_json(self.trial_logs / "intent.json", intent)

    def tell(self, step: str) -> None:
        if not self.number:
            self.show(f"control: {step}")
            return
        done = [record["seconds"] for record in self.trials() if is_counted(record) and not record.get("resumed")]
        each = statistics.fmean(done) if done else self.notebook.expected_trial_seconds
        left = each * (self.design.trials - self.number) + max(each - (time.monotonic() - self._started), 10)
        self.show(f"trial {self.number}/{self.design.trials}: {step} (about {_rough(left)} left)")

    @contextmanager
    def recovery(self, logs: Path | None = None) -> Iterator[Recovery]:
        """Opens the plug, the console and the log for the trial in hand."""
        power, book, logs = require_plug(self.bench), self.notebook, logs or self.trial_logs
        logs.mkdir(parents=True, exist_ok=True)
        timeout = self.design.boot_timeout or book.boot_timeout
        update_seconds = 10 * book.timeline.duration + 300 if book.marks else LONG_SECONDS
        with (
            Supply(power) as supply,
            recording(self.bench.console, logs / "console.log") as console,
            (logs / "device.log").open("a", encoding="utf-8", buffering=1) as log,
        ):
            off_seconds, attempts = power.off_seconds, self.design.boot_attempts
            watch = BootWatch(self.link, supply, off_seconds, attempts, timeout, book.knock_seconds, self.tell, console)
            yield Recovery(
                Device(self.link, book.updater, book.expected, log), watch, book.grace, update_seconds, self.tell
            )

    def write(self, kind: str, **fields: Any) -> Record:
        bench = self.bench
        common = {"distro": bench.distro or "unknown", "label": bench.label or bench.distro or bench.host}
        record = new_record(kind, self.folder.name, bench.site, bench.host, **(common | self.notebook.common | fields))
        self.folder.append([record])
        self.records.append(record)
        return record

    def write_trial(self, evidence: Evidence, cut: dict[str, Any], **fields: Any) -> Record:
        first_boot = evidence.boots[0] if evidence.boots else None
        boot = {
            "attempts": first_boot.attempts if first_boot else 0,
            "seconds": _tenths(first_boot and first_boot.seconds),
        }
        if first_boot and first_boot.boot_id and fields.get("resumed"):
            boot |= {"seconds": None, "unwatched": True}
        seen = findings(evidence)
        kept = abridged(seen)
        return self.write(
            "trial" if self.number else "control",
            trial=self.number,
            attempt=self.attempt,
            outcome=outcome(evidence),
            reason=evidence.rig_fault or evidence.missed,
            cut={"planned": None, "actual": None, "phase": None, "package": None} | cut,
            boot=boot,
            later_boots=[{"attempts": boot.attempts, "seconds": _tenths(boot.seconds)} for boot in evidence.boots[1:]],
            downtime=_tenths(evidence.downtime),
            services=evidence.services,
            findings=kept,
            findings_omitted=len(seen) - len(kept),
            repairs=evidence.repairs,
            skipped_probes=self.notebook.expected.unavailable,
            seconds=_tenths(time.monotonic() - self._started),
            logs=str(self.trial_logs.relative_to(self.folder.path)),
            **fields,
        )


def _tenths(seconds: float | None) -> float | None:
    return None if seconds is None else round(seconds, 1)


def _rough(seconds: float) -> str:
    if seconds < 55:
        return f"{round(seconds, -1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"
