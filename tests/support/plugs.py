"""An emulated plug or strip in a background thread.

    with EmulatedPlug("tapo", aliases=["pi-01", "pi-02"]) as plug:
        plug.options                      # testbed_power, for the first outlet
        plug.outlets[0].stuck = True
        plug.faults.lost_requests = 1
        plug.hangs_up = True              # after each reply, as a P100 does
        plug.log                          # RelayCommand(time, alias, on)

Each has a loopback address of its own, because discovery uses fixed UDP ports.
"""

import asyncio
import contextlib
import json
import logging
import secrets
import socket
import threading
import time

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.plug.device import MAC
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.plug.xor import XorConnection
from support.plug_kasa import KasaDevice, Lost, StickableOutlet
from support.plug_tapo import TapoDevice

USERNAME = "Owner@site.example"
PASSWORD = "emulated-Secret-7"
# Each kind's device, and its KLAP version.
KINDS = {"xor": (KasaDevice, None), "klap1": (KasaDevice, 1), "klap2": (KasaDevice, 2), "tapo": (TapoDevice, 2)}
# How long the end of a connection takes to reach the client. On loopback it would arrive with the reply.
HANG_UP_SECONDS = 0.05


def wait_until(condition, seconds=30):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, f"still not so after {seconds} s"
        time.sleep(0.01)


class Discovery(asyncio.DatagramProtocol):
    def __init__(self, plug):
        self._plug = plug

    def connection_made(self, transport):
        self._transport = transport

    def datagram_received(self, data, sender):
        plug = self._plug
        plug.datagrams += 1
        if plug.advertises and self._transport.get_extra_info("sockname")[1] == 20002:
            scheme = {"is_support_https": False, "encrypt_type": plug.advertises, "http_port": plug.port, "lv": 2}
            result = {"device_type": "SMART.TAPOPLUG", "device_model": "P110(emulated)", "device_id": "0"}
            result |= {"ip": plug.host, "mac": MAC, "mgt_encrypt_schm": scheme}
            self._transport.sendto(bytes(16) + json.dumps({"error_code": 0, "result": result}).encode(), sender)


class PlugConnection(XorConnection):
    def _answer(self, message):
        with contextlib.suppress(Lost):
            super()._answer(message)
        self._device.after_reply(self.transport)


class EmulatedPlug:
    """`advertises` is the encryption named in unicast discovery; None is a network that drops UDP."""

    def __init__(self, kind="xor", aliases=("pi-01",), on_switch=None, port=0):
        family, self._klap_version = KINDS[kind]
        self.outlets = [StickableOutlet(alias, on_switch=on_switch) for alias in aliases]
        self.device = family(self.outlets)
        self.faults, self.log = self.device.faults, self.device.log
        self.host = "127." + ".".join(str(1 + secrets.randbelow(254)) for _ in range(3))
        self.port = port
        self.advertises = "KLAP" if self._klap_version else None
        self.datagrams = 0
        self.requests = []
        self.klap = None
        self.hangs_up = False
        self._connections = []

    @property
    def options(self):
        login = {"username": USERNAME, "password": PASSWORD} if self.klap else {}
        outlet = {"outlet": self.outlets[0].alias} if self.device.is_strip else {}
        return {"host": self.host, "port": self.port, **login, **outlet}

    @property
    def switched(self):
        """The relay commands received, as booleans."""
        return [command.on for command in self.log]

    def handle(self, request):
        self.requests.append(request)
        return self.device.handle(request)

    def after_reply(self, transport):
        """A plug that hangs up says nothing of it beforehand, and never reads the next request."""
        if self.hangs_up:
            transport.pause_reading()
            self._loop.call_later(HANG_UP_SECONDS, transport.close)

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self._wait(self._start())
        return self

    def __exit__(self, *exception):
        self._wait(self._stop())
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(10)
        self._loop.close()

    def call(self, function, *arguments):
        """Run a function in the plug's thread."""

        async def call():
            return function(*arguments)

        return self._wait(call())

    def drop_connections(self):
        self._wait(self._drop())

    def go_offline(self):
        self._wait(self._go_offline())

    def come_online(self):
        self._wait(self._listen())

    def _wait(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result(30)

    async def _start(self):
        self._accept = self._web_server() if self._klap_version else lambda: PlugConnection(self)
        self._bind()
        await self._listen()
        self._udp = [
            (await self._loop.create_datagram_endpoint(lambda: Discovery(self), (self.host, port)))[0]
            for port in (self.port, 20002, 20004)
        ]

    def _web_server(self):
        # Imported here to spare the users of a plain XOR plug the wait.
        from aiohttp import web
        from support.plug_klap import Klap

        self.klap = Klap(self, self._klap_version, USERNAME, PASSWORD)

        async def answer(request):
            try:
                return await self.klap(request)
            finally:
                if request.transport:
                    self.after_reply(request.transport)

        # Finding the transport sends XOR and TLS to this port, which is no news.
        quiet = logging.Logger("emulated plug", logging.CRITICAL)
        return web.Server(answer, access_log=None, logger=quiet, handler_cancellation=True)

    def _bind(self):
        self._socket = socket.socket()
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        self._socket.bind((self.host, self.port))
        self.port = self._socket.getsockname()[1]

    async def _listen(self):
        def accept():
            self._connections.append(self._accept())
            return self._connections[-1]

        self._server = await self._loop.create_server(accept, sock=self._socket)

    async def _drop(self):
        for connection in self._connections:
            if transport := getattr(connection, "transport", None):
                transport.abort()
        self._connections.clear()

    async def _go_offline(self):
        """Keep the port, but refuse connections."""
        self._server.close()
        await self._drop()
        self._bind()

    async def _stop(self):
        self._server.close()
        self._socket.close()
        await self._drop()
        for transport in self._udp:
            transport.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
