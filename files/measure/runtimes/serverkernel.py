"""The serverkernel's client, and the experiments of Larrea and Barbalace. ../serverkernel/payload.h has the format."""

from __future__ import annotations

import contextlib
import hashlib
import secrets
import socket
import struct
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import IO, cast

from instances import TIMEOUT_SECONDS, EndedError, Instance, MeasurementError, Runtime, free_ports
from workload_tests import md5_chain, powers_of_ten

VERDICTS = ("accepted", "malformed", "oversized", "not authentic", "replayed")
_ECHO_SECONDS = 10


def signed_payload(key: bytes, sequence: int, code: bytes, argument: int) -> bytes:
    body = struct.pack("<4sIQQ", b"TASK", len(code), sequence, argument) + code
    return body + hashlib.blake2s(body, key=key).digest()


class Client:
    def __init__(self, link: socket.socket, key: bytes) -> None:
        self.link, self.key, self._sequence = link, key, 0

    def payload(self, code: bytes, argument: int) -> bytes:
        self._sequence += 1
        return signed_payload(self.key, self._sequence, code, argument)

    def result(self) -> bytes:
        self.link.settimeout(TIMEOUT_SECONDS)
        answer = self.link.recv(2048)
        if verdict := answer[0]:
            raise MeasurementError(f"the server refused the payload as {VERDICTS[verdict]}")
        return answer[8:]

    def run(self, payload: bytes) -> bytes:
        self.link.send(payload)
        return self.result()


@contextlib.contextmanager
def connected(runtime: Runtime) -> Iterator[Client]:
    """Starts a server with a key of its own. So a payload for one start is worthless at the next."""
    key = secrets.token_urlsafe(24).encode()
    with contextlib.closing(Instance(runtime, *free_ports(1), keeps_output=True)) as instance:
        _hand_over_key(instance, key)
        instance.first_reply()
        with socket.socket(type=socket.SOCK_DGRAM) as link:
            link.connect(("127.0.0.1", instance.port))
            yield Client(link, key)


def _hand_over_key(instance: Instance, key: bytes) -> None:
    """Logs the console only up to the prompt, since Linux echoes the key."""
    process = instance.process
    limit = threading.Timer(TIMEOUT_SECONDS, process.kill)
    limit.start()
    try:
        for line in cast("IO[bytes]", process.stdout):
            if line.strip() == b"serverkernel: key?":
                cast("IO[bytes]", process.stdin).write(key + b"\n")
                cast("IO[bytes]", process.stdin).flush()
                return
            sys.stderr.buffer.write(line)
    finally:
        limit.cancel()
    raise EndedError(f"{instance.runtime.kind} {process.wait()}")


def md5_task(runtime: Runtime, most: int) -> dict[str, float]:
    code, figures = Path("md5.task").read_bytes(), {}
    right_digests = {count: md5_chain(count) for count in powers_of_ten(most)}
    with connected(runtime) as client:
        # The second round counts. The first warms the caches, and lets QEMU translate the task and the interrupts.
        for count, right in 2 * list(right_digests.items()):
            payload, started = client.payload(code, count), time.perf_counter()
            digest, nanoseconds = struct.unpack("<16sQ", client.run(payload))
            figures[f"MD5 outside time for {count}"] = 1e3 * (time.perf_counter() - started)
            figures[f"MD5 CPU time for {count}"] = nanoseconds / 1e6
            if digest != right:
                raise MeasurementError(f"the task gave the digest {digest.hex()}, and not {right.hex()}")
    return figures


def echo_task(runtime: Runtime, most: int) -> dict[str, float]:
    code, figures = Path("echo.task").read_bytes(), {}
    with connected(runtime) as client:
        for count in powers_of_ten(most):
            client.link.send(client.payload(code, 1 + count))
            # The first echo also waits for the payload's check.
            _time_echoes(client.link, 1)
            figures[f"UDP echo time for {count}"] = 1e3 * _time_echoes(client.link, count)
            client.result()
    return figures


def _time_echoes(link: socket.socket, count: int) -> float:
    link.settimeout(_ECHO_SECONDS)
    started = time.perf_counter()
    for number in range(count):
        link.send(message := b"%064d" % number)
        if link.recv(2048) != message:
            raise MeasurementError(f"echo {number} differs from what was sent")
    return time.perf_counter() - started
