"""A serial console on a TCP port that stays open while the device is off."""

from __future__ import annotations

import asyncio
import re
from contextlib import suppress

from .._boot_symptoms import console_lines

BACKLOG_BYTES = 1 << 20
TAIL_BYTES = 2000
_SYSTEMD = re.compile(rb"Welcome to |  OK  ")


class Console:
    """An output-only console. As with a cable, a client gets no output from before it connected."""

    def __init__(self) -> None:
        self._clients: set[asyncio.StreamWriter] = set()
        #: The newest output, with the lab's own notes.
        self.backlog = bytearray()
        #: Set when systemd prints its greeting or a unit's status.
        self.systemd_started = asyncio.Event()

    @property
    def tail(self) -> str:
        return self.backlog[-TAIL_BYTES:].decode(errors="replace")

    @property
    def last_line(self) -> str:
        return "".join(console_lines(self.backlog[-TAIL_BYTES:])[-1:])[:100]

    def write(self, data: bytes) -> None:
        if _SYSTEMD.search(self.backlog[-16:] + data):
            self.systemd_started.set()
        self.backlog += data
        del self.backlog[:-BACKLOG_BYTES]
        for client in self._clients:
            if not client.is_closing() and client.transport.get_write_buffer_size() < BACKLOG_BYTES:
                client.write(data)

    def note(self, text: str) -> None:
        self.write(f"\r\n[lab] {text}\r\n".encode())

    async def serve(self) -> asyncio.Server:
        return await asyncio.start_server(self._handle_client, "127.0.0.1", 0)

    async def _handle_client(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self._clients.add(writer)
        try:
            with suppress(ConnectionError):
                while await reader.read(4096):
                    pass
        finally:
            self._clients.remove(writer)
            writer.close()
