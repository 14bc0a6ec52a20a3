"""Time and memory of `recover --check` on 300 simulated devices, against one bare `raw` task that takes as long.

A tenth of the devices do not answer. The others answer at once, and take SECONDS over their examination.
"""

from __future__ import annotations

import json
import os
import subprocess
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from fleet import megabytes
from support.playbooks import environment, only_run, start, valid_records

DEVICES = 300
#: What the examination of a lab guest takes. That of a stock system takes longer, which favours the ratio.
SECONDS = int(os.environ.get("EXAMINATION_SECONDS", "11"))
STATUS = {
    "hardened": True,
    "version": "0.1.0+0000000",
    "self_repairs": [{"time": "2026-12-01T03:14:15Z", "sound": True, "repairs": ["reinstall"]}],
    "boot_fallbacks": [],
    "attempts_used": 0,
    "reboot_pending": False,
    "reboot_reason": None,
    "unclean_shutdowns": ["2026-12-01T03:12:00Z"],
    "last_shutdown_unclean": True,
    "under_voltage": False,
}
SSH = f"""#!/bin/sh
case $* in
*" -O "*) exit 0 ;;
*gone.example*) sleep 3; echo "ssh: connect to host gone.example port 22: No route to host" >&2; exit 255 ;;
*"id -u"*) echo 0; exit ;;
*examine*) sleep {SECONDS}; exit ;;
esac
echo edgelab-script-started
case $(cat) in
*"(__main examine"*) sleep {SECONDS}; printf '%s\\n' examined 'status {json.dumps(STATUS)}' ;;
*) printf '%s\\n' 0 ID=debian ;;
esac
"""
BARE = "- {hosts: all, gather_facts: false, tasks: [raw: examine]}\n"


def measure(folder: Path, addresses: Sequence[str], playbook: str | Path, *arguments: str) -> tuple[float, float]:
    """Runs the playbook with the folder's stand-in for ssh. Returns its seconds and its most megabytes."""
    hosts = {
        f"pi-{number}": {"ansible_host": address, "ansible_ssh_executable": str(folder / "ssh")}
        for number, address in enumerate(addresses)
    }
    started, most = time.monotonic(), 0.0
    process: subprocess.Popen[str] = start(folder, playbook, hosts, *arguments, env=environment(BENCH=str(folder)))
    reader = threading.Thread(target=process.communicate)
    reader.start()
    while reader.is_alive():
        most = max(most, megabytes(folder))
        reader.join(5)
    return time.monotonic() - started, most


def main(folder: Path) -> None:
    (folder / "ssh").write_text(SSH)
    (folder / "ssh").chmod(0o755)
    (folder / "bare.yml").write_text(BARE)
    addresses = ["gone.example" if number % 10 == 0 else "pi.example" for number in range(DEVICES)]
    bare, _ = measure(folder, addresses, folder / "bare.yml")
    ours, memory = measure(folder, addresses, "recover", "--check")
    seen = Counter((it["status"], "condition" in it) for it in valid_records(only_run(folder)))
    print(f"status: {ours:.0f} s against {bare:.0f} s, or {ours / bare:.2f} times (target: 1.5), in {memory:.0f} MB")
    print(f"status: {seen['healthy', True]} healthy with their history, and {seen['unreachable', False]} unreachable")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
