"""Runs a repair on the device apart from the connection, so that losing one does not interrupt the other."""

from __future__ import annotations

import shlex
import time
from collections.abc import Callable

from ...module_utils._errors import RigError
from .._trial.device import LONG_SECONDS

#: Runs a script as root and returns its output lines. Raises UnreachableError.
Shell = Callable[[str], list[str]]
#: How long a device may stay silent before it is given up.
PATIENCE_SECONDS = 300
_PAUSE_SECONDS = 3

# In memory: a reboot ends the job, and should end the claim to it too.
_FOLDER = "/run/edgelab-testbed-repair"
_IS_RUNNING = f'[ ! -e {_FOLDER}/done ] && read -r pid 2>/dev/null <{_FOLDER}/pid && kill -0 "$pid" 2>/dev/null'
_RUNNER = f"cd {_FOLDER}; echo $$ >pid; (cd / && sh {_FOLDER}/script) >lines 2>log; : >done"
# A unit of its own outlasts a logout even where systemd kills what a session leaves behind.
_START = f"""
if {_IS_RUNNING}; then exit; fi
rm -rf {_FOLDER} && mkdir -m 700 {_FOLDER} && printf %s "$script" >{_FOLDER}/script || exit
echo {shlex.quote(_RUNNER)} >{_FOLDER}/runner
if [ -z "$(systemd-run --version 2>/dev/null)" ] ||
    ! systemd-run -q --collect --setenv="PATH=$PATH" --setenv="HOME=$HOME" /bin/sh {_FOLDER}/runner 2>/dev/null; then
    setsid /bin/sh {_FOLDER}/runner >/dev/null 2>&1 </dev/null &
fi
for _ in $(seq 100); do [ -s {_FOLDER}/pid ] || sleep 0.1; done
"""
_FOLLOW = f"""
for _ in $(seq 10); do if {_IS_RUNNING}; then sleep 1; fi; done
if {_IS_RUNNING}; then echo running; else echo ended; fi
cat {_FOLDER}/lines 2>/dev/null
"""


class UnreachableError(RigError):
    """The connection failed."""


def patiently(shell: Shell, script: str) -> list[str]:
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        try:
            return shell(script)
        except UnreachableError:
            if time.monotonic() > deadline:
                raise
            time.sleep(_PAUSE_SECONDS)


def run_detached(shell: Shell, script: str, watch: Callable[[str], None]) -> tuple[list[str], list[str]]:
    """Returns the script's lines and its log. A repair that is already running is followed, not started again."""
    patiently(shell, f"script={shlex.quote(script)}\n{_START}")
    deadline, shown, state = time.monotonic() + LONG_SECONDS, 0, "running"
    lines: list[str] = []
    while state == "running":
        if time.monotonic() > deadline:
            raise RigError(f"The repair is still running after {LONG_SECONDS // 3600} hours. Its log is {_FOLDER}/log.")
        state, *lines = patiently(shell, _FOLLOW) or ["ended"]
        for line in lines[shown:]:
            watch(line)
        shown = len(lines)
    return lines, patiently(shell, f"cat {_FOLDER}/log; rm -rf {_FOLDER}")
