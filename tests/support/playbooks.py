"""Runs the checkout's playbooks as a user would, from a folder of the test's own."""

import json
import os
import subprocess
import sys
from pathlib import Path

import jsonschema

CHECKOUT = Path(__file__).resolve().parents[2]
TOOLS = Path(sys.executable).parent
VALIDATOR = jsonschema.Draft202012Validator(json.loads((CHECKOUT / "files/records.schema.json").read_text()))


def environment(configured=True, **extra):
    """With `configured` false there is no ansible.cfg, and so no callback."""
    base = {name: value for name, value in os.environ.items() if not name.startswith("ANSIBLE_")}
    ours = {"ANSIBLE_CONFIG": str(CHECKOUT / "ansible.cfg")} if configured else {}
    ours |= {"ANSIBLE_COLLECTIONS_PATH": str(CHECKOUT / "collections"), "PATH": f"{TOOLS}:{base['PATH']}"}
    return base | ours | extra


def start(folder, playbook, hosts, *arguments, env=None):
    inventory = folder / "inventory.json"
    inventory.write_text(json.dumps({"testbed": {"hosts": hosts}}))
    return subprocess.Popen(
        [
            # Under nohup it would ignore SIGHUP, and the test of a closed terminal would hang.
            *("env", "--default-signal=HUP"),
            TOOLS / "ansible-playbook",
            playbook if isinstance(playbook, Path) else f"edgelab.testbed.{playbook}",
            "-i",
            inventory,
            *arguments,
        ],
        cwd=folder,
        env=(env or environment()) | {"XDG_STATE_HOME": str(folder / "state")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        start_new_session=True,
    )


def play(folder, playbook, hosts, *arguments, env=None, seconds=1800):
    with start(folder, playbook, hosts, *arguments, env=env) as process:
        try:
            output, _ = process.communicate(timeout=seconds)
        finally:
            process.kill()
    assert "Traceback" not in output
    return subprocess.CompletedProcess(process.args, process.returncode, output)


def only_run(folder):
    (run,) = (folder / "results").iterdir()
    return run


def valid_records(run):
    records = [json.loads(line) for line in (run / "records.jsonl").read_text().splitlines()]
    for record in records:
        VALIDATOR.validate(record)
    assert len({record["id"] for record in records}) == len(records)
    return records
