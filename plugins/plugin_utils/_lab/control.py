"""Usage: control.py FOLDER

Asks the supervisor in that folder to restore its guest. This script imports little, so it starts at once.
"""

from __future__ import annotations

import contextlib
import json
import socket
import sys
from pathlib import Path
from typing import Any

SOCKET = "control"
#: After the command "record", this folder holds the starting disk, and this file logs each later write.
RECORDED, WRITE_LOG = "recorded", "writes"
SECONDS = 1800


def request(folder: str | Path, *command: object) -> dict[str, Any]:
    """Sends a command to the supervisor. Returns the result under "done", or the failure under "error"."""
    try:
        # A socket's path may be only about 100 bytes long.
        with contextlib.chdir(folder), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(SECONDS)
            connection.connect(SOCKET)
            connection.sendall(f"{json.dumps(command)}\n".encode())
            answer = connection.makefile().read()
    except OSError as error:
        return {"error": f"The lab device does not answer ({error}). The run that started it may have ended."}
    return dict(json.loads(answer)) if answer else {"error": "The lab device ended during a command. Run again."}


if __name__ == "__main__":
    sys.exit(request(sys.argv[1], "restore").get("error"))
