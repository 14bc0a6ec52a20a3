"""The closing table, after Tables 7.1 and 7.2 of the thesis."""

from __future__ import annotations

import textwrap
from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._records.kinds import ExperimentRecord, Record, TrialRecord
from .._records.records import COUNTED, EXCLUDED, is_counted
from .._text import WIDTH, columns, printable
from . import boots, early_cuts, health, measurements, sweeps, updates
from .answer import data_fared
from .index import RecordIndex
from .overview.first_screen import statistics, terminal_lines
from .trials import boot_success, in_order, row, updater_in_words

_HEADER = ("Trial", "Cut", "Boot success", "Recovery needed", "Services", "Outcome", "Notes")
# Beyond this many trials the table shows totals alone.
_MOST_ROWS = 30
_FAULTS = {
    "power": "power failure",
    "power_twice": "two power failures in a row",
    "kill": "a killed updater",
    "disk_full": "a full disk",
}


def closing_table(records: Sequence[Record], summary: dict[str, Any]) -> str:
    lines = ["\n" + textwrap.fill(printable(line), WIDTH) for line in early_cuts.sentences(summary)]
    lines += measurements.table(records)
    for label, group in RecordIndex(records).labels.items():
        lines += ["", *_section(label, group, summary["resilience"][label])]
    lines += sweeps.table(records, summary["sweeps"])
    lines += boots.table(records, summary["boots"])
    lines += health.table(records)
    lines += updates.table(records, summary["update"])
    lines += ["\n" + printable(f"Warning: {warning}") for warning in summary["warnings"]]
    lines += ["\n" + printable(f"Rig failed, {fault['host']}: {fault['reason']}") for fault in summary["rig_faults"]]
    lines += ["\n" + printable(f"Refused, {refusal['host']}: {refusal['reason']}") for refusal in summary["refusals"]]
    if summary["comparisons"] or any(len(labels) > 1 for labels in summary["scores"].values()):
        lines += ["", *(textwrap.fill(line, WIDTH) for line in (*statistics(summary), *summary["caveats"]))]
    return "\n".join([*lines, "", *terminal_lines(summary["overview"])])


def _section(label: str, records: list[ExperimentRecord], rates: dict[str, Any]) -> list[str]:
    rows = [record for record in records if record["kind"] in ("control", "trial")]
    if not rows and not rates["gate"]:
        return []
    lines = [printable(f"Resilience to {_FAULTS.get(rates['fault'], rates['fault'])}: {label}{_description(rows)}")]
    if rows and len(rows) <= _MOST_ROWS:
        several = len({(record["site"], record["host"]) for record in rows}) > 1
        lines += ["", *columns([_HEADER, *(row(record, several) for record in in_order(rows))])]
    lines += ["", *_totals([record for record in rows if is_counted(record)], rates)]
    stops = [record for record in records if record["kind"] == "stop" and record["fault"] == "device"]
    return lines + [printable(f"Stopped early, {stop['host']}: {stop['reason']}") for stop in stops]


def _description(rows: list[TrialRecord]) -> str:
    parts: list[str] = []
    for record in rows:
        system, plug = record.get("system", {}), record.get("plug", {})
        parts += [system.get("os", record["distro"]), updater_in_words(record)]
        if system.get("virtual"):
            parts.append("virtual device")
        if "emulated" in str(plug).lower():
            parts.append("emulated plug")
    return f" ({', '.join(dict.fromkeys(parts))})" if parts else ""


def _totals(counted: list[TrialRecord], rates: dict[str, Any]) -> list[str]:
    def tally(counts: dict[str, int]) -> str:
        return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"

    outcomes, gate, total = rates["outcomes"], rates["gate"], rates["trials"]
    rows = [("Outcomes", f"{tally({name: outcomes[name] for name in COUNTED})}")]
    rows.append(("Not counted", tally({name: outcomes[name] for name in EXCLUDED})))
    if total:
        boot_files = {True: "touches boot files", False: "leaves boot files alone", None: "is unknown"}[
            rates["touches_boot"]
        ]
        update = f"the update {boot_files}" if rates["during"] == "update" else "no update"
        phases = tally({f"in {phase}": count for phase, count in rates["phases_cut"].items()})
        seeds = sorted({str(it["conditions"]["seed"]) for it in counted if "seed" in it.get("conditions", ())})
        rows = [
            ("Boot success", tally(Counter(boot_success(record).lower() for record in counted))),
            ("Recovery needed", f"{total - outcomes['clean']} of {total}"),
            ("Service availability", tally(Counter(record["services"] for record in counted))),
            *rows,
            ("Cuts", f"{phases}; seed {', '.join(seeds)}; {update}"),
            *_data_rows(rates),
            ("Clean rate", _clean_rate(rates)),
        ]
    if rates["mixed_conditions"]:
        rows.append(
            (
                "Warning",
                f"these trials differ in {', '.join(rates['mixed_conditions'])}; give each its own testbed_label",
            )
        )
    if gate:
        seen = _seen_by_gate(rates)
        rows.append(("Gate", f"{'passed' if gate['passed'] else 'FAILED'}: needs {gate['min_clean_rate']:.1%}, {seen}"))
    return [printable(f"{name + ':':<22}{value}") for name, value in rows]


def _clean_rate(rates: dict[str, Any]) -> str:
    if rates["cut_before_install"]:
        return "none, since every cut fell before the first package"
    clean, (low, high) = rates["outcomes"]["clean"], rates["clean_interval"]
    return f"{clean} of {rates['trials']}, {rates['clean_rate']:.0%} (95% interval {low:.0%} to {high:.0%})"


def _seen_by_gate(rates: dict[str, Any]) -> str:
    if rates["clean_rate"] is None:
        seen = "saw no clean rate" if rates["trials"] else "no trial counted"
    else:
        seen = f"saw {rates['clean_rate']:.1%}, lower bound {rates['clean_interval'][0]:.1%}"
    if rates["stopped_early"] and rates["gate_out_of_reach"]:
        return f"{seen}; out of reach after {rates['trials']} of {rates['planned']} trials"
    if rates["trials"] < rates["planned"]:
        return f"{seen}; only {rates['trials']} of {rates['planned']} planned trials counted"
    return seen


def _data_rows(rates: dict[str, Any]) -> list[tuple[str, str]]:
    return [("Workload", rates["workload"]), ("Data", data_fared(rates["data"]))] if rates["data"] else []
