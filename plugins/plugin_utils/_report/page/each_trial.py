"""The thesis's resilience table, and what happened in each trial."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from ..._records.kinds import ExperimentRecord, TrialRecord
from ..._records.records import COUNTED, device_of, grouped, is_counted
from ..._text import printable
from .. import trials
from ..index import RecordIndex
from .blocks import MOST_ROWS, Block, Code, Fold, Items, Table, Text, table

_LOGS = {"update.log": "The update's output", "console.log": "The serial console"}
_LOG_BYTES = 3000
_MOST_FINDINGS = 20


def thesis_table(index: RecordIndex) -> Iterator[Block]:
    if index.counted:
        header = ("System", "Boot success", "Recovery needed", "Service availability", "Notes")
        caption = "How each system came back.¹"
        yield table(caption, header, (_thesis_row(*item) for item in index.counted.items()), "trials.csv")
    stops = [record for record in index.others if record["kind"] == "stop" and not record.get("for_sweep")]
    if early := [f"{stop['host']} stopped early: {stop['reason']}" for stop in stops if stop["fault"] == "device"]:
        yield Items(early[:MOST_ROWS], is_warning=True)


def details(
    labels: Mapping[str, Sequence[ExperimentRecord]], folders: Mapping[tuple[str, str, str], Path]
) -> Iterator[Block]:
    every = {label: own for label, records in labels.items() if (own := trials.of(records))}
    share, total, shown = max(1, MOST_ROWS // max(1, len(every))), sum(map(len, every.values())), 0
    for label in list(every)[:MOST_ROWS]:
        own = every[label]
        if total > MOST_ROWS and len(own) > share:
            own = sorted(own, key=lambda r: -COUNTED.index(r["outcome"]) if is_counted(r) else 1)[:share]
        else:
            own = trials.in_order(own)
        plans = {device_of(record): record.get("inventory", ()) for record in labels[label] if record["kind"] == "plan"}
        several = len({record["run"] for record in every[label]}) > 1
        folds = [
            _fold(record, several, plans.get(device_of(record), ()), folders.get(device_of(record))) for record in own
        ]
        shown += len(folds)
        yield from folds if len(every) == 1 else [Fold(f"{label}: {len(folds)} shown", folds)]
    if shown < total:
        yield Text(f"These are each system's worst: {shown} of {total:,}. trials.csv has them all.")


def _thesis_row(label: str, counted: Sequence[TrialRecord]) -> Sequence[object]:
    def tally(names: Sequence[str]) -> str:
        return ", ".join(f"{count:,} {name}" for name, count in Counter(names).most_common())

    codes: list[str] = []
    steps: list[str] = []
    boots, services, unclean = [], [], 0
    for record in counted:
        boots.append(trials.boot_success(record).lower())
        services.append(record["services"])
        if record["outcome"] != "clean":
            unclean += 1
            codes += {it["code"]: None for it in record["findings"] if it["code"] != "retry_failed"}
            steps += dict.fromkeys(record["repairs"])
    notes = [
        f"{lead}: {', '.join(f'{name} ({count:,})' for name, count in counts.most_common(3))}."
        for lead, counts in (("Most often found", Counter(codes)), ("Most often run", Counter(steps)))
        if counts
    ]
    return label, tally(boots), f"{unclean:,} of {len(counted):,}", tally(services), " ".join(notes)


def _fold(record: TrialRecord, with_run: bool, inventory: Sequence[str], folder: Path | None) -> Fold:
    cut, boot = record["cut"], record["boot"]
    name = f"trial {record['trial']}" if record["kind"] == "trial" else "control"
    where = "" if cut["actual"] is None else f", cut at {cut['actual']:.0%} {cut['phase'] or ''} {cut['package'] or ''}"
    blocks: list[Block] = [Text(reason)] if (reason := record.get("reason")) else []
    if record["outcome"] in COUNTED:
        facts = [f"Boot success: {trials.boot_success(record).lower()}"]
        if boot["seconds"] is not None:
            facts.append(f"first login after {boot['seconds']} s")
        facts.append(f"services: {record['services']}")
        if record["downtime"] is not None:
            facts.append(f"down for {record['downtime']} s")
        blocks.append(Text(" ".join(f"{part}." for part in ["; ".join(facts), *trials.circumstances(record)])))
    if findings := record["findings"]:
        # One of each code comes first, so that a long list of files hides no other kind of damage.
        kinds = grouped(findings, lambda finding: finding["code"]).values()
        first = [*(each[0] for each in kinds), *(finding for each in kinds for finding in each[1:])][:_MOST_FINDINGS]
        more = len(findings) + record.get("findings_omitted", 0) - len(first)
        rows = [(it["code"], it["detail"][:500], it.get("step", "")) for it in first]
        caption = f"Findings, less {more} more." if more else "Findings."
        blocks.append(Table(caption, ("Code", "Detail", "Seen after"), rows))
    if record["repairs"]:
        blocks.append(Text(f"Repairs, in order: {', '.join(record['repairs'])}."))
    if skipped := record.get("skipped_probes"):
        blocks.append(Text(f"Probes that could not run on this device: {', '.join(skipped)}."))
    if command := trials.repeat_command(record, inventory):
        blocks += [Text("To cut at this point again:"), Code(command)]
    blocks += _logs(folder, record.get("logs"))
    title = f"{record['outcome']}: {record['host']} {name}{where}".strip()
    if with_run:
        title += f" (run {record['run']})"
    return Fold(title, blocks)


def _logs(folder: Path | None, logs: str | None) -> Iterator[Block]:
    for name, title in _LOGS.items():
        if folder and logs and (tail := _tail(folder, f"{logs}/{name}")):
            yield Fold(f"{title}: the end of {logs}/{name}", [Code(tail)], is_printed=False)


def _tail(folder: Path, name: str) -> str:
    """The end of a trial's log.

    A record from elsewhere must not bring the controller's own files into a page that is passed on.
    """
    try:
        path = (folder / name).resolve()
        if not path.is_relative_to(folder.resolve()) or not path.is_file():
            return ""
        with path.open("rb") as file:
            start = file.seek(max(0, file.seek(0, os.SEEK_END) - _LOG_BYTES))
            lines = file.read().decode(errors="replace").splitlines()
    except (OSError, ValueError, RuntimeError):
        return ""
    return "\n".join(printable(line) for line in lines[bool(start and len(lines) > 1) :] if line.strip())
