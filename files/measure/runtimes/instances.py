"""Starts and stops instances of a server on the device: a process, a container or a QEMU guest."""

from __future__ import annotations

import contextlib
import os
import random
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

TIMEOUT_SECONDS = 600
_SPARE_KIB = 100_000


class MeasurementError(Exception):
    pass


class EndedError(MeasurementError):
    """An instance ended before its first reply. Its own output says why."""


class Runtime(NamedTuple):
    #: native, container or qemu.
    kind: str
    #: Starts one instance. {port} and {name} stand for that instance's own.
    command: list[str]


def status_number(file: str, field: str) -> int:
    return int(Path(file).read_text().partition(f"{field}:")[2].split()[0])


class Instance:
    def __init__(self, runtime: Runtime, port: int, *, keeps_output: bool = False) -> None:
        self.runtime, self.port, self.name = runtime, port, f"edgelab-workload-{os.getpid()}-{port}"
        words = [word.replace("{port}", str(port)).replace("{name}", self.name) for word in runtime.command]
        self.started = time.perf_counter()
        output = subprocess.PIPE if keeps_output else sys.stderr
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=output)

    def first_reply(self, seconds: float = TIMEOUT_SECONDS, is_over: Callable[[], bool] = lambda: False) -> float:
        """By UDP: QEMU accepts a connection before its guest does, and then waits seconds to try again."""
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            while self.process.poll() is None and not is_over():
                waited = time.perf_counter() - self.started
                if waited > seconds:
                    raise MeasurementError(f"the workload gave no reply on port 7000 within {seconds:.0f} s")
                if status_number("/proc/meminfo", "MemAvailable") < _SPARE_KIB:
                    raise MeasurementError("the device has too little memory for that many instances")
                # Asking more often than the figure needs would slow the start.
                link.settimeout(max(0.0002, waited / 100))
                with contextlib.suppress(OSError):
                    link.sendto(b"?", ("127.0.0.1", self.port))
                    link.recv(9)
                    return time.perf_counter() - self.started
        raise EndedError(f"{self.runtime.kind} {self.process.poll()}")

    def processes(self) -> list[int]:
        """A container is its workload and the monitor above that; the engine's own processes are shared."""
        if self.runtime.kind != "container":
            return [self.process.pid]
        engine = self.runtime.command[0]
        own = int(subprocess.check_output([engine, "inspect", "-f", "{{.State.Pid}}", self.name]))
        return [own, status_number(f"/proc/{own}/status", "PPid")]

    def close(self) -> None:
        if self.runtime.kind == "qemu":
            self.process.kill()
        self.process.communicate(timeout=TIMEOUT_SECONDS)


def free_ports(count: int) -> list[int]:
    """Below those that the kernel hands out, one of which a probe could take first."""
    ports: list[int] = []
    for port in random.sample(range(20_000, 30_000), 5000):
        with socket.socket() as tcp, socket.socket(type=socket.SOCK_DGRAM) as udp, contextlib.suppress(OSError):
            tcp.bind(("127.0.0.1", port))
            udp.bind(("127.0.0.1", port))
            ports.append(port)
        if len(ports) == count:
            break
    return ports


@contextlib.contextmanager
def running(
    runtime: Runtime, count: int = 1, seconds: float = TIMEOUT_SECONDS
) -> Iterator[tuple[Instance, list[float]]]:
    """Starts the instances together. Yields the first, and the seconds that each took to its first reply."""
    instances: list[Instance] = []
    is_over = False
    with ThreadPoolExecutor(count) as pool:
        try:
            waits = []
            for port in free_ports(count):
                instances.append(Instance(runtime, port))
                waits.append(pool.submit(instances[-1].first_reply, seconds, lambda: is_over))
            yield instances[0], [wait.result() for wait in waits]
        finally:
            is_over = True
            for instance in instances:
                instance.close()
