"""The work folder on a device, and the calls that run in it."""

from __future__ import annotations

import shlex
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

from ...module_utils._errors import InputError
from .._device.detached import INTERRUPTED, Detached, StillRunningError
from .._device.shell import Shell, UnreachableError, retry_until_reachable
from .._paths import FILES
from .job import NoFigureError, Output

_NAME = "edgelab-testbed-work"
_CALL_SECONDS = 6 * 3600
# A live run touches one of these paths every second, which tells it from a run that was killed.
_CHECK_FOLDER = """
cd "$parent" 2>/dev/null && [ -w . ] || exit 0
is_busy() { [ -n "$(find "$name" "$name/job/followed" -maxdepth 0 -mmin -0.2 2>/dev/null)" ]; }
if is_busy && sleep 15 && is_busy; then echo busy; else echo "$PWD/$name"; fi
"""


class WorkFolder:
    def __init__(self, shell: Shell, put: Callable[[Path, str], None], log: IO[str]) -> None:
        self._shell, self._put, self._log = shell, put, log
        self._folder = ""

    @contextmanager
    def opened(self, parent: str | None) -> Iterator[None]:
        """Makes the folder, in place of any that a killed run has left, and removes it afterwards."""
        answer = self._shell(f"parent={shlex.quote(parent) if parent else '$HOME'} name={_NAME}{_CHECK_FOLDER}").lines
        if not answer:
            raise InputError(
                f"The login cannot write to {parent or 'its home'}. Make that folder, or correct its owner."
            )
        if answer[-1] == "busy":
            raise InputError("Another run is measuring this device, which would spoil both. Wait for that run to end.")
        self._folder = answer[-1]
        self._clear()
        retry_until_reachable(self._shell, f"mkdir -p -m 700 {self._quoted} && mkdir {self._quoted}/sent")
        try:
            yield
        except UnreachableError:
            raise
        except BaseException:
            with suppress(UnreachableError):
                self._clear()
            raise
        self._clear()

    def send(self, source: Path, into: str = "sent") -> None:
        """Sends a file, or a folder with all that it holds."""
        target = f"{self._folder}/{into}/{source.name}"
        if source.is_file():
            retry_until_reachable(lambda path: self._put(source, path), target)
        elif source.name != "__pycache__":
            retry_until_reachable(self._shell, f"mkdir -p {shlex.quote(target)}")
            for child in source.iterdir():
                self.send(child, f"{into}/{source.name}")

    def call(self, call: Sequence[str], *, tethered: bool = False) -> Output:
        """Runs a function of files/measure, again if it is interrupted. Raises NoFigureError if it fails."""
        parts = (path.read_text(encoding="utf-8") for path in sorted((FILES / "measure").glob("*.sh")))
        script = "\n".join([f"WORK={self._quoted}", *parts, f"main {shlex.join(call)}\n"])
        for _ in range(3):
            try:
                status, lines, stderr = self._job.run(script, _CALL_SECONDS, lambda _: None, tethered=tethered)
            except StillRunningError:
                self._job.stop()
                raise NoFigureError(f"the tool did not end within {_CALL_SECONDS // 3600} hours") from None
            log = stderr.splitlines()
            print(f"--- {shlex.join(call)}", *filter(None, lines), *log, sep="\n", file=self._log, flush=True)
            if status != INTERRUPTED:
                return _require_success(status, _parse_output(lines, log))
        raise NoFigureError("the tool was interrupted three times")

    def _clear(self) -> None:
        self._job.stop()
        retry_until_reachable(self._shell, f"rm -rf {self._quoted}")

    @property
    def _job(self) -> Detached:
        return Detached(self._shell, f"{self._folder}/job")

    @property
    def _quoted(self) -> str:
        return shlex.quote(self._folder)


def _parse_output(lines: Sequence[str], log: Sequence[str]) -> Output:
    facts: dict[str, list[str]] = defaultdict(list)
    for line in lines:
        if line.startswith("@"):
            name, _, value = line[1:].partition(" ")
            facts[name].append(value.strip())
    return Output("\n".join(line for line in lines if line and not line.startswith("@")), dict(facts), log)


def _require_success(status: int, output: Output) -> Output:
    if not status:
        return output
    what, _, code = (output.fact("failed") or f"the tool {status}").rpartition(" ")
    raise NoFigureError(output.fact("error") or f"{what} failed with status {code}: {output.error_summary}")
