"""The processes that an examination of a sound device starts, beside commit bc58116 or the one that RELEASE names.

They are counted by the pid counter of the container's own namespace, so subshells and the tools' children count too.
"""

from __future__ import annotations

import contextlib
import io
import os
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import read_examinations
from support.containers import IMAGES, Container
from support.playbooks import CHECKOUT
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_WHOLE, NO_SYNC

RELEASE = os.environ.get("RELEASE", "bc58116")
TARGET = 1 / 3
PI_FIXTURES = (CHECKOUT / "tests/integration/updaters/pi_fixtures.sh").read_text()
PI = replace(IMAGES["debian-13"], script=f"{APT_FIXTURES}\n{PI_FIXTURES}\noffer_kernels; {NO_SYNC}")
DEVICES = {"a small container": APT_WHOLE, "one with a Pi's boot files": PI}
COUNTING = """read -r _ _ _ _ first_pid </proc/loadavg
trap 'read -r _ _ _ _ last_pid </proc/loadavg; echo $((last_pid - first_pid))' EXIT
"""


def functions_at(commit: str) -> str:
    def git(*arguments: str) -> str:
        return subprocess.check_output(["git", *arguments], cwd=CHECKOUT, text=True)

    listings = (git("ls-tree", "--name-only", commit, f"files/updaters/{folder}/") for folder in ("common", "apt"))
    return "\n".join(git("show", f"{commit}:{path}") for listing in listings for path in listing.split())


def count(container: Container, functions: str, settings: Mapping[str, str]) -> int:
    text = script.assemble("apt", settings, "examine").replace(script.functions_of("apt"), functions)
    *lines, processes = container.pipe(COUNTING + text, check=True).stdout.splitlines()
    if findings := read_examinations(lines)[-1].findings:
        raise SystemExit(f"The container is not sound: {findings}")
    return int(processes)


def examinations(container: Container, functions: str) -> Iterator[tuple[str, int]]:
    yield "with no baseline", count(container, functions, {})
    updater = Updater(container, "apt")
    with contextlib.redirect_stdout(io.StringIO()):
        updater.begin_trial()
    settings = updater.settings | {"MEMORY_NAME": "bench"}
    yield "a trial's first", count(container, functions, settings)
    yield "a later one, with nothing changed", count(container, functions, settings)
    with contextlib.redirect_stdout(io.StringIO()):
        updater.run("update")
    yield "a later one, after the update", count(container, functions, settings)


def main() -> None:
    for device, image in DEVICES.items():
        sides = []
        for functions in (functions_at(RELEASE), script.functions_of("apt")):
            with Container(image) as container:
                sides.append(dict(examinations(container, functions)))
        before, now = sides
        for name, processes in now.items():
            ratio = processes / before[name]
            print(
                f"examination, {device}, {name}: {processes} processes against {before[name]}, or {ratio:.2f};",
                f"the target of {TARGET:.2f} is {'met' if ratio <= TARGET else 'MISSED'}",
                flush=True,
            )


if __name__ == "__main__":
    main()
