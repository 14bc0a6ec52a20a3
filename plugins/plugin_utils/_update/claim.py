"""Keeps two controllers from working on one device at the same time.

The claim is a file in the device's memory. Each script of its holder writes its own process id there, so a rival
sees whether the holder is alive without a clock or a background process.
"""

from __future__ import annotations

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ...module_utils._errors import RigError
from ...module_utils._power.controller import controller_id
from .._device.shell import Result, Shell, UnreachableError

_FILE = "/run/edgelab-claim"
_REFUSAL = "edgelab-claimed-by-another"
_WAIT_SECONDS = 60
#: A holder that has run nothing for this long is dead.
_SILENT_SECONDS = 20

_IS_ANOTHERS = f'read -r claim_token claim_pid 2>/dev/null <{_FILE} && [ "$claim_token" != "$own_token" ]'
# One write of a fixed length, with no truncation, so that a rival never reads an empty file.
_WRITE = f"""printf '%s %-10s\\n' "$own_token" $$ 2>/dev/null 1<>{_FILE}"""
_TAKE = f"""
waited=0 silent=0 seen=''
while {_IS_ANOTHERS} && [ "$silent" -lt {_SILENT_SECONDS} ]; do
    if [ "$claim_pid" = "$seen" ] && ! kill -0 "$claim_pid" 2>/dev/null; then silent=$((silent + 1)); else silent=0; fi
    seen=$claim_pid waited=$((waited + 1))
    [ "$waited" -le {_WAIT_SECONDS} ] || {{ echo {_REFUSAL}; exit; }}
    sleep 1
done
{_WRITE}
"""
_RENEW = f"if {_IS_ANOTHERS}; then echo {_REFUSAL}; exit; fi\n{_WRITE}\n"
_RELEASE = f"{_IS_ANOTHERS} || rm -f {_FILE}"


class ClaimedError(RigError):
    """Another controller is at work on the device."""


@contextmanager
def claimed(shell: Shell) -> Iterator[Shell]:
    """Yields a shell that renews the claim, also after a reboot, and that runs nothing once a rival has taken over."""
    token, playbook = uuid.uuid4().hex, controller_id()

    def run(script: str) -> Result:
        result = shell(f"own_token={token}\n{script}")
        if result.lines[:1] == [_REFUSAL]:
            raise ClaimedError("Another run of update is at work on this device. Let it end, and run this again.")
        return result

    def renew_and_run(script: str) -> Result:
        # Ansible's worker outlives a playbook that is killed, and would keep the next run away.
        if os.getppid() != playbook:
            raise RigError("The playbook was killed.")
        return run(_RENEW + script)

    run(_TAKE)
    try:
        yield renew_and_run
    finally:
        with suppress(UnreachableError):
            run(_RELEASE)
