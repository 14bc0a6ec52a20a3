"""The original Kasa transport: length-prefixed JSON under a running XOR, with no login."""

from __future__ import annotations

import asyncio
import itertools
import json
import operator

from .device import KasaPlug

FIRST_KEY = 171
MAX_REQUEST_BYTES = 65536


def scramble(plain: bytes) -> bytes:
    return bytes(itertools.accumulate(plain, operator.xor, initial=FIRST_KEY))[1:]


def unscramble(scrambled: bytes) -> bytes:
    return bytes(map(operator.xor, scrambled, bytes([FIRST_KEY]) + scrambled))


class XorConnection(asyncio.Protocol):
    """Answers in the read callback itself, so that no task switch lies between a request and the relay."""

    def __init__(self, device: KasaPlug) -> None:
        self._device = device
        self._pending = b""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        self.transport = transport

    def data_received(self, data: bytes) -> None:
        self._pending += data
        while len(self._pending) >= 4 and not self.transport.is_closing():
            end = 4 + int.from_bytes(self._pending[:4])
            if end > MAX_REQUEST_BYTES:
                self.transport.close()
            if len(self._pending) < end:
                return
            message, self._pending = self._pending[4:end], self._pending[end:]
            self._answer(message)

    def _answer(self, message: bytes) -> None:
        try:
            request = json.loads(unscramble(message))
        except ValueError:
            self.transport.close()
            return
        reply = scramble(json.dumps(self._device.handle(request)).encode())
        self.transport.write(len(reply).to_bytes(4) + reply)


async def serve_xor(device: KasaPlug, port: int = 0) -> asyncio.Server:
    """Listen on loopback. Port 0 takes a free one."""
    return await asyncio.get_running_loop().create_server(lambda: XorConnection(device), "127.0.0.1", port)
