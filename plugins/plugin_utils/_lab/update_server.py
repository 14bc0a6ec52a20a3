"""Usage: update_server.py FOLDER

Serves the folder's files over HTTP on the socket that is its standard input. QEMU starts one for each connection.
"""

from __future__ import annotations

import os
import socket
import sys
from contextlib import suppress
from http import HTTPStatus
from http.server import SimpleHTTPRequestHandler
from pathlib import Path
from typing import Any

ADDRESS = "10.0.2.100"
LAUNCHER = "serve-updates"


class Handler(SimpleHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    timeout = 600

    def send_head(self) -> Any:
        with suppress(ValueError, OSError):
            file = Path(os.path.realpath(self.translate_path(self.path)))
            if file.is_relative_to(self.directory) and file.is_file():
                return super().send_head()
        # send_error would close the connection, with a client's pipelined requests in it.
        self.send_response(HTTPStatus.NOT_FOUND)
        self.send_header("Content-Length", "0")
        self.end_headers()
        return None

    def log_message(self, *_: object) -> None:
        """Logs nothing, since QEMU joins standard error to the connection."""


if __name__ == "__main__":
    with socket.socket(fileno=0) as connection, suppress(ConnectionError):
        Handler(connection, (ADDRESS, 0), None, directory=os.path.realpath(sys.argv[1]))  # type: ignore[arg-type]
