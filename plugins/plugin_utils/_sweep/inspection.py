"""Boots one state of an earlier sweep, for a person to look at."""

from __future__ import annotations

import shlex
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ...module_utils._errors import InputError
from .._trial.experiment import Experiment
from .recording import Recording
from .sweep import insert_disk


def find_recording(logs: Path, number: int) -> Recording:
    recording = Recording(logs / "sweep")
    if not (recording.start.exists() and recording.log_file.exists()):
        raise InputError(f"There is no recorded disk in {recording.folder}. Correct testbed_run and --limit.")
    if number >= len(recording.states):
        raise InputError(f"sweep_boot is {number}. Set it to a state from 0 to {len(recording.states) - 1}.")
    return recording


def inspect(experiment: Experiment, number: int, minutes: int, site: Mapping[str, Any]) -> None:
    recording, logs = find_recording(experiment.logs, number), experiment.logs / f"inspection-{number:04}"
    if recording.image != site["image"]:
        raise InputError("The lab's guest has been rebuilt since that sweep, and its login with it. Sweep again.")
    experiment.heading = f"state {number}"
    with experiment.recovery(logs) as recovery:
        insert_disk(recording, recording.states[number], recovery.watch.plug, Path(site["folder"]))
        experiment.tell(f"booting; the console is at {site['testbed_console']}, and in {logs / 'console.log'}")
        if recovery.watch.wait():
            experiment.tell(f"log in with: {shlex.join(experiment.link.command_for_a_person())}")
        elif recovery.watch.console:
            experiment.tell("the device gives no login: {} ({})".format(*recovery.watch.console.diagnose(0)))
        if key := site.get("ansible_ssh_private_key_file"):
            experiment.tell(f"sudo's password is in {Path(key).with_name('password')}")
        experiment.tell(f"the disk is {site['folder']}/disk. The guest runs for {minutes} min, or until Ctrl-C")
        time.sleep(60 * minutes)
