"""Usage: control.py FOLDER

Asks the supervisor in that folder to restore its guest. Run by path and importing little, it starts at once.
"""

from __future__ import annotations

import contextlib
import json
import socket
import sys
from pathlib import Path
from typing import Any

SOCKET = "control"
#: After the order "record", the disk as it was is in this folder, and each write since is in this file.
RECORDED, WRITE_LOG = "recorded", "writes"
SECONDS = 1800


def request(folder: str | Path, *order: object) -> dict[str, Any]:
    """Returns what has come of the order, under "done", or why it failed, under "error"."""
    try:
        # A socket's path may be only about 100 bytes long.
        with contextlib.chdir(folder), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(SECONDS)
            connection.connect(SOCKET)
            connection.sendall(f"{json.dumps(order)}\n".encode())
            answer = connection.makefile().read()
    except OSError as error:
        return {"error": f"The lab device does not answer ({error}). It lasts only as long as the run that started it."}
    return (
        dict(json.loads(answer)) if answer else {"error": "The lab device ended in the midst of an order. Run again."}
    )


if __name__ == "__main__":
    sys.exit(request(sys.argv[1], "restore").get("error"))
