"""Measures workload.c in one runtime, and checks every answer. Each test returns its figures by name."""

from __future__ import annotations

import contextlib
import hashlib
import random
import socket
import time
from collections.abc import Callable
from statistics import fmean

from instances import TIMEOUT_SECONDS, MeasurementError, Runtime, running, status_number

ACTIVITY_BYTES = 91_000
_MOST_MEBIBYTES = 8192


def ask(port: int, request: bytes, seconds: float = TIMEOUT_SECONDS) -> list[str]:
    with socket.create_connection(("127.0.0.1", port), seconds) as link:
        link.sendall(request)
        link.shutdown(socket.SHUT_WR)
        return link.makefile(errors="replace").read(200).split()


def expect(answer: list[str], *wanted: object) -> list[str]:
    if answer[: len(wanted)] != list(map(str, wanted)):
        raise MeasurementError(f"the workload answered {answer}, and not {list(wanted)}. Build it from workload.c")
    return answer[len(wanted) :]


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


def mean_seconds(count: int, action: Callable[[], object]) -> float:
    """Leaves out a first call, which warms the caches."""
    action()
    started = time.perf_counter()
    for _ in range(count):
        action()
    return (time.perf_counter() - started) / count


def powers_of_ten(most: int) -> list[int]:
    return [10**power for power in range(len(str(most)))]


def md5_chain(count: int) -> bytes:
    digest = bytes(16)
    for _ in range(count):
        digest = hashlib.md5(digest, usedforsecurity=False).digest()
    return digest


def start(runtime: Runtime, count: int) -> dict[str, float]:
    with running(runtime, count) as (_, waits):
        return {f"start of {count}": 1e3 * fmean(waits)}


def steps(runtime: Runtime, count: int) -> dict[str, float]:
    data, *right = activity()
    with running(runtime) as (instance, _):
        processes = instance.processes()

        def cpu() -> float:
            # Linux's number for the CPU clock of another process.
            return sum(time.clock_gettime(~process << 3 | 2) for process in processes)

        before = cpu()
        times = [int(expect(ask(instance.port, b"s" + data), *right)[0]) for _ in range(count)]
        figures = {"processing": fmean(times) / 1e6, "CPU per request": 1e3 * (cpu() - before) / count}
        return figures | {"memory": sum(status_number(f"/proc/{it}/status", "VmRSS") for it in processes) / 1024}


def footprint(runtime: Runtime, first_guess: int) -> dict[str, float]:
    """Bisects for the fewest MiB with which a QEMU guest still processes the activity data."""
    data, *right = activity()
    with running(runtime) as (_, waits):
        # A guest with too little memory can hang.
        seconds = 2 + 3 * waits[0]

    def serves(mebibytes: int) -> bool:
        smaller = runtime._replace(command=[*runtime.command, "-m", str(mebibytes)])
        with contextlib.suppress(MeasurementError, OSError), running(smaller, 1, seconds) as (instance, _):
            expect(ask(instance.port, b"s" + data, seconds), *right)
            return True
        return False

    too_little, enough = 0, first_guess
    while not serves(enough):
        too_little, enough = enough, 2 * enough
        if enough > _MOST_MEBIBYTES:
            raise MeasurementError(f"the guest gave no right answer, even with {too_little} MiB")
    while (middle := (too_little + enough) // 2) > too_little:
        too_little, enough = (too_little, middle) if serves(middle) else (middle, enough)
    return {"smallest memory": enough}


def md5(runtime: Runtime, count: int) -> dict[str, float]:
    digest = md5_chain(count).hex()
    with running(runtime) as (instance, _):
        wall, cpu = expect(ask(instance.port, b"m%d" % count), digest, count)
    return {"MD5 wall time": int(wall) / 1e6, "MD5 CPU time": int(cpu) / 1e6}


def receive(runtime: Runtime, doublings: int) -> dict[str, float]:
    data, figures = activity()[0], {}
    with running(runtime) as (instance, _):
        for power in range(doublings + 1):
            request = b"r" + data * 2**power

            def send(request: bytes = request) -> None:
                expect(ask(instance.port, request), len(request) - 1)

            figures[f"receiving {len(request) // 1000} kB"] = 1e3 * mean_seconds(3, send)
    return figures


def latency(runtime: Runtime, most: int) -> dict[str, float]:
    with running(runtime) as (instance, _):
        means = {
            count: 1e3 * mean_seconds(count, lambda: expect(ask(instance.port, b"r"), 0))
            for count in powers_of_ten(most)
        }
    return {"request": means[most]} | {f"request time for {count}": count * mean for count, mean in means.items()}


def echo(runtime: Runtime, count: int) -> dict[str, float]:
    with running(runtime) as (instance, _):
        return echo_at("127.0.0.1", instance.port, count)


def echo_at(host: str, port: int, count: int) -> dict[str, float]:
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
