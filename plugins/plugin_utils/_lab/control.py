"""Usage: control.py FOLDER

Asks the supervisor in that folder to restore its guest. Run by path and importing little, it starts at once.
"""

from __future__ import annotations

import contextlib
import socket
import sys

SOCKET = "control"
DONE = "done"
#: After the order "record", the disk as it was is in this folder, and each write since is in this file.
RECORDED, WRITE_LOG = "recorded", "writes"
SECONDS = 600


def request(folder: str, order: str) -> str:
    try:
        # A socket's path may be only about 100 bytes long.
        with contextlib.chdir(folder), socket.socket(socket.AF_UNIX) as connection:
            connection.settimeout(SECONDS)
            connection.connect(SOCKET)
            connection.sendall(f"{order}\n".encode())
            return connection.makefile().read() or "The lab device ended while it was being restored. Run again."
    except OSError as error:
        return f"The lab device does not answer ({error}). It lasts only as long as the run that started it."


if __name__ == "__main__":
    answer = request(sys.argv[1], "restore")
    sys.exit(0 if answer == DONE else answer)
