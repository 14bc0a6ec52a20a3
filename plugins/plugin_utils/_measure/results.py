"""Makes records of a suite's plan and figures."""

from __future__ import annotations

import statistics
from collections.abc import Mapping, Sequence

from .._records.kinds import JobFields, MeasurementPlanRecord, MeasurementRecord, ToolFields
from .._records.metrics import Metric
from .._records.writer import RecordWriter
from .._stats import is_noisy
from .job import Job
from .suites import Suite


def write_plan(writer: RecordWriter, suite: Suite) -> None:
    """Records the plan, which lets the summary tell a finished run from one that broke off."""
    earlier = [record for record in writer.records if record.get("suite") == suite.name]
    # An earlier start that measured nothing must not fail this one.
    if not any(record.get("value") for record in earlier):
        writer.discard(earlier)
    plan: MeasurementPlanRecord = {**writer.head("measurement_plan"), "suite": suite.name, "metrics": suite.size}
    writer.write(plan)


def write_figures(
    writer: RecordWriter, suite: Suite, job: Job, figures: Mapping[Metric, Sequence[float]], shared: JobFields
) -> None:
    """Records a job's metrics. A metric with no samples has no value, and `reason` says why."""
    records = []
    for metric, samples in figures.items():
        own = shared.copy()
        if metric.algorithm:
            own["algorithm"] = metric.algorithm
        record: MeasurementRecord = {
            **writer.head("measurement"),
            "suite": suite.name,
            "category": metric.category,
            "metric": metric.name,
            "unit": metric.unit,
            "better": metric.better,
            "value": _rounded(statistics.fmean(samples)) if samples else None,
            "samples": [_rounded(sample) for sample in samples],
            "noisy": is_noisy(samples),
            "engine": job.engine,
            "profile": suite.profile,
            **own,
        }
        records.append(record)
    writer.write(*records)


def write_unmeasured(writer: RecordWriter, suite: Suite, reason: str, fault: str = "rig") -> None:
    """Records the reason for every metric that has no record since the suite's last plan."""
    done: set[tuple[str, str]] = set()
    for record in writer.records:
        if record["kind"] == "measurement_plan" and record["suite"] == suite.name:
            done.clear()
        elif record["kind"] == "measurement":
            done.add((record["category"], record["metric"]))
    for job in suite.jobs:
        left = [metric for metric in job.metrics if (metric.category, metric.name) not in done]
        tool: ToolFields = {"name": job.tool, "version": None}
        shared: JobFields = {"reason": reason, "tool": tool, "arguments": None, "fault": fault}
        write_figures(writer, suite, job, dict.fromkeys(left, ()), shared)


def _rounded(value: float) -> float:
    return float(f"{value:.8g}")
