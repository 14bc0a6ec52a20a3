"""A process that restores power when the one that cut it cannot, even after SIGKILL.

It reads one line of options and waits for its pipe to close. The last byte written says whether to act.
"""

from __future__ import annotations

import contextlib
import json
import select
import signal
import subprocess
import sys
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

from .._errors import EdgelabError, RigError
from .factory import open_backend
from .options import Commands, PowerOptions
from .relay import switch

WATCHING, ENGAGED, RELEASED = b"w", b"e", b"r"
START_SECONDS = 30
RETRY_SECONDS = 60

# Paths come over the pipe, so that "pkill -f ansible" finds nothing of Ansible's on the command line.
BOOTSTRAP = """# edgelab power guard
import json, sys, types
orders = json.loads(sys.stdin.buffer.readline())
sys.path[:] = orders["path"]
sys.modules["edgelab"] = types.ModuleType("edgelab")
sys.modules["edgelab"].__path__ = [orders["package"]]
from edgelab._power.guard import watch
watch(orders["options"])
"""


class Guard:
    """The handle on the guard process, held by the process that cuts the power."""

    def __init__(self, options: PowerOptions) -> None:
        python = Path(sys.executable)
        settings = {
            "path": [str(Path(entry).absolute()) for entry in sys.path],
            "package": str(Path(__file__).absolute().parents[1]),
            "options": asdict(options),
        }
        try:
            # Python is named from its own folder, whose path may hold the word too.
            self._process = subprocess.Popen(
                [f"./{python.name}", "-P", "-c", BOOTSTRAP],
                cwd=python.parent,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                bufsize=0,
                start_new_session=True,
            )
        except OSError as error:
            raise RigError(
                f"Cannot start the power guard with {python}: {error}. No cut is made without it."
            ) from error
        if not (self._send(json.dumps(settings).encode() + b"\n") and self._is_watching()):
            self._process.kill()
            self.release()
            raise RigError(f"The power guard did not start under {python}. No cut is made without it.")

    def engage(self) -> None:
        """Arms the guard. From now on, the guard switches the power on if this process dies."""
        if not self._send(ENGAGED):
            raise RigError("The power guard has been killed, so no cut is made. Run again, and leave it running.")

    def release(self) -> None:
        self._send(RELEASED)
        self.hand_over()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(5)

    def hand_over(self) -> None:
        """Closes the pipe, as this process's death would. An engaged guard then restores the power."""
        for pipe in (self._process.stdin, self._process.stdout):
            if pipe:
                pipe.close()

    def _send(self, message: bytes) -> bool:
        try:
            return bool(self._process.stdin and self._process.stdin.write(message) == len(message))
        except BrokenPipeError:
            return False

    def _is_watching(self) -> bool:
        pipe = self._process.stdout
        return bool(pipe and select.select([pipe], [], [], START_SECONDS)[0] and pipe.read(1) == WATCHING)


def watch(options: dict[str, Any]) -> None:
    """The guard process itself."""
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    sys.stdout.buffer.write(WATCHING)
    sys.stdout.flush()
    # Waking only on hang-up keeps this process off the CPU at the moment of the cut.
    hang_up = select.poll()
    hang_up.register(sys.stdin, select.POLLHUP)
    hang_up.poll()
    if sys.stdin.buffer.read().endswith(ENGAGED):
        options["commands"] = options["commands"] and Commands(*options["commands"])
        _restore(PowerOptions(**options))


def _restore(options: PowerOptions) -> None:
    deadline = time.monotonic() + RETRY_SECONDS
    while time.monotonic() < deadline:
        with contextlib.suppress(EdgelabError), contextlib.closing(open_backend(options)) as backend:
            switch(backend, True)
            backend.disarm()
            return
        time.sleep(1)
