"""Starts a device's supervisor, and follows it until the device is up."""

from __future__ import annotations

import json
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._errors import InputError, RigError
from .login import Account
from .options import LabOptions
from .supervisors import Supervisors

PLUGINS = Path(__file__).resolve().parents[2]

# Makes the plugins folder a package, whatever the folders above it are called, without Ansible's loader.
BOOTSTRAP = """import sys, types
sys.modules["edgelab_lab"] = package = types.ModuleType("edgelab_lab")
package.__path__ = [sys.argv[1]]
from edgelab_lab.plugin_utils._lab.supervisor import main
main()"""


def start_device(
    name: str,
    options: LabOptions,
    account: Account,
    owner_pid: int,
    supervisors: Supervisors,
    say: Callable[[str], None],
) -> dict[str, Any]:
    """Returns the device's inventory variables. The device ends when the process `owner_pid` does."""
    if not hasattr(os, "pidfd_open"):
        raise RigError("The lab needs Linux 5.3 or newer, and a Python built for it. Use the distribution's Python.")
    owner = os.pidfd_open(owner_pid)
    try:
        supervisor = subprocess.Popen(
            [sys.executable, "-c", BOOTSTRAP, PLUGINS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=[owner, supervisors.registry.fileno()],
            cwd="/",
            text=True,
            # Ctrl-C must not take the plug away while the run is restoring power.
            start_new_session=True,
        )
    finally:
        os.close(owner)
    last_output = "no message"
    with supervisor:
        # The options go through a pipe, since a command line would show the account's password.
        with suppress(BrokenPipeError), cast("IO[str]", supervisor.stdin) as orders:
            json.dump([name, asdict(options), asdict(account), owner, supervisors.registry.fileno()], orders)
        # The supervisor bounds each of its steps, so this loop ends.
        for line in supervisor.stdout or ():
            if not line.startswith("{"):
                last_output = line.strip()
                continue
            message = json.loads(line)
            if "ready" in message:
                return dict(message["ready"])
            if "error" in message:
                raise (InputError if message.get("is_refusal") else RigError)(message["error"])
            say(message["say"])
    raise RigError(f"The lab's supervisor ended before the device was up ({last_output}). Run again.")
