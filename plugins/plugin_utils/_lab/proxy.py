"""Usage: proxy.py STORE

An HTTP proxy for an image's package sources and nothing else, on the socket that is its standard input. QEMU starts one
for each connection. It keeps each file in STORE, and never asks for it again. Files pass unchanged, so the guest checks
their signatures as usual.
"""

from __future__ import annotations

import hashlib
import json
import shutil
import socket
import sys
import tempfile
import urllib.error
import urllib.request
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import unquote

PORT = 3142
LAUNCHER = "serve-sources"
#: In the store: the real address of each source, under the address that the guest has for it.
SOURCES = "sources.json"
#: While this file is in the working directory, nothing is fetched.
OFFLINE = "offline"


def upstream_of(store: Path, address: str) -> str | None:
    """Returns the real address of a file, or None if the file is not in one of the image's sources."""
    if ".." in unquote(address).replace("\\", "/").split("/"):
        return None
    sources: dict[str, str] = json.loads((store / SOURCES).read_text())
    return next((real + address[len(ours) :] for ours, real in sources.items() if address.startswith(ours)), None)


def file_for(store: Path, address: str) -> Path:
    return store / hashlib.sha256(unquote(address).encode()).hexdigest()


def fetch(upstream: str, file: Path, begin: Callable[[str | None], object], write: Callable[[bytes], object]) -> None:
    """Downloads a file, and stores it once it is complete.

    During the download, `begin` gets the length if that is known, and then `write` gets each piece.
    """
    # This program runs isolated, where Ansible's open_url may not be found.
    opener = urllib.request.build_opener()
    with opener.open(upstream, timeout=120) as answer, tempfile.TemporaryDirectory(dir=file.parent) as aside:
        length = answer.headers["Content-Length"]
        begin(length)
        with Path(aside, "part").open("wb") as part:
            while piece := answer.read(1 << 16):
                part.write(piece)
                write(piece)
            if length not in (None, str(part.tell())):
                raise HTTPException(f"{upstream} broke off")
        Path(part.name).replace(file)


class Proxy(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 600

    def __init__(self, connection: socket.socket, store: Path) -> None:
        self._store, self._sent_headers = store, False
        super().__init__(connection, ("guest", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        upstream, file = upstream_of(self._store, self.path), file_for(self._store, self.path)
        if upstream is None:
            self._refuse(HTTPStatus.FORBIDDEN, "Not one of the image's package sources")
        elif file.exists():
            self._send_headers(str(file.stat().st_size))
            with file.open("rb") as kept:
                shutil.copyfileobj(kept, self.wfile)
        elif Path(OFFLINE).exists():
            self._refuse(HTTPStatus.NOT_FOUND, "Not among the captured files")
        else:
            self._relay(upstream, file)

    def _relay(self, upstream: str, file: Path) -> None:
        self._sent_headers = False
        try:
            fetch(upstream, file, self._send_headers, self.wfile.write)
        except urllib.error.HTTPError as error:
            self._refuse(error.code, "As the source answered")
        except (OSError, HTTPException, ValueError) as error:
            self.close_connection = True
            if not self._sent_headers:
                self._refuse(HTTPStatus.BAD_GATEWAY, f"The controller cannot reach the source: {error!a}")

    def _send_headers(self, length: str | None) -> None:
        self._sent_headers = True
        self.send_response(HTTPStatus.OK)
        self.send_header(*(("Content-Length", length) if length else ("Connection", "close")))
        self.end_headers()

    def _refuse(self, status: int, why: str) -> None:
        """Sends an error. send_error would close the connection, and lose apt's pipelined requests."""
        self.send_response(status, why)
        self.send_header("Content-Length", "0")
        self.end_headers()

    def log_message(self, *_: object) -> None:
        """Logs nothing, since QEMU joins standard error to the connection."""


if __name__ == "__main__":
    with socket.socket(fileno=0) as guest, suppress(ConnectionError):
        Proxy(guest, Path(sys.argv[1]))
