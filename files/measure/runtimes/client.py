"""Runs one test of the playbook runtimes on the device, and prints its figures.

Usage: client.py TEST SIZE KIND COMMAND... | client.py echo SIZE endpoint HOST PORT
"""

from __future__ import annotations

import fcntl
import signal
import socket
import struct
import sys

from instances import EndedError, MeasurementError, Runtime
from serverkernel import echo_task, md5_task
from workload_tests import echo, echo_at, footprint, latency, md5, receive, start, steps

TESTS = {test.__name__: test for test in (start, steps, footprint, md5, latency, echo, receive, md5_task, echo_task)}
_SET_INTERFACE_FLAGS, _INTERFACE_UP = 0x8914, 1


def measure(test: str, size: int, kind: str, command: list[str]) -> dict[str, float]:
    if kind == "endpoint":
        return echo_at(command[0], int(command[1]), size)
    if kind == "qemu":
        # This runs in a network namespace of its own, whose loopback starts out down.
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, _SET_INTERFACE_FLAGS, struct.pack("16sH22x", b"lo", _INTERFACE_UP))
    return TESTS[test](Runtime(kind, command), size)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        for what, figure in measure(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4:]).items():
            print(f"{what}: {figure:.6f}")
    except (MeasurementError, OSError) as error:
        print(f"@{'failed' if isinstance(error, EndedError) else 'error'} {error}")
        sys.exit(1)
