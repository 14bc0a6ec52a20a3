"""Runs that have tested an update, and rollouts of them."""

import json
import shutil

from support.playbooks import play, valid_records
from support.records import record, saved, trial

FOO_BAR_OTHER = [f"pending {name}:all 1 2" for name in ("foo", "bar", "other")]


def passed_run(folder, pending=FOO_BAR_OTHER, updater="apt", outcome="clean", conditions=None, phase="install", **plan):
    """Made up, since a container has no power to cut. `pending` may have other lines of a baseline too."""
    common = {"updater": updater, "conditions": {"update": "abc", **(conditions or {})}}
    control, cut = trial(0, "clean", kind="control", **common), trial(1, outcome, **common)
    cut["cut"]["phase"] = phase
    saved(folder / "tested/records.jsonl", [record("plan", trials=1, **plan), control, cut])
    state = {"digest": "abc", "expected": {"baseline": pending, "services": [], "checks": []}}
    (folder / "tested/logs/pi").mkdir(parents=True, exist_ok=True)
    (folder / "tested/logs/pi/experiment.json").write_text(json.dumps(state))
    return folder / "tested"


def clear_failed_versions(folder):
    """Those that the controller remembers."""
    shutil.rmtree(folder / "state/edgelab-testbed/failed-versions")


def last_run(folder):
    return max((folder / "results").iterdir(), key=lambda run: (run / "records.jsonl").stat().st_mtime)


def last_words(folder, kind="update"):
    return {it["host"]: it for it in valid_records(last_run(folder)) if it["kind"] == kind}


def roll_out(folder, hosts, *arguments, source="tested", soak=0):
    """The result has each host's `statuses` and `reasons`."""
    result = play(folder, "update", hosts, "-e", f"update_from={source} update_soak={soak}", *arguments)
    print(result.stdout)
    records = last_words(folder)
    result.statuses = {host: it["status"] for host, it in records.items()}
    result.reasons = {host: it["reason"] for host, it in records.items()}
    return result
