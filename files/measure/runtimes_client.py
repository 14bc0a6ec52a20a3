"""Starts instances of workload.c on the device, and measures them. It checks every answer.

Usage: runtimes_client.py TEST SIZE KIND COMMAND... | runtimes_client.py echo SIZE endpoint HOST PORT
KIND is native, container or qemu. In COMMAND, {port} and {name} stand for each instance's own.
"""

from __future__ import annotations

import contextlib
import fcntl
import hashlib
import os
import random
import signal
import socket
import struct
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import fmean

ACTIVITY_BYTES = 91_000
TIMEOUT_SECONDS = 600
_SPARE_KIB = 100_000


class MeasurementError(Exception):
    pass


def ask(port: int, request: bytes, seconds: float = TIMEOUT_SECONDS) -> list[str]:
    with socket.create_connection(("127.0.0.1", port), seconds) as link:
        link.sendall(request)
        link.shutdown(socket.SHUT_WR)
        return link.makefile(errors="replace").read(200).split()


def expect(answer: list[str], *wanted: object) -> list[str]:
    if answer[: len(wanted)] != list(map(str, wanted)):
        raise MeasurementError(f"the workload answered {answer}, and not {list(wanted)}. Build it from workload.c")
    return answer[len(wanted) :]


def kibibytes(file: str, field: str) -> int:
    return int(Path(file).read_text().partition(f"{field}:")[2].split()[0])


class Instance:
    def __init__(self, port: int, kind: str, command: list[str]) -> None:
        self.port, self.kind, self.name = port, kind, f"edgelab-workload-{os.getpid()}-{port}"
        words = [word.replace("{port}", str(port)).replace("{name}", self.name) for word in command]
        self.started = time.perf_counter()
        self.process = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=sys.stderr)

    def first_reply(self, is_over: Callable[[], bool] = lambda: False) -> float:
        """By UDP: QEMU accepts a connection before its guest does, and then waits seconds to try again."""
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            while self.process.poll() is None and not is_over():
                waited = time.perf_counter() - self.started
                if waited > TIMEOUT_SECONDS:
                    raise MeasurementError(f"the workload gave no reply on port 7000 within {TIMEOUT_SECONDS} s")
                if kibibytes("/proc/meminfo", "MemAvailable") < _SPARE_KIB:
                    raise MeasurementError("the device has too little memory for that many instances")
                # Asking more often than the figure needs would slow the start.
                link.settimeout(max(0.0002, waited / 100))
                with contextlib.suppress(OSError):
                    link.sendto(b"?", ("127.0.0.1", self.port))
                    link.recv(9)
                    return time.perf_counter() - self.started
        print(f"@failed {self.kind} {self.process.poll()}")
        raise MeasurementError

    def processes(self) -> list[int]:
        """A container is its workload and the monitor above that; the engine's own processes are shared."""
        if self.kind != "container":
            return [self.process.pid]
        own = int(subprocess.check_output([sys.argv[4], "inspect", "-f", "{{.State.Pid}}", self.name]))
        return [own, kibibytes(f"/proc/{own}/status", "PPid")]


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
def running(count: int, kind: str, command: list[str]) -> Iterator[tuple[Instance, list[float]]]:
    instances: list[Instance] = []
    is_over = False
    with ThreadPoolExecutor(count) as pool:
        try:
            waits = []
            for port in free_ports(count):
                instances.append(Instance(port, kind, command))
                waits.append(pool.submit(instances[-1].first_reply, lambda: is_over))
            yield instances[0], [wait.result() for wait in waits]
        finally:
            is_over = True
            for instance in instances:
                if kind == "qemu":
                    instance.process.kill()
                instance.process.communicate(timeout=TIMEOUT_SECONDS)


def activity() -> tuple[bytes, int, int]:
    """Days of 33 users' trackers, the same each time; and who has the highest mean of steps, and that mean."""
    draw, text = random.Random(1).random, "Id,Date,Steps,Distance,Active,Light,Sedentary,Calories\n"
    steps: dict[int, list[int]] = {}
    for day in range(9999):
        for user in range(1_500_000_000, 1_500_000_033):
            count = int(draw() * 20_000)
            rest = ",".join(str(int(draw() * most)) for most in (90, 400, 1440, 4000))
            row = f"{user},{day // 28 + 1}/{day % 28 + 1}/2025,{count},{count * 0.00072:.9f},{rest}\n"
            if len(text) + len(row) > ACTIVITY_BYTES:
                best = max(steps, key=lambda it: fmean(steps[it]))
                return text.ljust(ACTIVITY_BYTES, "\n").encode(), best, int(fmean(steps[best]))
            text += row
            steps.setdefault(user, []).append(count)
    raise MeasurementError


def each(count: int, action: Callable[[], object]) -> float:
    action()
    started = time.perf_counter()
    for _ in range(count):
        action()
    return (time.perf_counter() - started) / count


def steps(instance: Instance, count: int) -> dict[str, float]:
    data, *right = activity()
    processes, times = instance.processes(), []

    def cpu() -> float:
        # Linux's number for the CPU clock of another process.
        return sum(time.clock_gettime(~process << 3 | 2) for process in processes)

    before = cpu()
    for _ in range(count):
        times.append(int(expect(ask(instance.port, b"s" + data), *right)[0]))
    figures = {"processing": fmean(times) / 1e6, "CPU per request": 1e3 * (cpu() - before) / count}
    return figures | {"memory": sum(kibibytes(f"/proc/{it}/status", "VmRSS") for it in processes) / 1024}


def md5(instance: Instance, count: int) -> dict[str, float]:
    digest = bytes(16)
    for _ in range(count):
        digest = hashlib.md5(digest, usedforsecurity=False).digest()
    wall, cpu = expect(ask(instance.port, b"m%d" % count), digest.hex(), count)
    return {"MD5 wall time": int(wall) / 1e6, "MD5 CPU time": int(cpu) / 1e6}


def receive(instance: Instance, doublings: int) -> dict[str, float]:
    data, figures = activity()[0], {}
    for power in range(doublings + 1):
        request = b"r" + data * 2**power

        def send(request: bytes = request) -> None:
            expect(ask(instance.port, request), len(request) - 1)

        figures[f"receiving {len(request) // 1000} kB"] = 1e3 * each(3, send)
    return figures


def latency(instance: Instance, count: int) -> dict[str, float]:
    return {"request": 1e3 * each(count, lambda: expect(ask(instance.port, b"r"), 0))}


def echo(host: str, port: int, count: int) -> dict[str, float]:
    family, *_, address = socket.getaddrinfo(host, port, type=socket.SOCK_DGRAM)[0]
    times: list[float] = []
    with socket.socket(family, socket.SOCK_DGRAM) as link:
        link.connect(address)
        for number in range(count):
            message, started = b"%064d" % number, time.perf_counter()
            link.send(message)
            while (left := started + 1 - time.perf_counter()) > 0:
                link.settimeout(left)
                with contextlib.suppress(socket.timeout):
                    if link.recv(2048) == message:
                        times.append(time.perf_counter() - started)
                        break
            if (lost := number + 1 - len(times)) > count / 100:
                raise MeasurementError(f"{lost} of {number + 1} datagrams did not come back within a second")
    return {"UDP echo": 1e3 * fmean(times)}


def measure(test: str, size: int, kind: str, command: list[str]) -> dict[str, float]:
    if kind == "endpoint":
        return echo(command[0], int(command[1]), size)
    if kind == "qemu":
        # This runs in a network namespace of its own, whose loopback starts out down.
        with socket.socket() as any_socket:
            fcntl.ioctl(any_socket, 0x8914, struct.pack("16sH22x", b"lo", 1))
    with running(size if test == "start" else 1, kind, command) as (instance, waits):
        if test == "start":
            return {f"start of {size}": 1e3 * fmean(waits)}
        if test == "echo":
            return echo("127.0.0.1", instance.port, size)
        return {"steps": steps, "md5": md5, "receive": receive, "latency": latency}[test](instance, size)


if __name__ == "__main__":
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(1))
    try:
        for what, figure in measure(sys.argv[1], int(sys.argv[2]), sys.argv[3], sys.argv[4:]).items():
            print(f"{what}: {figure:.6f}")
    except (MeasurementError, OSError) as error:
        print(f"@error {error}")
        sys.exit(1)
