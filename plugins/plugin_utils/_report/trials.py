"""A trial in the words of the thesis's tables, and as CSV."""

from __future__ import annotations

import json
import shlex
from collections.abc import Iterable, Iterator, Sequence

from .._records.kinds import DataFields, ExperimentRecord, Record, SweepRecord, TrialRecord
from .._records.records import EXCLUDED, USUAL_KIND, VISITS, device_of, grouped, kind_of
from .._text import listed

_FIELDS = ("label", "site", "host", "run", "kind", "trial", "updater", "outcome", "services", "downtime")
_CUT = ("planned", "actual", "phase", "package")
_DATA = ("acknowledged", "lost", "oldest_seconds")
_TELLING = ("retry_failed", "no_boot", "kernel_panic", "unreachable")
#: From here on, the table says that a cut was late.
_LATE_MS = 500


def imitated_tool(record: ExperimentRecord | SweepRecord) -> str | None:
    return record.get("conditions", {}).get("imitated")


def updater_in_words(record: TrialRecord | SweepRecord) -> str:
    return f"an imitation of {tool}" if (tool := imitated_tool(record)) else record.get("updater", "unknown")


def boot_success(record: TrialRecord) -> str:
    if not (attempts := record["boot"]["attempts"]):
        return "Unknown"
    has_failed = record["boot"]["seconds"] is None and not record["boot"].get("unwatched")
    return "No" if has_failed else "Yes" if attempts == 1 else f"On boot {attempts} only"


def recovery_needed(record: TrialRecord) -> str:
    if record["outcome"] in VISITS:
        return "Yes, a visit"
    return "No" if record["outcome"] == "clean" else "Yes"


def kind_in_words(record: ExperimentRecord) -> str:
    """Empty for a plain cut in an update."""
    kind = kind_of(record)
    parts = [kind[name] for name in ("fault", "workload") if kind[name] != USUAL_KIND[name]]
    if kind["during"] != USUAL_KIND["during"]:
        parts.append("no update")
    return "; ".join(parts)


def data_in_words(data: DataFields) -> str:
    writes = f"{data['acknowledged']:,} acknowledged writes"
    if "unreadable" in data:
        return f"The data of {writes} is unreadable: {data['unreadable'].rstrip('. ')}"
    if not data["lost"]:
        return f"Its {writes} could not be checked" if data["lost"] is None else f"Kept all {writes}"
    kinds = ", ".join(f"{count} {kind}" for kind, count in data.get("kinds", {}).items())
    age = f"the oldest {data.get('oldest_seconds', 0):g} s before the cut"
    return f"Lost {data['lost']:,} of {writes}, {age}" + (f" (pages: {kinds})" if kinds else "")


def data_totals(counted: Sequence[TrialRecord]) -> dict[str, float] | None:
    found = [record["data"] for record in counted if "data" in record]
    if not found:
        return None
    return {
        "acknowledged": sum(data["acknowledged"] for data in found),
        "lost": sum(data["lost"] or 0 for data in found),
        "oldest_seconds": max(data.get("oldest_seconds", 0) for data in found),
        "unjudged_trials": sum(data["lost"] is None for data in found),
    }


def warnings(records: Iterable[TrialRecord]) -> list[str]:
    hosts = sorted({record["host"] for record in records if record.get("under_voltage")})
    if not hosts:
        return []
    return [f"Trials ran on a weak supply, which is the rig's fault, so fix that and run them again: {listed(hosts)}."]


def circumstances(record: TrialRecord) -> list[str]:
    """What a workload or another fault adds to a trial."""
    parts, cut = [], record["cut"]
    if "data" in record:
        parts.append(data_in_words(record["data"]))
    if "second" in cut:
        step = {"self_repair": "in its self-repair", "start": "once it was up"}.get(
            cut["second"]["during"], "in its boot"
        )
        parts.append(f"Cut again after {cut['second']['seconds']:g} s, {step}")
    if "filled" in cut:
        parts.append(f"Filled {cut['filled']}")
    if record.get("under_voltage"):
        parts.append("Its voltage was too low")
    return parts


def notes(record: TrialRecord) -> str:
    if reason := record.get("reason"):
        return reason
    details = {finding["code"]: finding["detail"] for finding in record["findings"]}
    # What the failed retry said is what a person at the device would have read first.
    said = next((details[code] for code in _TELLING if code in details), None)
    seen = ", ".join(code for code in details if code not in ("retry_failed", "unreachable"))
    parts = [*circumstances(record), said.rstrip(". ") if said else f"Found {seen}" if seen else ""]
    if own := record.get("self_repair"):
        parts.append(f"Repaired itself in {own['seconds']:.0f} s, by {', '.join(own['repairs'])}")
    if record["repairs"]:
        parts.append(
            f"{'Tried' if record['outcome'] in ('broken', 'lost') else 'Repaired by'} {', '.join(record['repairs'])}"
        )
    elif seen and not own and record["outcome"] == "clean":
        parts.append("The retry was enough")
    return " ".join(f"{part}." for part in parts if part)


def row(record: TrialRecord, with_host: bool) -> tuple[str, ...]:
    name = (f"{record['host']} " if with_host else "") + (
        str(record["trial"]) if record["kind"] == "trial" else "control"
    )
    cut = record["cut"]
    where = "none" if cut["actual"] is None else f"{cut['actual']:.0%} {cut['package'] or cut['phase']}"
    if cut.get("late_ms", 0) >= _LATE_MS:
        where += f", {cut['late_ms'] / 1000:.1f} s late"
    if record["outcome"] in EXCLUDED:
        return name, "-" if cut["actual"] is None else where, "-", "-", "-", record["outcome"], notes(record)
    services = record["services"].capitalize()
    return name, where, boot_success(record), recovery_needed(record), services, record["outcome"], notes(record)


def repeat_command(record: TrialRecord, inventory: Sequence[str]) -> str | None:
    """Cuts once more at the point that was planned. A record has too little to repeat a workload or another fault."""
    if (point := record["cut"]["planned"]) is None or kind_of(record) != USUAL_KIND:
        return None
    variables: dict[str, object] = {
        "resilience_trials": 1,
        "resilience_window": [point, point],
        "resilience_phase": None,
    }
    if prepare := record.get("conditions", {}).get("prepare"):
        variables["testbed_prepare"] = prepare
    return resilience_command(record, inventory, [f"--limit={record['host']}", "-e", json.dumps(variables)])


def resilience_command(record: TrialRecord, inventory: Sequence[str], options: Sequence[str]) -> str:
    """Tests the record's device again. The inventory of `make run IMAGE=` reads its image from the environment."""
    sources = [word for source in inventory or ["INVENTORY"] for word in ("-i", source)]
    command = shlex.join(["ansible-playbook", "edgelab.testbed.resilience", *sources, *options])
    image = record.get("conditions", {}).get("image")
    return f"EDGELAB_IMAGE={shlex.quote(image)} {command}" if image and "inventories/image" in inventory else command


def of(records: Iterable[Record]) -> list[TrialRecord]:
    return [record for record in records if record["kind"] in ("control", "trial")]


def csv_rows(records: Iterable[TrialRecord]) -> Iterator[Sequence[object]]:
    rest = ("boot_attempts", "boot_seconds", "findings", "repairs", "reason", "seed", "virtual", "time", "record_id")
    later = ("self_repairs", "self_repair_seconds", *USUAL_KIND, *(f"data_{name}" for name in _DATA), "imitated")
    yield *_FIELDS, *(f"cut_{name}" for name in _CUT), *rest, *later
    for record in records:
        boot, own = record["boot"], record.get("self_repair", {})
        yield (
            *map(record.get, _FIELDS),
            *map(record["cut"].get, _CUT),
            boot["attempts"],
            boot["seconds"],
            " ".join({finding["code"]: None for finding in record["findings"]}),
            " ".join(record["repairs"]),
            record.get("reason"),
            record.get("conditions", {}).get("seed"),
            record.get("system", {}).get("virtual"),
            record["time"],
            record["id"],
            " ".join(own.get("repairs", ())),
            own.get("seconds"),
            *kind_of(record).values(),
            *map(record.get("data", {}).get, _DATA),
            imitated_tool(record),
        )


def in_order(records: Sequence[TrialRecord]) -> list[TrialRecord]:
    """Each device's trials by their numbers. Those that ran on copies ended in any order."""
    devices = grouped(records, device_of)
    return [record for own in devices.values() for record in sorted(own, key=lambda record: record["trial"])]
