"""Runs a script on the device in the background, so that a lost connection does not interrupt the script."""

from __future__ import annotations

import shlex
import time
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from ...module_utils._errors import RigError
from .shell import Result, Shell, retry_until_reachable

#: The exit code of a script that was ended from outside.
INTERRUPTED = -1
_FOLLOW_SECONDS = 10

# After a reboot, the pid in the file may belong to another process.
_FUNCTIONS = """
read -r boot </proc/sys/kernel/random/boot_id
is_running() {
    [ ! -e "$job/done" ] && read -r pid pid_boot 2>/dev/null <"$job/pid" && [ "$pid_boot" = "$boot" ] &&
        kill -0 "$pid" 2>/dev/null
}
pause() { flock -w 1 "$job/lock" true 2>/dev/null || [ $? = 1 ] || sleep 1; }
stop() {
    if is_running; then kill -TERM "-$pid"; fi
    for _ in $(seq 30); do if is_running; then pause; fi; done
    if is_running; then kill -KILL "-$pid"; fi
}
"""
# After a signal, the runner waits for the script to clean up, and then records no exit code.
_RUNNER = """
cd "${0%/*}" && exec 9>lock && read -r boot </proc/sys/kernel/random/boot_id || exit
flock 9
trap exit TERM
echo "$$ $boot" >pid
(cd / && exec sh "${0%/*}/script") >lines 2>log 9>&-
echo $? >done
"""
# A unit of its own outlasts a logout even where systemd kills what a session leaves behind.
# The start request is sent again when its answer is lost, and by then the script may have ended.
_START = """
if ! is_running && ! { [ -s "$job/pid" ] && [ -e "$job/order-$order" ]; }; then
    rm -rf "$job" && mkdir -m 700 "$job" && printf %s "$script" >"$job/script" && : >"$job/order-$order" || exit
    printf %s "$runner" >"$job/runner"
    if [ "$(id -u)" != 0 ] || [ -z "$(systemd-run --version 2>/dev/null)" ] ||
        ! systemd-run -q --collect --setenv="PATH=$PATH" --setenv="HOME=$HOME" $properties \\
            /bin/sh "$job/runner" 2>/dev/null; then
        setsid /bin/sh "$job/runner" >/dev/null 2>&1 </dev/null &
    fi
    for _ in $(seq 500); do [ -s "$job/pid" ] || sleep 0.02; done
fi
"""
# The empty lines are keepalives: a shell notices a closed connection only when it writes.
# A script makes the file "news" to have its lines read at once.
_FOLLOW = """
for _ in $(seq "$seconds"); do
    is_running && ! rm "$job/news" 2>/dev/null || break
    : >"$job/followed"
    echo
    pause
done
if is_running; then echo running; else echo "ended $(cat "$job/done" 2>/dev/null)"; fi
cat "$job/lines" 2>/dev/null
"""
_RESTARTS = "-p Restart=on-abnormal -p OOMPolicy=continue"
_STOP_ON_DISCONNECT = "trap 'stop >/dev/null 2>&1; exit' PIPE HUP INT TERM\n"


class StillRunningError(RigError):
    """The script has exceeded its time limit."""


@dataclass(frozen=True)
class Detached:
    shell: Shell
    folder: str
    #: How long the device may stay silent, if that is longer than usual.
    patience: float | None = None
    #: Whether the script goes on from where it was, so that systemd may start it again after it is killed.
    is_resumable: bool = False

    def run(self, script: str, seconds: int, watch: Callable[[list[str]], None], *, tethered: bool = False) -> Result:
        """Runs the script to its end. If a script is already running in the folder, follows that one instead.

        `watch` gets the new lines every few seconds. A `tethered` script is stopped when its connection closes.
        """
        deadline, shown = time.monotonic() + seconds, list[str]()
        trap = _STOP_ON_DISCONNECT if tethered else ""
        follow = f"seconds={seconds if tethered else _FOLLOW_SECONDS}{_FOLLOW}"
        start = f"order={uuid.uuid4().hex} properties='{_RESTARTS if self.is_resumable else ''}' "
        start += f"script={shlex.quote(script)} runner={shlex.quote(_RUNNER)}{_START}"
        while True:
            state, *lines = _skip_keepalives(self._send(f"{trap}{start}{follow}"))
            # A script that was started again has new lines.
            watch(lines[len(shown) :] if lines[: len(shown)] == shown else lines)
            start, shown = "", lines
            if state != "running":
                status = state.removeprefix("ended").strip()
                log = self._send('cat "$job/log"; rm -rf "$job"')
                return Result(int(status) if status.isdecimal() else INTERRUPTED, lines, "\n".join(log))
            if time.monotonic() > deadline:
                raise StillRunningError(
                    f"The job on the device is still running after {seconds // 60} minutes. See {self.folder}/log."
                )

    def stop(self) -> None:
        self._send("stop")

    def _send(self, script: str) -> list[str]:
        text = f"job={shlex.quote(self.folder)}{_FUNCTIONS}{script}"
        return retry_until_reachable(self.shell, text, self.patience).lines


def _skip_keepalives(lines: list[str]) -> list[str]:
    return next((lines[index:] for index, line in enumerate(lines) if line), ["ended"])
