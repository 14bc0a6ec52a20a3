"""A machine wired to an emulated plug, and its copies."""

from __future__ import annotations

import asyncio
import json
import shlex
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from typing import Any

from ...module_utils._errors import EdgelabError, RigError
from . import control, proxy, update_server
from .capacity import measure_capacity
from .host import copy_folder
from .image import Image
from .kept_baseline import CAPTURED, NOTES, START, KeptBaseline
from .login import WAIT_FOR_BOOT, GuestLogin
from .machine import Machine
from .options import LabOptions
from .plug.device import KasaPlug, Outlet
from .plug.xor import serve_xor
from .snapshot import take_snapshot

#: Invented figures, close to a Pi 4's.
IDLE_WATTS, BUSY_WATTS = 3.0, 6.0
OFF_SECONDS = 2
_BOOT_SECONDS = 1500
_SYNC_SECONDS = 60


class LabDevice:
    """A guest that is restored to the folder `snapshot`. Its own `folder` must be within the working directory."""

    def __init__(self, name: str, options: LabOptions, image: Image, snapshot: Path, folder: Path) -> None:
        self._name, self._options, self._image, self._snapshot, self._folder = name, options, image, snapshot, folder
        self._login = GuestLogin(image.folder, image.account)
        self.machine = Machine(image.hardware, folder)
        self._outlet = Outlet(alias=name, on=True, on_switch=self.machine.switch)
        self._outlet.watts = IDLE_WATTS
        self._copies = AsyncExitStack()
        self._command_lock = asyncio.Lock()
        self._has_had_trials = False
        self.kept_baseline: KeptBaseline | None = None
        #: The snapshot that the guest has resumed from, if that is an earlier run's baseline.
        self._recalled: Path | None = None

    async def start_servers(self, stack: AsyncExitStack) -> dict[str, Any]:
        """Starts the plug, the console and the control socket. The guest itself starts at `restore`.

        Returns the variables that describe the device as an ordinary site.
        """
        stack.push_async_callback(self.machine.close)
        stack.push_async_callback(self._copies.aclose)
        if source := self._options.update_source:
            server_command = shlex.join([sys.executable, "-I", update_server.__file__, source])
            (self._folder / update_server.LAUNCHER).write_text(f"exec {server_command}\n")
        if self._image.capture:
            # The copies share the original's.
            captured = Path.cwd() / CAPTURED
            captured.mkdir(exist_ok=True)
            (self._folder / proxy.LAUNCHER).write_text(self._image.capture.launcher(captured))
        plug = await serve_xor(KasaPlug(self._outlet), port=0)
        console = await self.machine.console.serve()
        # A socket's path may be only about 100 bytes long.
        commands = await asyncio.start_unix_server(
            self._handle_client, self._folder.relative_to(Path.cwd()) / control.SOCKET
        )
        for server in (plug, console, commands):
            stack.callback(server.close)
        stack.callback(asyncio.create_task(self._update_meter()).cancel)
        return {
            "folder": str(self._folder),
            "image": self._image.identity,
            "flushes": self._image.hardware.board.flushes,
            "conditions": self._conditions(),
            "ansible_host": "127.0.0.1",
            "ansible_port": self.machine.ssh_port,
            "ansible_ssh_common_args": shlex.join(self._login.ssh_options()),
            "testbed_power": {"host": "127.0.0.1", "port": _port(plug), "off_seconds": OFF_SECONDS},
            "testbed_console": f"127.0.0.1:{_port(console)}",
            "testbed_restore": {"command": shlex.join([sys.executable, "-I", control.__file__, str(self._folder)])},
        }

    def _conditions(self) -> dict[str, Any]:
        """What the records must say about how the lab runs this device."""
        if self._image.hardware.is_own:
            board = self._image.hardware.board.name
            return {"image": self._options.image, "board": board, "lab_added": self._image.added}
        return {"imitated": tool} if (tool := self._options.imitated_tool) else {}

    async def restore(self) -> None:
        """Starts the guest from its snapshot, and ends its copies."""
        await self._copies.aclose()
        self._recalled = None
        self._outlet.switch(True)
        is_original = self._snapshot == self._image.folder
        if is_original:
            (self._folder / proxy.OFFLINE).unlink(missing_ok=True)
        await self.machine.restore(self._snapshot)
        await self._await_boot()
        # Ansible's own tasks may follow, and they do not wait. A copy serves only trials, which do.
        if is_original:
            await self._login.wait(self.machine, seconds=_SYNC_SECONDS)
            await self._set_clock()

    async def _set_clock(self) -> None:
        """The clock stands still in saved memory, and apt rejects a package list that was signed later."""
        is_stale = self.machine.has_resumed and self._image.capture
        if not is_stale or await self._login.run_as_root(self.machine, f"date -s @{time.time():.0f}"):
            return
        # A boot sets the clock too, but would be a power cut to a kept device.
        if not self._options.keep:
            await self.machine.restore(self._snapshot, needs_boot=True)
            await self._await_boot()

    async def suspend(self, keep: Callable[[Path], None]) -> None:
        """Hands the guest's present state to `keep`, as a snapshot. What trials have done is not kept."""
        if self._has_had_trials or self.machine.crashed.is_set():
            return
        snapshot = self._folder / "suspended"
        try:
            await self._login.wait(self.machine, "sync", seconds=_SYNC_SECONDS)
            await self.machine.save_snapshot(snapshot)
        except (RigError, TimeoutError):
            await self.machine.save_disk(snapshot)
        keep(snapshot)

    async def _await_boot(self) -> None:
        """Waits until the guest has booted and synced its disk, or has taken up its new network card."""
        if not self.machine.has_resumed:
            await self._login.wait(self.machine, WAIT_FOR_BOOT, _BOOT_SECONDS)
        elif self._image.hardware.board.usb_network_card:
            await self._login.wait(self.machine)

    async def _go_offline(self) -> str | None:
        """Stops the proxy's downloads. Returns a line of progress for the user, if there is one."""
        (self._folder / proxy.OFFLINE).touch()
        if not self._image.capture:
            return None
        return await self._image.capture.complete(
            lambda script: self._login.wait(self.machine, shlex.join(["sh", "-c", script]), _BOOT_SECONDS)
        )

    async def _recall_baseline(self, settings: str) -> str | None:
        """Resumes the guest from a kept baseline, if there is one. Returns the folder with the controller's notes."""
        if not (entry := self.kept_baseline and await self.kept_baseline.find(settings)):
            return None
        await copy_folder(entry / CAPTURED, self._folder / CAPTURED)
        (self._folder / proxy.OFFLINE).touch()
        self._recalled = entry / START
        await self.machine.restore(self._recalled)
        await self._await_boot()
        return str(entry / NOTES)

    async def _keep_baseline(self, settings: str, notes: Path) -> None:
        # Without room in the cache, the next run is only slower.
        with suppress(RigError, OSError):
            if self.kept_baseline:
                await self.kept_baseline.keep(settings, self._folder / "copies/start", self._folder / CAPTURED, notes)

    async def _copy(self, limit: int, devices: int) -> list[dict[str, Any]]:
        """Makes up to `limit` copies of the guest's present state. `devices` lab devices share the controller."""
        await self._copies.aclose()
        copies_folder = self._folder / "copies"
        copies_folder.mkdir()
        self._copies.callback(shutil.rmtree, copies_folder)
        start = self._recalled or copies_folder / "start"
        if not self._recalled:
            await self._login.wait(self.machine, "sync" if self.machine.has_resumed else WAIT_FOR_BOOT, _BOOT_SECONDS)
            await take_snapshot(self.machine, self._login, start)
            await self._await_boot()
        capacity, disk_bytes = measure_capacity(copies_folder), 512 * (start / "disk").stat().st_blocks
        count = min(
            limit, self._options.copies or capacity.copies(devices, self._image.hardware.memory_mib << 20, disk_bytes)
        )
        sites = []
        for number in range(1, count + 1):
            (copies_folder / str(number)).mkdir()
            (copies_folder / str(number) / proxy.OFFLINE).touch()
            copy = LabDevice(self._name, self._options, self._image, start, copies_folder / str(number))
            copy.machine.crashed = self.machine.crashed
            load = {
                "crowding": capacity.crowding(count * devices),
                "fits_beside_control": capacity.crowding((number + 1) * devices) == 1,
            }
            sites.append(await copy.start_servers(self._copies) | load)
        return sites

    async def _update_meter(self) -> None:
        """Makes the meter follow the guest's work, as a real one does."""
        while True:
            before = self.machine.cpu_seconds
            await asyncio.sleep(1)
            busy = min(max(self.machine.cpu_seconds - before, 0), 1)
            self._outlet.watts = IDLE_WATTS + busy * (BUSY_WATTS - IDLE_WATTS)

    async def _handle_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with closing(writer):
            try:
                async with self._command_lock:
                    answer = {"done": await self._run_command(json.loads(await reader.readline()))}
            except (EdgelabError, OSError) as error:
                answer = {"error": str(error)}
            writer.write(json.dumps(answer).encode())

    async def _run_command(self, command: list[Any]) -> object:
        self._has_had_trials = True
        match command:
            case ["restore"]:
                await self.restore()
            case ["record"]:
                await self.machine.record()
                await self._await_boot()
            case ["go offline"]:
                return await self._go_offline()
            case ["recall baseline", settings]:
                return await self._recall_baseline(settings)
            case ["keep baseline", settings, notes]:
                await self._keep_baseline(settings, Path(notes))
            case ["control passed"]:
                # An idle guest would take time from its copies.
                self._outlet.switch(False)
                if self.kept_baseline:
                    self.kept_baseline.approve()
            case ["copy", limit, devices]:
                return await self._copy(limit, devices)
            case _:
                raise RigError(f"The lab device has no command {command}.")
        return None


def _port(server: asyncio.Server) -> int:
    return int(server.sockets[0].getsockname()[1])
