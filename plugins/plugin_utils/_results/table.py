"""The closing table, after Tables 7.1 and 7.2 of the thesis."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from typing import Any

from .._text import columns, printable
from . import health, measurements
from .records import COUNTED, EXCLUDED, Record, is_counted
from .summary import by_label

_HEADER = ("Trial", "Cut", "Boot success", "Recovery needed", "Services", "Outcome", "Notes")
# Beyond this many trials the table shows totals alone.
_MOST_ROWS = 30


def closing_table(records: Sequence[Record], summary: dict[str, Any]) -> str:
    lines = measurements.table(records, summary)
    for label, group in by_label(records).items():
        lines += ["", *_section(label, group, summary["resilience"][label])]
    lines += health.table(records)
    lines += ["\n" + printable(f"Rig failed, {fault['host']}: {fault['reason']}") for fault in summary["rig_faults"]]
    return "\n".join(lines)


def boot_success(record: Record) -> str:
    attempts = record["boot"]["attempts"]
    return "No" if record["boot"]["seconds"] is None else "Yes" if attempts == 1 else f"On boot {attempts} only"


def recovery_needed(record: Record) -> str:
    return {"clean": "No", "lost": "Yes, a visit", "broken": "Yes, a visit"}.get(record["outcome"], "Yes")


def notes(record: Record) -> str:
    if record.get("reason"):
        return str(record["reason"])
    codes = Counter(finding["code"] for finding in record["findings"])
    details = {finding["code"]: finding["detail"] for finding in record["findings"]}
    # What the failed retry said is what a person at the device would have read first.
    said = details.get("retry_failed") or details.get("unreachable")
    seen = ", ".join(code for code in codes if code not in ("retry_failed", "unreachable"))
    parts = [said.rstrip(". ") if said else f"Found {seen}" if seen else ""]
    if record["repairs"]:
        parts.append(
            f"{'Tried' if record['outcome'] in ('broken', 'lost') else 'Repaired by'} {', '.join(record['repairs'])}"
        )
    elif seen and record["outcome"] == "clean":
        parts.append("The retry was enough")
    return " ".join(f"{part}." for part in parts if part)


def _section(label: str, records: list[Record], rates: dict[str, Any]) -> list[str]:
    rows = [record for record in records if record["kind"] in ("control", "trial")]
    if not rows and not rates["gate"]:
        return []
    lines = [printable(f"Resilience to power failure: {label}{_description(rows)}")]
    if rows and len(rows) <= _MOST_ROWS:
        several = len({(record["site"], record["host"]) for record in rows}) > 1
        lines += ["", *columns([_HEADER, *(_row(record, several) for record in rows)])]
    lines += ["", *_totals([record for record in rows if is_counted(record)], rates)]
    stops = [record for record in records if record["kind"] == "stop" and record["fault"] == "device"]
    return lines + [printable(f"Stopped early, {stop['host']}: {stop['reason']}") for stop in stops]


def _description(rows: list[Record]) -> str:
    parts: list[str] = []
    for record in rows:
        system, plug = record.get("system", {}), record.get("plug", {})
        parts += [system.get("os", record["distro"]), record["updater"]]
        parts += ["virtual device"] * bool(system.get("virtual"))
        parts += ["emulated plug"] * ("emulated" in str(plug).lower())
    return f" ({', '.join(dict.fromkeys(parts))})" if parts else ""


def _row(record: Record, with_host: bool) -> tuple[str, ...]:
    name = (f"{record['host']} " if with_host else "") + (
        str(record["trial"]) if record["kind"] == "trial" else "control"
    )
    if record["outcome"] in EXCLUDED:
        return name, "-", "-", "-", "-", record["outcome"], notes(record)
    cut = record["cut"]
    where = "none" if cut["actual"] is None else f"{cut['actual']:.0%} {cut['package'] or cut['phase']}"
    services = record["services"].capitalize()
    return name, where, boot_success(record), recovery_needed(record), services, record["outcome"], notes(record)


def _totals(counted: list[Record], rates: dict[str, Any]) -> list[str]:
    def tally(counts: dict[str, int]) -> str:
        return ", ".join(f"{count} {name}" for name, count in counts.items() if count) or "none"

    outcomes, gate, total = rates["outcomes"], rates["gate"], rates["trials"]
    rows = [("Outcomes", f"{tally({name: outcomes[name] for name in COUNTED})}")]
    rows.append(("Not counted", tally({name: outcomes[name] for name in EXCLUDED})))
    if total:
        low, high = rates["clean_interval"]
        boot_files = {True: "touches boot files", False: "leaves boot files alone", None: "is unknown"}[
            rates["touches_boot"]
        ]
        phases = tally({f"in {phase}": count for phase, count in rates["phases_cut"].items()})
        seeds = sorted({str(record["conditions"]["seed"]) for record in counted if "conditions" in record})
        rows = [
            ("Boot success", tally(Counter(boot_success(record).lower() for record in counted))),
            ("Recovery needed", f"{total - outcomes['clean']} of {total}"),
            ("Service availability", tally(Counter(record["services"] for record in counted))),
            *rows,
            ("Cuts", f"{phases}; seed {', '.join(seeds)}; the update {boot_files}"),
            (
                "Clean rate",
                f"{outcomes['clean']} of {total}, {rates['clean_rate']:.0%} (95% interval {low:.0%} to {high:.0%})",
            ),
        ]
    if rates["mixed_conditions"]:
        rows.append(
            (
                "Warning",
                f"these trials differ in {', '.join(rates['mixed_conditions'])}; give each its own testbed_label",
            )
        )
    if gate:
        seen = (
            f"saw {rates['clean_rate']:.1%}, lower bound {rates['clean_interval'][0]:.1%}"
            if total
            else "no trial counted"
        )
        rows.append(("Gate", f"{'passed' if gate['passed'] else 'FAILED'}: needs {gate['min_clean_rate']:.1%}, {seen}"))
    return [printable(f"{name + ':':<22}{value}") for name, value in rows]
