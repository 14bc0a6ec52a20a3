"""Makes ansible-playbook stop its lab devices, and wait for them, before it exits."""

from __future__ import annotations

import atexit
import multiprocessing
import os
import select
import signal
import socket
from contextlib import suppress

#: A kept device is saved as it stops.
_STOP_SECONDS = 300


class Supervisors:
    """Create this before Ansible forks its workers. They hand `registry` to each supervisor that they start."""

    def __init__(self) -> None:
        self._registered, self.registry = socket.socketpair()
        self._registered.setblocking(False)
        atexit.register(self._stop_all)

    def _stop_all(self) -> None:
        # A worker ends after one task, and its devices must last.
        if multiprocessing.parent_process():
            return
        processes: list[int] = []
        with suppress(BlockingIOError):
            while True:
                processes += socket.recv_fds(self._registered, 1, 1)[1]
        for process in processes:
            with suppress(ProcessLookupError):
                signal.pidfd_send_signal(process, signal.SIGTERM)
        for process in processes:
            select.select([process], [], [], _STOP_SECONDS)


def register(registry: int) -> None:
    """Registers this process as a supervisor. Unlike a process id, a pidfd can never come to name a stranger."""
    with socket.socket(fileno=registry) as connection, suppress(BrokenPipeError):
        socket.send_fds(connection, [b"+"], [os.pidfd_open(os.getpid())])
