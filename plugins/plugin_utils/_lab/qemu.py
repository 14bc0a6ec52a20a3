"""Runs one QEMU process, and controls it over QMP."""

from __future__ import annotations

import asyncio
import json
import os
import re
import socket
import subprocess
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

from ...module_utils._errors import RigError

MONITOR_SECONDS = 120
#: QEMU's warnings until the USB network card is plugged in, and the guest has a driver for that card.
_NETWORK_WARNING = re.compile(rb"qemu-system-\w+: (Slirp: Failed to send packet|warning: netdev net has no peer).*\n")
#: QEMU writes a line of its own in several pieces.
_UNFINISHED_QEMU_LINE = re.compile(rb"qemu-system-[^\n]{0,200}\Z")


class CrashError(RigError):
    """QEMU crashed. This is a fault of the rig, and must not be reported as a dead device."""


def drop_network_warnings(output: bytes) -> tuple[bytes, bytes]:
    """Returns the output to show on the console, and a tail to hold back since it may start a warning."""
    output = _NETWORK_WARNING.sub(b"", output)
    end = unfinished.start() if (unfinished := _UNFINISHED_QEMU_LINE.search(output)) else len(output)
    return output[:end], output[end:]


class Qemu:
    """One QEMU process, from power-on to its end. The kernel kills QEMU if this process dies."""

    def __init__(
        self, command: list[str], folder: Path, console: Callable[[bytes], None], *, needs_registers: bool = False
    ) -> None:
        self._console = console
        self._monitor, theirs = socket.socketpair()
        self._monitor.setblocking(False)
        self._unread = self._held_back = b""
        self._shutdown: str | None = None
        self._migration: asyncio.Queue[str] = asyncio.Queue()
        monitor = ("-chardev", f"socket,id=monitor,fd={theirs.fileno()}", "-mon", "monitor,mode=control")
        # Only QEMU's test interface reaches a device's registers.
        self._registers, their_registers = socket.socketpair()
        self._registers.setblocking(False)
        qtest = ["-chardev", f"socket,id=registers,fd={their_registers.fileno()}"]
        qtest += ["-object", "qtest,id=qtest,chardev=registers,log=none"]
        with theirs, their_registers:
            self._process = subprocess.Popen(
                ["setpriv", "--pdeathsig", "KILL", *command, *monitor, *(qtest if needs_registers else ())],
                cwd=folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                pass_fds=[theirs.fileno(), their_registers.fileno()],
            )
        self._output = cast("IO[bytes]", self._process.stdout).fileno()
        self._ended = asyncio.Event()
        asyncio.get_running_loop().add_reader(self._output, self._relay)

    def _relay(self) -> None:
        if data := os.read(self._output, 65536):
            shown, self._held_back = drop_network_warnings(self._held_back + data)
            self._console(shown)
        else:
            asyncio.get_running_loop().remove_reader(self._output)
            self._ended.set()

    async def _receive(self) -> dict[str, Any]:
        while b"\n" not in self._unread:
            data = await asyncio.get_running_loop().sock_recv(self._monitor, 65536)
            if not data:
                raise ConnectionResetError("QEMU ended")
            self._unread += data
        line, _, self._unread = self._unread.partition(b"\n")
        message: dict[str, Any] = json.loads(line)
        if "error" in message:
            raise RigError(f"QEMU refused a command: {message['error']['desc']}")
        if message.get("event") == "SHUTDOWN":
            self._shutdown = message["data"]["reason"]
        elif message.get("event") == "MIGRATION":
            self._migration.put_nowait(message["data"]["status"])
        return message

    async def _send(self, command: str, arguments: Mapping[str, object] | None = None) -> None:
        request = json.dumps({"execute": command, "arguments": arguments or {}})
        await asyncio.get_running_loop().sock_sendall(self._monitor, request.encode())

    async def _ask(self, command: str, arguments: Mapping[str, object] | None = None) -> Any:
        await self._send(command, arguments)
        while "return" not in (message := await self._receive()):
            pass
        return message["return"]

    async def start(self, memory: str | None = None, writes: Sequence[tuple[int, int]] = ()) -> None:
        """Lets the CPU run. With `memory`, first writes each value to its address, and loads from that source."""
        async with asyncio.timeout(MONITOR_SECONDS):
            await self._ask("qmp_capabilities")
            if memory:
                for address, value in writes:
                    await self._access_register(f"writel {address:#x} {value:#x}")
                await self._ask("migrate-incoming", {"uri": memory})
                while (await self._ask("query-status"))["status"] == "inmigrate":
                    await asyncio.sleep(0.02)
            await self._ask("cont")

    async def _access_register(self, order: str) -> bytes:
        loop = asyncio.get_running_loop()
        await loop.sock_sendall(self._registers, f"{order}\n".encode())
        if not (answer := await loop.sock_recv(self._registers, 100)):
            raise ConnectionResetError("QEMU ended")
        return answer

    async def read_register(self, address: int) -> int:
        return int((await self._access_register(f"readl {address:#x}")).removeprefix(b"OK "), 16)

    async def plug_in(self, device: Mapping[str, object]) -> None:
        await self._send("device_add", device)

    async def unplug(self, device: str) -> None:
        await self._send("device_del", {"id": device})

    async def save(self, target: str) -> None:
        """Saves the guest's memory. wait_for_reset must be running, since that reads QEMU's answers."""
        await self._send("stop")
        await self._send("migrate-set-capabilities", {"capabilities": [{"capability": "events", "state": True}]})
        await self._send("migrate-set-parameters", {"max-bandwidth": 1 << 40})
        await self._send("migrate", {"uri": target})
        async with asyncio.timeout(MONITOR_SECONDS):
            while (status := await self._migration.get()) != "completed":
                if status == "failed":
                    raise RigError("QEMU could not save the guest. Free 1 GB in the cache (XDG_CACHE_HOME).")

    async def wait_for_reset(self) -> bool:
        """Waits until QEMU ends. Returns whether the guest asked for a reboot."""
        with suppress(ConnectionError):
            while True:
                await self._receive()
        if self._shutdown not in ("guest-reset", "guest-shutdown"):
            raise CrashError("QEMU ended, and not at the guest's request")
        return self._shutdown == "guest-reset"

    @property
    def cpu_seconds(self) -> float:
        try:
            fields = Path(f"/proc/{self._process.pid}/stat").read_text().rpartition(")")[2].split()
        except OSError:
            return 0
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

    def reset(self) -> None:
        """Ends QEMU as a reset by the guest would."""
        self._shutdown = "guest-reset"
        self.kill()

    def kill(self) -> None:
        self._process.kill()

    async def close(self) -> None:
        self.kill()
        try:
            await asyncio.wait_for(self._ended.wait(), MONITOR_SECONDS)
        finally:
            asyncio.get_running_loop().remove_reader(self._output)
            self._monitor.close()
            self._registers.close()
            self._process.communicate()
