"""Runs that have tested an update, and rollouts of them."""

import base64
import json
import shutil

from ansible_collections.edgelab.testbed.plugins.plugin_utils._records.packages import KeptPackages
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import after
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import STATE_FOLDER, assemble
from support.playbooks import play, valid_records
from support.records import record, saved, trial

FOO_BAR_OTHER = [f"pending {name}:all 1 2" for name in ("foo", "bar", "other")]


def passed_run(folder, pending=FOO_BAR_OTHER, updater="apt", outcome="clean", conditions=None, phase="install", **plan):
    """Made up, since a container has no power to cut, and with no packages, as release 1574dc3 left a run.

    `pending` may have other lines of a baseline too.
    """
    common = {"updater": updater, "conditions": {"update": "abc", **(conditions or {})}}
    control, cut = trial(0, "clean", kind="control", **common), trial(1, outcome, **common)
    cut["cut"]["phase"] = phase
    saved(folder / "tested/records.jsonl", [record("plan", trials=1, **plan), control, cut])
    state = {"digest": "abc", "expected": {"baseline": pending, "services": [], "checks": []}}
    (folder / "tested/logs/pi").mkdir(parents=True, exist_ok=True)
    (folder / "tested/logs/pi/experiment.json").write_text(json.dumps(state))
    return folder / "tested"


def kept_run(folder, as_root, updater="apt", **settings):
    """As passed_run, with a bench's pending update and its real packages. `as_root` runs a script on the bench."""
    lines = as_root(assemble(updater, {}, "stage", "baseline")).splitlines()
    (digest,) = after("digest", lines)
    archive = as_root(f"({assemble(updater, {}, 'export')}) | base64; cd {STATE_FOLDER} && rm -r new old scratch")
    baseline = [line for line in lines if line.startswith(("pending ", "package ", "machine "))]
    run = passed_run(folder, baseline, updater, conditions={"update": digest}, **settings)
    KeptPackages(run, digest).store(lambda file, _: file.write(base64.b64decode(archive)))
    state = run / "logs/pi/experiment.json"
    state.write_text(json.dumps(json.loads(state.read_text()) | {"digest": digest, "has_packages": True}))
    return run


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
    result.plans = {host: it.get("plan") for host, it in records.items()}
    return result
