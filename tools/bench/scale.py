"""Time and memory of `update --check` and of `status` on 1,000 simulated devices, beside 100.

Each device answers at once, with 600 packages, of which 40 have a tested update. They fall into five plans.
"""

from __future__ import annotations

import json
import tempfile
from collections import Counter
from pathlib import Path

from status import STATUS, measure
from support.rollouts import last_words, passed_run

TESTED = [f"pending fix{number}:arm64 1 2" for number in range(40)]
PACKAGES = [f"package {name}{number}:arm64 1" for name, count in (("fix", 40), ("lib", 560)) for number in range(count)]
SSH = f"""#!/bin/sh
case $* in
*" -O "*) exit 0 ;;
*"id -u"*) echo 0; exit ;;
*plan-?.example*) plan=$* && plan=${{plan#*plan-}} && plan=${{plan%%.*}} ;;
esac
echo edgelab-script-started
case $(tail -n 5) in
*"(__main plan"*) sed "1,${{plan}}s/ 1 2/ 0 2/" "${{0%/*}}/pending" ;;
*"(__main progress"*) cat "${{0%/*}}/packages"; echo 'status {json.dumps(STATUS)}' ;;
*"(__main "*) printf '%s\\n' examined 'status {json.dumps(STATUS)}' ;;
*) printf '%s\\n' 0 ID=debian ;;
esac
"""


def main(folder: Path) -> None:
    passed_run(folder, TESTED)
    for name, text in (("ssh", SSH), ("pending", "\n".join(TESTED) + "\n"), ("packages", "\n".join(PACKAGES) + "\n")):
        (folder / name).write_text(text)
    (folder / "ssh").chmod(0o755)
    for kind, command in (("health", ["status"]), ("update", ["update", "--check", "-e", "update_from=tested"])):
        seconds = {}
        for devices in (100, 1000):
            addresses = [f"plan-{number % 5 + 1}.example" for number in range(devices)]
            seconds[devices], memory = measure(folder, addresses, *command)
            seen = Counter("planned" if it.get("planned") else it["status"] for it in last_words(folder, kind).values())
            print(f"{command[0]}: {dict(seen)} in {seconds[devices]:.0f} s and {memory:.0f} MB (target: 2 GB)")
        print(f"{command[0]}: {seconds[1000] / seconds[100]:.1f} times as long (target: 10)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        main(Path(name))
