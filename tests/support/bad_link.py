"""Usage: bad_link.py BYTES_A_SECOND DROP_AFTER_BYTES LOG COMMAND...

An ssh ProxyCommand. It passes its input to the command at that rate. After that many bytes it ends, and notes
that in LOG.
"""

import os
import subprocess
import sys
import time
from pathlib import Path

rate, left, log = int(sys.argv[1]), int(sys.argv[2]), Path(sys.argv[3])
with subprocess.Popen(sys.argv[4:], stdin=subprocess.PIPE, bufsize=0) as server:
    while (data := os.read(0, 16384)) and (left := left - len(data)) > 0:
        server.stdin.write(data)
        time.sleep(len(data) / rate)
    if left <= 0:
        with log.open("a") as file:
            file.write("dropped\n")
