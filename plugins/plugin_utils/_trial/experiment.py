"""One device's experiment: what its steps share."""

from __future__ import annotations

import copy
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple, Self, Unpack

from ...module_utils._power.options import PowerOptions
from ...module_utils._power.supply import Supply
from .._device.ssh import Link
from .._records.kinds import (
    CutFields,
    ExperimentHead,
    KindT,
    OccasionFields,
    PlanRecord,
    Record,
    StopFields,
    StopRecord,
    TrialConditions,
    TrialRecord,
)
from .._records.packages import KeptPackages
from .._records.records import is_counted
from .._records.store import RunFolder, write_json
from .._records.writer import RecordWriter
from .._settings.bench import Bench
from .._settings.design import Design
from .._updaters.script import LONG_SECONDS
from .._workloads.witness import Witness
from . import forecast
from .boot import BootWatch
from .console import recording
from .device import TrialDevice
from .recovery import Recovery
from .state import ExperimentState, Intent
from .stopwatch import Stopwatch
from .verdict import TrialEvidence, describe, lateness


class Copy(NamedTuple):
    """Where a copy of the device is. It has the device's login."""

    port: int
    power: PowerOptions
    console: str
    restore: str
    folder: Path
    #: How many times slower than in the control it may run, for lack of cores.
    crowding: float
    #: Whether it has a core of its own while the control still runs.
    fits_beside_control: bool = False


class Experiment:
    def __init__(
        self,
        bench: Bench,
        design: Design,
        link: Link,
        folder: RunFolder,
        show: Callable[[str], None],
        *,
        for_sweep: bool = False,
    ) -> None:
        self.bench, self.design, self.link, self.folder = bench, design, link, folder
        self.show, self._for_sweep = show, for_sweep
        #: What each line of progress begins with, outside a trial.
        self.heading = "control"
        self.logs = folder.logs(bench.host)
        self.state = ExperimentState.load(self.logs / "experiment.json")
        self.writer = RecordWriter(folder, bench.site, bench.host, bench.label, bench.distro)
        if design.resumes and (plan := self.first_plan()):
            self.design = _as_planned(design, plan)
        #: The current trial; 0 is the control.
        self.number = 0
        self.stopwatch = Stopwatch()
        self._crowding = 1.0
        #: How many trials run at once.
        self.copies = 1
        #: Whether it runs on a copy of the device, whose restore brings back the very state of the baseline.
        self.is_on_copy = False
        self._started = time.monotonic()
        #: The number and the start of the newest trial on each copy, by the copy's port. All copies share this.
        self._newest: dict[int, tuple[int, float]] = {}
        self._copy_port = 0
        #: For a trial that has started beside the control: the state that the control ends with, if that is clean.
        self.pending_control: Future[ExperimentState] | None = None

    def on_copy(self, device: Copy, state: ExperimentState | None = None) -> Self:
        """This experiment for one copy of the device. Both add to the same records."""
        other = copy.copy(self)
        other.bench = replace(self.bench, power=device.power, console=device.console, restore_command=device.restore)
        other.link, other.state = self.link.at_port(device.port), copy.deepcopy(state or self.state)
        other.stopwatch, other.is_on_copy, other._crowding = Stopwatch(), True, device.crowding
        other._copy_port = device.port
        return other

    def await_control(self, recovery: Recovery | None = None) -> None:
        """Takes over what the control has learned since this trial started. The wait is no part of the trial's time."""
        if self.pending_control is None:
            return
        began, own = time.monotonic(), self.state
        self.stopwatch.start(None)
        self.state, self.pending_control = copy.deepcopy(self.pending_control.result()), None
        waited = time.monotonic() - began
        self._started += waited
        self.state.trial_started, self.state.expected.memory = own.trial_started + waited, own.expected.memory
        if recovery:
            recovery.take_over(self.state.expected, self._boot_timeout, self._crowding * self.state.grace, waited)

    @property
    def _boot_timeout(self) -> float:
        return self._crowding * (self.design.boot_timeout or self.state.boot_timeout)

    @property
    def records(self) -> list[Record]:
        return self.writer.records

    @property
    def packages(self) -> KeptPackages:
        return KeptPackages(self.folder.path, self.state.digest)

    @property
    def special_conditions(self) -> TrialConditions:
        """The conditions that set it apart from a plain cut in an update."""
        conditions: TrialConditions = {}
        if self.design.fault != "power":
            conditions["fault"] = self.design.fault
        if self.design.during != "update":
            conditions["during"] = self.design.during
        if self.bench.workload:
            conditions["workload"] = self.bench.workload.title
        return conditions

    def witness(self) -> AbstractContextManager[Witness | None]:
        """Runs the workload, if there is one, for the current trial."""
        if self.bench.workload is None:
            return nullcontext()
        return Witness(self.bench.workload, self.link, self.trial_logs / "acknowledged.txt")

    def first_plan(self) -> PlanRecord | None:
        return next((record for record in self.records if record["kind"] == "plan"), None)

    def start_clock(self) -> None:
        """Starts the time of the next record."""
        self._started = time.monotonic()

    def save(self) -> None:
        """Keeps the state for the next task. What happens on a copy ends with that copy's restore."""
        if not self.is_on_copy:
            self.state.save(self.logs / "experiment.json")

    def trials(self) -> list[TrialRecord]:
        return [record for record in self.records if record["kind"] == "trial"]

    def trials_since_plan(self) -> list[TrialRecord]:
        """The trials after the last plan. A resumed run plans again."""
        start = max((index for index, record in enumerate(self.records) if record["kind"] == "plan"), default=0)
        return [record for record in self.records[start:] if record["kind"] == "trial"]

    def trials_left(self) -> list[int]:
        """The numbers of the planned trials that have not counted yet."""
        counted = {record["trial"] for record in self.trials() if is_counted(record)}
        return [number for number in range(1, self.design.trials + 1) if number not in counted]

    @property
    def attempt(self) -> int:
        return 1 + sum(record["trial"] == self.number for record in self.trials())

    @property
    def trial_logs(self) -> Path:
        name = f"trial-{self.number:03}" + (f"-attempt-{self.attempt}" if self.attempt > 1 else "")
        return self.logs / (name if self.number else "control")

    def note_intent(self, intent: Intent) -> None:
        write_json(self.trial_logs / "intent.json", intent)

    def tell(self, step: str) -> None:
        """Shows the user a line of progress, with the trial's number and the time that is left."""
        if not self.number:
            self.show(f"{self.heading}: {step}")
            return
        self.show(f"trial {self.number}/{self.design.trials}: {step}{self._time_left()}")

    def _time_left(self) -> str:
        if not (each := self._trial_seconds()):
            return ""
        self._newest[self._copy_port] = self.number, self.state.trial_started
        numbers, starts = zip(*self._newest.values(), strict=True)
        idle = [time.time() - each] * (self.copies - len(starts))
        later = sum(number > max(numbers) for number in self.trials_left())
        return f" ({forecast.time_left(each, later, [*starts, *idle])})"

    def tell_forecast(self) -> None:
        trials = len(self.trials_left())
        seconds = self._trial_seconds() * math.ceil(trials / self.copies)
        self.show(forecast.whole_run(seconds, trials, self.copies, self.bench.restore == "prompt"))

    def _trial_seconds(self) -> float:
        return forecast.mean_seconds(self.trials()) or self._crowding * self.state.expected_trial_seconds

    @contextmanager
    def recovery(self, logs: Path | None = None) -> Iterator[Recovery]:
        """Opens the plug, the console and the log for the current trial."""
        power = self.bench.require_plug() if self.design.needs_plug else self.bench.power
        state, logs = self.state, logs or self.trial_logs
        logs.mkdir(parents=True, exist_ok=True)
        timeout = self._boot_timeout
        update_seconds = self._crowding * (10 * state.timeline.duration + 300) if state.marks else LONG_SECONDS
        probe_seconds = math.ceil(self._crowding * state.knock_seconds)
        with (
            Supply(power) if power else nullcontext() as supply,
            recording(self.bench.console, logs / "console.log") as console,
            (logs / "device.log").open("a", encoding="utf-8", buffering=1) as log,
        ):
            off_seconds, attempts = (power.off_seconds, self.design.boot_attempts) if power else (0, 1)
            watch = BootWatch(self.link, supply, off_seconds, attempts, timeout, probe_seconds, self.tell, console)
            yield Recovery(
                TrialDevice(self.link, state.updater, state.expected, log, self.bench.checks),
                watch,
                self._crowding * state.grace,
                update_seconds,
                self.tell,
                self.stopwatch,
                before_examining=self.await_control,
            )

    def head(self, kind: KindT) -> ExperimentHead[KindT]:
        """The start of a new record, with what the control has found."""
        head: ExperimentHead[KindT] = {**self.writer.head(kind), **self.state.common}
        if self.special_conditions:
            head["conditions"] = head.get("conditions", {}) | self.special_conditions
        if self._for_sweep:
            head["for_sweep"] = True
        return head

    def write_stop(self, stop: StopFields) -> None:
        record: StopRecord = {**self.head("stop"), **stop}
        self.writer.write(record)

    def write_trial(self, evidence: TrialEvidence, cut: CutFields, **occasion: Unpack[OccasionFields]) -> TrialRecord:
        evidence.too_late = lateness(cut)
        record: TrialRecord = {
            **self.head("trial" if self.number else "control"),
            "updater": Path(self.state.updater).name,
            "trial": self.number,
            "attempt": self.attempt,
            "cut": cut,
            "skipped_probes": self.state.expected.unavailable,
            "seconds": round(time.monotonic() - self._started, 1),
            "logs": str(self.trial_logs.relative_to(self.folder.path)),
            **describe(evidence, is_watched=not occasion.get("resumed")),
            **occasion,
        }
        self.writer.write(record)
        return record


def _as_planned(design: Design, plan: PlanRecord) -> Design:
    """The design of a resumed run, which keeps to its plan whatever its variables say."""
    window = plan.get("window", design.window)
    return replace(
        design,
        trials=plan["trials"],
        seed=plan.get("seed", design.seed),
        min_clean_rate=plan.get("min_clean_rate", design.min_clean_rate),
        window=(window[0], window[1]) if window else None,
        window_from=plan.get("window_from", "start"),
        phases=tuple(plan.get("phases", design.phases)),
    )
