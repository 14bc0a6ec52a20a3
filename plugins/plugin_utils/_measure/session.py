"""Runs a suite's jobs on one device, and records each as it ends."""

from __future__ import annotations

import itertools
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...module_utils._errors import RigError
from ...module_utils._power.options import PowerOptions
from .._records.kinds import JobFields, MeasurementConditions
from .._records.metrics import Metric
from .._records.records import grouped
from .._records.writer import RecordWriter
from .._stats import is_noisy
from .._text import listed
from . import conditions
from .energy import PowerDraw, metering
from .job import Job, NoFigureError, Output, Setup
from .results import write_figures
from .suites import Suite
from .work_folder import WorkFolder


@dataclass
class _Series:
    samples: dict[Metric, list[float]] = field(default_factory=lambda: defaultdict(list))
    outputs: list[Output] = field(default_factory=list)
    draws: list[PowerDraw] = field(default_factory=list)
    version: str | None = None
    #: Why each of these metrics has no samples. A guest without a CPU clock still has a good wall time.
    implausible: dict[Metric, str] = field(default_factory=dict)

    def add(self, metric: Metric, samples: Sequence[float]) -> None:
        if not all(0 < sample < math.inf for sample in samples):
            self.implausible[metric] = f"the tool reported {min(samples):g}, which no working run gives"
        self.samples[metric] = [] if metric in self.implausible else [*self.samples[metric], *samples]


@dataclass
class Session:
    suite: Suite
    work_folder: WorkFolder
    writer: RecordWriter
    power: PowerOptions | None
    #: Installs the tools for these needs on the device, as far as it can.
    install_tools: Callable[[list[str]], None]
    tell: Callable[[str], None]
    _device: MeasurementConditions = field(default_factory=MeasurementConditions)
    _machine: str = ""
    _warnings: set[str] = field(default_factory=set)
    #: Why each step that has run failed, or None.
    _setups: dict[Setup, str | None] = field(default_factory=dict)

    def run(self) -> None:
        with self.work_folder.opened(self.suite.folder):
            skip_reasons = self._skip_reasons()
            needs = dict.fromkeys(
                need for job in self.suite.jobs if job.title not in skip_reasons for need in job.needs
            )
            if missing := self.work_folder.call(["report_missing_tools", *needs]).facts.get("missing"):
                self.install_tools(missing)
            facts = self.work_folder.call(["conditions"])
            self._device, self._machine = conditions.of_device(facts), facts.fact("machine") or ""
            for number, job in enumerate(self.suite.jobs, 1):
                self._measure(job, f"{self.suite.name} {number}/{len(self.suite.jobs)}", skip_reasons.get(job.title))

    def _skip_reasons(self) -> dict[str, str]:
        free = int(self.work_folder.call(["conditions"]).fact("free_mib") or 0)
        skip_reasons = {job.title: job.skip_reason for job in self.suite.jobs if job.skip_reason}
        not_downloaded = self.suite.download()
        for reason, titles in grouped(not_downloaded, not_downloaded.__getitem__).items():
            self.tell(f"leaving out {listed(titles)}: {reason}")
        skip_reasons |= not_downloaded
        for job in self.suite.jobs:
            if job.mebibytes > free:
                advice = "Make room, or set benchmark_dir" if self.suite.name == "benchmark" else "Make room"
                skip_reasons[job.title] = f"the test needs {job.mebibytes} MiB of disk, and {free} are free. {advice}"
                self.tell(f"leaving out {job.title}: {skip_reasons[job.title]}")
        return skip_reasons

    def _measure(self, job: Job, progress: str, reason: str | None) -> None:
        series = _Series()
        if not reason:
            try:
                for setup in job.setups:
                    self._set_up(setup, progress)
                self.tell(f"{progress}: {job.title}")
                self._sample(job, series)
            except NoFigureError as error:
                reason = str(error)
                self.tell(f"{progress}: {job.title} failed: {reason}")
        last = series.outputs[-1] if series.outputs else Output("", {})
        shared: JobFields = {
            "reason": reason,
            "tool": {"name": job.tool, "version": series.version or last.fact("version")},
            "arguments": last.fact("arguments"),
            "conditions": self._device | conditions.of_samples(series.outputs),
        }
        for why, metrics in itertools.groupby(job.metrics, lambda metric: series.implausible.get(metric, reason)):
            figures = {metric: series.samples[metric] for metric in metrics}
            write_figures(self.writer, self.suite, job, figures, shared | {"reason": why})
        self._write_energy(job, series, shared)

    def _set_up(self, setup: Setup, progress: str) -> None:
        if setup not in self._setups:
            self.tell(f"{progress}: {setup.title}")
            function, *arguments = setup.call
            try:
                files = self._files_of(setup)
                for file in files:
                    self.work_folder.send(file)
                self.work_folder.call([function, *(file.name for file in files[: setup.takes_file]), *arguments])
                self._setups[setup] = None
            except NoFigureError as error:
                self._setups[setup] = str(error)
        if failure := self._setups[setup]:
            raise NoFigureError(failure)

    def _files_of(self, setup: Setup) -> list[Path]:
        try:
            return [*setup.files(), *setup.files_for_machine(self._machine)]
        except RigError as error:
            raise NoFigureError(str(error)) from None

    def _sample(self, job: Job, series: _Series) -> None:
        minimum, maximum = self.suite.samples if job.repeats else (1, 1)
        while len(series.outputs) < minimum or (
            len(series.outputs) < maximum and any(is_noisy(series.samples[metric]) for metric in job.metrics)
        ):
            with metering(self.power if job.metrics[0].category != "boot" else None) as draw:
                output = self.work_folder.call(job.call, tethered=job.runs_under_load)
            if (warning := output.fact("warning")) and warning not in self._warnings:
                self._warnings.add(warning)
                self.tell(warning)
            figures = job.read(output)
            for metric in job.metrics:
                series.add(metric, figures.samples[metric])
            if len(series.implausible) == len(job.metrics):
                raise NoFigureError(series.implausible[job.metrics[0]])
            series.outputs.append(output)
            series.draws.append(draw)
            series.version = figures.version

    def _write_energy(self, job: Job, series: _Series, shared: JobFields) -> None:
        metered = [(draw, output) for draw, output in zip(series.draws, series.outputs, strict=True) if draw.watts]
        faults = [draw.reason for draw in series.draws if draw.reason]
        if not metered and not faults:
            return
        # Phoronix repeats within one call, and more often on a noisy device.
        runs = max(1, len(series.samples[job.metrics[0]]) // max(1, len(series.outputs)))
        joules = [(draw.watts or 0) * output.seconds / runs for draw, output in metered]
        energy = shared.copy()
        energy["reason"] = faults[0] if faults else None
        energy["coverage"] = round(statistics.fmean(draw.coverage for draw in series.draws), 3)
        if metered:
            energy["watts"] = round(runs * sum(joules) / sum(output.seconds for _, output in metered), 3)
            energy["plug"] = metered[0][0].plug
        metric = Metric("energy", f"{job.title} energy", "J", "lower")
        write_figures(self.writer, self.suite, job, {metric: joules}, energy)
