"""Copies a run's records so that their owner can publish them.

The copy is built from an allow-list. A field that has no rule here is left out, so a field that is added to the records
later stays private. A rule for text returns only words of the collection's own, or a value of a narrow format.
"""

from __future__ import annotations

import json
import re
import uuid
from collections.abc import Callable, Container, Iterable, Mapping
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .. import _distros
from .._paths import FILES
from .._records.records import COUNTED, EXCLUDED
from .._records.store import RunFolder, write_lines
from .._updaters import script
from .._updaters.progress import PHASES
from .sides import HARDEN_ROLE

Rule = Callable[[Any], object]
WITHHELD = "withheld"
#: Parts of the collection's own messages. Of a reason, only these are kept, since the rest may quote anything.
KNOWN_PHRASES = (
    *("cannot be reached", "Cannot find the plug", "which python-kasa cannot speak", "answered and then failed"),
    *("did not answer as a Kasa or Tapo plug", "wants a login", "refused the login", "The power was not cut"),
    *("The plug is off although it was switched on", "The plug was as silent as the device", "The power guard"),
    *("answers while its plug is off", "still answered while its plug was off", "did not restart when its plug"),
    *("The meter did not follow a load", "The plug's meter stopped answering", "did not come back within"),
    *("does not answer over SSH", "which is not a known distro", "No update is pending", "The update cannot be frozen"),
    *("MiB more in /var", "harden_boot does not fit this device", "boot files are unsound", "needs a static BusyBox"),
    *("did not come back from the try of harden_boot", "not fit for a trial", "Rewind does not work here"),
    *("The control, with no cut, came out", "The update ended before the planned moment", "The update failed"),
    *("could not be rewound", "did not come back after the update was rewound", "differs from its baseline"),
    *(
        "which rewind cannot undo",
        "No replacement trials are left",
        "cannot give its status",
        "The connection was lost",
    ),
)
_PREFLIGHT_PARTS = ("[plug]", "[console]", "[device]", "[wiring]")
#: The codes that the controller adds to those of the updaters' scripts.
_CONTROLLER_CODES = (
    *("retry_failed", "repair_refused", "not_updated", "unreachable", "kernel_panic", "emergency_mode"),
    *("booted_unreachable", "boot_stalled", "no_boot", "console_lost"),
)


def _number(value: object) -> object:
    """Keeps a number or a boolean."""
    return value if isinstance(value, int | float) else None


def _fixed(replacement: object) -> Rule:
    return lambda _: replacement


def _one_of(*words: str) -> Rule:
    return _word_in(words)


def _word_in(words: Container[str]) -> Rule:
    return lambda value: value if value in words else WITHHELD


def _start(pattern: str) -> Rule:
    """Keeps only the start of a text, and only if that has this format."""
    return lambda value: found[0] if (found := re.match(pattern, value, re.ASCII)) else WITHHELD


def _each(rule: Rule) -> Rule:
    return lambda values: [rule(value) for value in values]


def _fields(rules: Mapping[str, Rule]) -> Callable[[Mapping[str, Any]], dict[str, Any]]:
    return lambda fields: {
        name: None if fields[name] is None else rule(fields[name]) for name, rule in rules.items() if name in fields
    }


def _numbers(names: str) -> dict[str, Rule]:
    return dict.fromkeys(names.split(), _number)


def _reason(text: str) -> str:
    known = [phrase for phrase in (*_PREFLIGHT_PARTS, *KNOWN_PHRASES) if phrase in text]
    return " ... ".join([*sorted(known, key=text.index), f"({WITHHELD})"])


def _rules_by_kind() -> dict[str, dict[str, Rule]]:
    # A device names its findings and repair steps itself, so a name is kept only if our scripts have that word.
    scripts = " ".join(file.read_text(encoding="utf-8") for file in (FILES / "updaters").rglob("*.sh"))
    code = _word_in({*re.findall(r"[a-z][a-z_]+", scripts), *_CONTROLLER_CODES})
    time, phase = _start(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d{1,6})?Z"), _one_of(*PHASES, "workload")
    # The look-ahead keeps the start of an IP address from passing for a version.
    version = _start(r"\d\.\d{1,2}\.\d{1,3}(?![.\d])")
    step = _one_of("self_repair", "boot", "retry", "reboot", "other")
    findings = _each(_fields({"code": code, "detail": _fixed(WITHHELD), "step": step}))
    boot = _fields(_numbers("attempts seconds unwatched"))
    design: dict[str, Rule] = {
        **_numbers("seed trials"),
        "window": _each(_number),
        "window_from": _one_of("start", "install"),
        "phases": _each(phase),
        "prepare": _each(_one_of(HARDEN_ROLE)),
        "restore": _one_of("rewind", "prompt", "command"),
    }
    conditions: dict[str, Rule] = {
        **design,
        **_numbers("packages touches_boot hardened overlay_root honest_disk"),
        "imitated": _one_of("transactional-update", "nixos-rebuild"),
        "fault": _one_of("power", "power_twice", "kill", "disk_full"),
        "during": _one_of("update", "workload"),
        "workload": _start(r"(sqlite|card)\b"),
    }
    head: dict[str, Rule] = {
        "schema": _number,
        "time": time,
        "distro": _one_of(*_distros.names(), "unknown"),
        "updater": _one_of(*script.names()),
        "system": _fields({"kernel": version, "virtual": _number}),
        "plug": _fields({"model": _start(r"(HS|KP|EP|TP|P)\d{2,3}M?\b"), "firmware": version}),
        "conditions": _fields(conditions),
    }
    trial: dict[str, Rule] = {
        **_numbers("trial attempt downtime findings_omitted under_voltage resumed seconds update_seconds"),
        "outcome": _one_of(*COUNTED, *EXCLUDED),
        "reason": _reason,
        "cut": _fields({**_numbers("planned actual late_ms"), "phase": phase, "package": _fixed(None)}),
        "timeline": _each(_fields({"seconds": _number, "phase": phase, "package": _fixed(None)})),
        "boot": boot,
        "later_boots": _each(boot),
        "services": _one_of("full", "partial", "none", "unknown"),
        "findings": findings,
        "repairs": _each(code),
        "skipped_probes": _each(code),
        "self_repair": _fields({"repairs": _each(code), "seconds": _number}),
        "data": _fields({**_numbers("acknowledged lost oldest_seconds"), "unreadable": _fixed(WITHHELD)}),
        "steps": _fields(_numbers("restore check update boot examine retry repair reboot verify")),
    }
    stop: dict[str, Rule] = {
        "fault": _one_of("rig", "device", "input"),
        "reason": _reason,
        "power": _one_of("on", "off", "unknown"),
        "gate_out_of_reach": _number,
    }
    history: dict[str, Rule] = {
        **_numbers("hardened attempts_used reboot_pending last_shutdown_unclean under_voltage"),
        "version": _start(r"\d{1,2}\.\d{1,2}\.\d{1,2}\+[0-9a-f]{7}\b"),
        "self_repairs": _each(_fields({"time": time, "sound": _number, "repairs": _each(code)})),
        "boot_fallbacks": _each(time),
        "unclean_shutdowns": _each(time),
        "reboot_reason": _fixed(WITHHELD),
        "kept_boot_files": _one_of("pending", "selected", "failed"),
    }
    health: dict[str, Rule] = {
        "status": _one_of("healthy", "repaired", "answering", "failing", "damaged", "needs a visit", "unreachable"),
        "reason": _reason,
        **dict.fromkeys(("findings", "notes", "repaired"), findings),
        **dict.fromkeys(("repairs", "skipped_probes"), _each(code)),
        "condition": _fields(history),
    }
    plan = design | _numbers("min_clean_rate")
    kinds = {"plan": plan, "control": trial, "trial": trial, "stop": stop, "health": health}
    return {kind: head | {"kind": _fixed(kind)} | rules for kind, rules in kinds.items()}


def shareable_records(records: Iterable[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The records of trials and of the status, with new ids and made-up names for the run, the site and the host."""
    rules, hosts = _rules_by_kind(), dict[object, str]()
    copies: list[dict[str, Any]] = []
    for record in records:
        if record["kind"] in rules and not record.get("for_sweep"):
            copy = _fields(rules[record["kind"]])(record)
            host = hosts.setdefault((record["run"], record["site"], record["host"]), f"pi-{len(hosts) + 1}")
            run = copies[0]["run"] if copies else f"first-pi-{re.sub(r'[-:]|[.][0-9]+', '', copy['time'])}"
            names = {"run": run, "site": "shared", "host": host, "label": host}
            # The id follows from the shared fields alone, so a report counts two copies of one run once.
            own_id = uuid.uuid5(uuid.NAMESPACE_OID, json.dumps([len(copies), names, copy]))
            copies.append({"id": str(own_id), **names, **copy})
    return copies


def write_shareable(run: RunFolder) -> Path:
    """Returns the new folder. It gets no report, since a report names the folder that it was made from."""
    if not (copies := shareable_records(run.records())):
        raise InputError(f"{run.path} has no records of trials to share. Set testbed_run to the run's name.")
    # Inside the run's folder, a report of that run would read each record twice.
    folder: Path = run.path.parent / "shareable" / copies[0]["run"]
    write_lines(folder / "records.jsonl", (json.dumps(copy) + "\n" for copy in copies))
    return folder
