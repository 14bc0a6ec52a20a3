"""Ends a run: its facts, its report, and the text that the user sees last."""

from __future__ import annotations

from typing import Any

from .._records.records import grouped
from .._records.store import RunFolder, write_json
from .._text import listed, printable
from . import early_cuts, updates
from .answer import RESUME_PART, power_alarm
from .report import write_report
from .summary import summarise
from .table import closing_table


def close_run(folder: RunFolder) -> tuple[dict[str, Any], str]:
    """Returns the summary and the text."""
    evidence = folder.read()
    # A user's own tasks may have stored records of their own kinds.
    facts = evidence.records + [record for record in evidence.unknown if isinstance(record.get("host"), str)]
    for host, own in grouped(facts, lambda record: record["host"]).items():
        folder.write_facts(host, own)
    summary = write_report(evidence, folder.path)
    text = f"{closing_table(evidence.records, summary)}\n\nReport: {folder.path / 'report.html'}"
    if alarm := power_alarm(summary):
        text += f"\n\n{printable(alarm)}"
    return summary, text


def write_interim_summary(folder: RunFolder) -> None:
    """Writes the summary so far. A run that is killed leaves this one, which says how far it came."""
    evidence = folder.read()
    write_json(folder.path / "summary.json", summarise(evidence.records, evidence.warnings))


def _why_incomplete(summary: dict[str, Any]) -> str:
    if summary["rig_faults"]:
        return "The rig failed, so the results are incomplete."
    return f"The input for {listed([it['host'] for it in summary['refusals']])} was refused. Correct it, and run again."


def why_it_fails(summary: dict[str, Any]) -> str | None:
    """Why the run fails, if it does.

    Without a gate, damage is a result and no failure, even where it ends a device's trials.
    """
    gates = [rates for rates in summary["resilience"].values() if rates["gate"] and not rates["gate"]["passed"]]
    if summary["status"] in ("rig_failed", "refused"):
        return power_alarm(summary) or _why_incomplete(summary)
    if any(rates["cut_before_install"] for rates in gates):
        return f"The gate failed, since every cut fell before the update had touched a package. {early_cuts.ADVICE}"
    if any(rates["stopped_early"] and rates["gate_out_of_reach"] for rates in gates):
        return "The clean rate could no longer reach resilience_min_clean_rate, so the trials stopped early."
    if any(rates["stopped_early"] for rates in gates):
        return f"The gate failed, since a part of the run stopped early. {RESUME_PART}"
    if any(rates["trials"] < rates["planned"] for rates in gates):
        return "The gate failed, since not every planned trial was counted."
    if gates:
        return "The clean rate is below resilience_min_clean_rate."
    if failure := updates.why_it_fails(summary["update"]):
        return failure
    if summary["status"] == "gate_failed":
        return "Not every device is known to be sound."
    if short := [device["host"] for device in summary["unfinished"] if not device["ended_by_damage"]]:
        return f"The run is unfinished for {listed(short)}. Go on with resilience_resume."
    return None
