"""What `recover` or `status` found, and what `recover` did, as a table and as CSV."""

from __future__ import annotations

import json
import re
import shlex
import textwrap
from collections import Counter
from collections.abc import Container, Iterable, Sequence

from .._records.kinds import FindingFields, HealthRecord, Record
from .._records.records import last_of_each_device
from .._text import WIDTH, columns, printable
from . import condition, patch_level

STATUSES = ("healthy", "repaired", "answering", "failing", "damaged", "needs a visit", "unreachable")
#: With these a run passes.
GOOD_STATUSES = STATUSES[:3]
#: The playbook status gives these, since it reads no packaged file.
_UNEXAMINED = ("answering", "failing")
_COLUMNS = ("site", "host", "distro", "status", "findings", "repaired", "repairs", "notes", "reason")
_DIFFERENCES = {
    "file_changed": "{} differs from its package's",
    "file_empty": "{} is empty",
    "file_zeroed": "{} starts or ends with a block of zeros",
    "file_missing": "{} is missing",
    "files_missing": "{} are missing",
    "boot_file": "{}",
}


def latest(records: Iterable[Record]) -> list[HealthRecord]:
    """Each device's last word, worst first."""
    last = last_of_each_device(record for record in records if record["kind"] == "health")
    by_name = sorted(last, key=lambda record: record["host"])
    return sorted(by_name, key=_urgency, reverse=True)


def _urgency(record: HealthRecord) -> tuple[object, ...]:
    return STATUSES.index(record["status"]), condition.concern(record.get("condition"))


def grid(devices: Sequence[HealthRecord]) -> list[tuple[str, ...]]:
    """The header, and a row for each device."""
    rows: list[tuple[str, ...]] = [("Host", "Distro", "Status", *condition.HEADER)]
    rows += [(it["host"], it["distro"], it["status"], *condition.cells(it.get("condition"))) for it in devices]
    if not any("patch_level" in record for record in devices):
        return rows
    levels = [patch_level.HEADER, *(patch_level.cell(record.get("patch_level")) for record in devices)]
    # The last column would wrap.
    return [(*row[:3], level, *row[3:]) for row, level in zip(rows, levels, strict=True)]


def counts(records: Iterable[Record]) -> dict[str, int]:
    seen = Counter(record["status"] for record in latest(records))
    return {status: seen[status] for status in STATUSES if seen[status] or status not in _UNEXAMINED}


def caveat(seen: Container[str]) -> str:
    """Takes the result of `counts`."""
    is_unexamined = any(status in seen for status in _UNEXAMINED)
    return "No packaged file was read. To look for damage, run recover with --check." if is_unexamined else ""


def table(records: Sequence[Record]) -> list[str]:
    """A device's details follow its row."""
    if not (devices := latest(records)):
        return []
    header, rule, *rows = columns(grid(devices))
    lines = ["", header, rule]
    for row, record in zip(rows, devices, strict=True):
        said = printable(details(record))
        lines += [
            row,
            *textwrap.wrap(said, WIDTH, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False),
            *(f"    {printable(line)}" for line in file_lines(record)),
        ]
    seen = counts(records)
    total = ", ".join(f"{count} {status}" for status, count in seen.items() if count)
    return [*lines, "", f"Devices: {total}", *filter(None, [caveat(seen)])]


def csv_rows(records: Iterable[Record]) -> list[Sequence[object]]:
    def cell(value: object) -> object:
        if not isinstance(value, list):
            return value
        return "; ".join(item if isinstance(item, str) else f"{item['code']} {item['detail']}" for item in value)

    rows: list[Sequence[object]] = [(*_COLUMNS, *condition.COLUMNS, "history", "replacements", "tested_run")]
    for record in latest(records):
        seen = record.get("condition")
        # A spreadsheet would take a dash for a formula.
        state = ["" if it == "-" else it for it in condition.cells(seen)]
        replaced = "; ".join(f"{it['path']} ({it['evidence']})" for it in record.get("replacements", []))
        history = _joined(condition.sentences(seen))
        level = patch_level.cell(record.get("patch_level"))
        rows.append([*(cell(record.get(name)) for name in _COLUMNS), *state, history, replaced, level])
    return rows


def details(record: HealthRecord) -> str:
    parts = [
        ("", record["reason"]),
        ("Found ", _brief(record["findings"])),
        ("Was ", _brief(record["repaired"])),
        ("Ran ", ", ".join(record["repairs"])),
        ("Set aside in ", folders_aside(record.get("set_aside") or [])),
        ("Noted ", _brief([note for note in record["notes"] if note["code"] not in (*_DIFFERENCES, "repair_lost")])),
        ("Not examined: ", ", ".join(record["skipped_probes"])),
    ]
    parts += patch_level.sentences(record.get("patch_level"))
    return _joined([*parts, *condition.sentences(record.get("condition"))])


def file_lines(record: HealthRecord, most: int = 100) -> list[str]:
    """Each file that a repair replaces, with the evidence, and each that differs and is left alone."""
    replaced = [f"{it['path']}: {it['evidence']}" for it in record.get("replacements", [])]
    left = [
        _DIFFERENCES[note["code"]].format(note["detail"]) for note in record["notes"] if note["code"] in _DIFFERENCES
    ]
    heading = "Damaged files, with the evidence:" if record["repairs"] else "A repair would replace:"
    lines = _section(heading, replaced, most)
    lost = [note["detail"] for note in record["notes"] if note["code"] == "repair_lost"]
    lines += _section("The repair could not bring back:", lost, most)
    lines += _section("Left alone, since these may be your own changes:", left, most)
    if first := next((note["detail"] for note in record["notes"] if note["code"].startswith("file_")), None):
        variables = shlex.quote(json.dumps({"recover_restore": [first]}))
        lines.append(f"To put one back, run recover with: --limit {shlex.quote(record['host'])} -e {variables}")
    return lines


def _section(heading: str, items: Sequence[str], most: int) -> list[str]:
    more = [f"and {len(items) - most:,} more, which health.csv lists"] if len(items) > most else []
    return [heading, *(f"  {item}" for item in [*items[:most], *more])] if items else []


def _joined(parts: Iterable[tuple[str, str | None]]) -> str:
    return " ".join(f"{lead}{text.rstrip('. ')}." for lead, text in parts if text)


def folders_aside(paths: list[str]) -> str:
    """The folders that repairs set files aside in. Each repair has a folder, named for its time."""
    return ", ".join(dict.fromkeys(re.sub(r"(/aside/[^/]*)/.*", r"\1", path) for path in paths))


def _brief(findings: list[FindingFields]) -> str:
    """Describes the first finding of each code."""
    number = Counter(finding["code"] for finding in findings)
    first = {finding["code"]: finding["detail"] for finding in reversed(findings)}
    return ", ".join(f"{code} ({first[code]}{' and more' if count > 1 else ''})" for code, count in number.items())
