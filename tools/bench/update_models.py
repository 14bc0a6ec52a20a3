"""Compares the update models of inventories/lab-models, as docs/how-to/update-models.md describes.

Measures each part of each form that is not done yet, and writes the page. Name forms or parts to measure only those.
"""

from __future__ import annotations

import argparse
import fcntl
import json
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import yaml
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import EdgelabError
from support.playbooks import CHECKOUT, TOOLS, environment
from update_models_costs import store_costs
from update_models_page import write_outputs
from update_models_results import PARTS, Form, records_in

INVENTORY = CHECKOUT / "inventories/lab-models"
#: A sweep of no states runs the update once with no cut, logs its writes, and reboots.
UNCUT = {"sweep_states": 0}
#: A guest that has panicked keeps a core busy for this long at each attempt.
PANIC_BOOT_SECONDS = 300


def run_playbook(form: Form, part: str, lab: Mapping[str, Any], extra_variables: Sequence[str], lock: int) -> None:
    """Ignores the exit status, since a panic fails the control. The records show whether a part is done."""
    folder = form.folder(part)
    variables = {"testbed_results_dir": str(folder.parent), "testbed_run": folder.name, "testbed_lab": lab}
    if part == "cost":
        variables |= UNCUT
    elif part == "panic":
        variables |= UNCUT | {"testbed_lab": {**lab, "update": "panic"}, "resilience_boot_timeout": PANIC_BOOT_SECONDS}
    # Only trials can be resumed.
    if any(record["kind"] == "trial" for record in records_in(folder)):
        variables["resilience_resume"] = True
    else:
        shutil.rmtree(folder, ignore_errors=True)
    playbook = "edgelab.testbed.resilience" if part == "cuts" else "edgelab.testbed.sweep"
    options = [word for each in (json.dumps(variables), *extra_variables) for word in ("-e", each)]
    command = [TOOLS / "ansible-playbook", playbook, "-i", INVENTORY, f"--limit={form.host}", *options]
    # The playbook keeps the lock if this process is killed.
    subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, pass_fds=[lock], check=False)


def measure(form: Form, part: str, lab: Mapping[str, Any], extra_variables: Sequence[str]) -> bool:
    """Returns False if the part was tried and is still not done."""
    folder = form.folder(part)
    folder.parent.mkdir(parents=True, exist_ok=True)
    with folder.with_name(f".{folder.name}.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            print(f"{folder.name}: another invocation is measuring it", flush=True)
            return True
        if form.is_done(part):
            return True
        print(f"{folder.name}: measuring", flush=True)
        run_playbook(form, part, lab, extra_variables, lock.fileno())
        if part == "cost" and (uncut := form.sweep_in("cost")):
            try:
                store_costs(folder, uncut.head)
            except EdgelabError as error:
                print(f"{folder.name}: {error}", flush=True)
        return form.is_done(part)


def main() -> None:
    hosts = yaml.safe_load((INVENTORY / "hosts.yml").read_text())["testbed"]["hosts"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", metavar="NAME", help=f"forms ({', '.join(hosts)}), parts ({', '.join(PARTS)})"
    )
    parser.add_argument("--results", type=Path, default=CHECKOUT / "results/bench/update-models", metavar="FOLDER")
    parser.add_argument("--copies", type=int, help="testbed_lab.copies; by default one for each core")
    parser.add_argument("--page-only", action="store_true", help="measure nothing")
    parser.add_argument("-e", action="append", default=[], dest="variables", help="as for ansible-playbook")
    arguments = parser.parse_intermixed_args()
    if unknown := [name for name in arguments.names if name not in (*hosts, *PARTS)]:
        parser.error(f"{unknown[0]} is no form and no part. Use: {', '.join((*hosts, *PARTS))}.")
    results = arguments.results.absolute()
    forms = [Form(host, variables["testbed_label"], results) for host, variables in hosts.items()]
    chosen_forms = [form for form in forms if form.host in arguments.names] or forms
    chosen_parts = [part for part in PARTS if part in arguments.names] or PARTS
    copies = {"copies": arguments.copies} if arguments.copies is not None else {}

    unfinished = []
    for part in () if arguments.page_only else chosen_parts:
        for form in chosen_forms:
            if not measure(form, part, hosts[form.host]["testbed_lab"] | copies, arguments.variables):
                unfinished.append(form.folder(part).name)
            write_outputs(forms, results)
    print(f"\n{write_outputs(forms, results)}\nPage: {results / 'update-models.html'}")
    if unfinished:
        sys.exit(f"Not done: {', '.join(unfinished)}. The output above says why. Run the same command to try again.")


if __name__ == "__main__":
    main()
