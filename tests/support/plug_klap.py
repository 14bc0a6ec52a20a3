"""The plug's side of KLAP, versions 1 and 2, written apart from python-kasa's."""

import asyncio
import hashlib
import json
import secrets

from aiohttp import web
from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes
from support.plug_kasa import Lost


def digest(name, *parts):
    return hashlib.new(name, b"".join(parts)).digest()


class Session:
    def __init__(self, version, secret, client_seed):
        self.seed = secrets.token_bytes(16)
        self.greeting = digest("sha256", client_seed, self.seed if version == 2 else b"", secret)
        self.proof = digest("sha256", self.seed, client_seed if version == 2 else b"", secret)
        self.proven = False
        material = client_seed + self.seed + secret
        self._key = digest("sha256", b"lsk", material)[:16]
        self._iv = digest("sha256", b"iv", material)[:12]
        self._signing = digest("sha256", b"ldk", material)[:28]

    def _cipher(self, sequence):
        return Cipher(algorithms.AES(self._key), modes.CBC(self._iv + sequence))

    def open(self, sequence, message):
        if message[:32] != digest("sha256", self._signing, sequence, message[32:]):
            raise web.HTTPForbidden
        padded = self._cipher(sequence).decryptor().update(message[32:])
        return json.loads(padded[: -padded[-1]])

    def seal(self, sequence, reply):
        plain = json.dumps(reply).encode()
        padding = 16 - len(plain) % 16
        body = self._cipher(sequence).encryptor().update(plain + bytes([padding]) * padding)
        return digest("sha256", self._signing, sequence, body) + body


class Klap:
    def __init__(self, device, version, username, password):
        inner, outer = ("sha1", "sha256") if version == 2 else ("md5", "md5")
        self.secret = digest(outer, digest(inner, username.encode()), digest(inner, password.encode()))
        self.sessions = {}
        self.handshake_error = None
        self._device = device
        self._version = version

    async def __call__(self, request):
        body = await request.read()
        if self.handshake_error:
            # Such firmware has no KLAP, and answers the AES handshake with its code.
            if request.path != "/app":
                raise web.HTTPNotFound
            return web.json_response({"error_code": self.handshake_error})
        if request.path == "/app/handshake1":
            name = secrets.token_hex(16)
            session = self.sessions[name] = Session(self._version, self.secret, body)
            cookie = {"Set-Cookie": f"TP_SESSIONID={name};TIMEOUT=86400"}
            return web.Response(body=session.seed + session.greeting, headers=cookie)
        session = self.sessions.get(request.cookies.get("TP_SESSIONID"))
        if session and request.path == "/app/handshake2" and body == session.proof:
            session.proven = True
            return web.Response()
        if not (session and session.proven and request.path == "/app/request"):
            raise web.HTTPForbidden
        sequence = int(request.query["seq"]).to_bytes(4, signed=True)
        try:
            return web.Response(body=session.seal(sequence, self._device.handle(session.open(sequence, body))))
        except Lost:
            await asyncio.Event().wait()
