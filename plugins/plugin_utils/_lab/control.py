"""Usage: control.py FOLDER

Asks the supervisor in that folder to restore its guest. Run by path and importing little, it starts at once.
"""

from __future__ import annotations

import os
import socket
import sys

SOCKET = "control"
DONE = "restored"
SECONDS = 600


def request_restore(folder: str) -> str:
    try:
        # A socket's path may be only about 100 bytes long.
        os.chdir(folder)
        with socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(SECONDS)
            connection.connect(SOCKET)
            return connection.makefile().read() or "The lab device ended while it was being restored. Run again."
    except OSError as error:
        return f"The lab device does not answer ({error}). It lasts only as long as the run that started it."


if __name__ == "__main__":
    answer = request_restore(sys.argv[1])
    sys.exit(0 if answer == DONE else answer)
