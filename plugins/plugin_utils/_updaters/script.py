"""Puts together the shell text that runs an updater's verbs on a device."""

from __future__ import annotations

import re
import shlex
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from ...module_utils._errors import InputError
from .._paths import FILES
from .._values import refuse, text

STATE_FOLDER = "/var/lib/edgelab-testbed"
HARDEN_FOLDER = "/var/lib/edgelab-harden"
#: The bound on anything that installs packages. A Pi can take hours over a large update.
LONG_SECONDS = 6 * 3600
#: The bound on a try of boot files, with the boot before it and the boot after a failure.
TRY_SECONDS = 40 * 60
#: The exit status of stage with no update.
NOTHING_PENDING = 3
_FUNCTIONS = ("packages", "stage", "update", "examine", "ladder")
_DEFINITION = re.compile(r"(?m)(?:^|[;}])\s*(\w+)\s*\(\s*\)")


def names() -> list[str]:
    return sorted(path.parent.name for path in (FILES / "updaters").glob("*/update.sh"))


def read_updater(name: str, value: object) -> str:
    """A built-in updater's name, or the absolute path of a user's script."""
    if value in names():
        return str(value)
    try:
        path = str(Path(text(name, value)).expanduser().absolute())
        syntax = subprocess.run(["sh", "-n"], input=_source(path), capture_output=True, text=True, timeout=60)
    except (OSError, RuntimeError, ValueError):
        refuse(name, value, f"one of: {', '.join(names())}; or to the path of a readable script, in UTF-8")
    if syntax.returncode:
        raise InputError(f"The updater {path} is not POSIX sh ({syntax.stderr.strip()}). Mend that line.")
    ours = _DEFINITION.findall("".join(map(_source, ("common", "provision", "rollout", "status"))))
    if reserved := [it for it in _DEFINITION.findall(_source(path)) if it.startswith("__") and it in ours]:
        raise InputError(f"The updater {path} defines {reserved[0]}, which is a private name of ours. Rename it.")
    require_functions(path, _FUNCTIONS, "docs/how-to/own-updater.md says what each does.")
    return path


def defines(updater: str, function: str) -> bool:
    return function in _DEFINITION.findall(_source(updater))


def require_functions(updater: str, functions: Sequence[str], advice: str) -> None:
    if missing := [function for function in functions if not defines(updater, function)]:
        raise InputError(f"The updater {updater} does not define {', '.join(missing)}. {advice}")


def assemble(updater: str, settings: Mapping[str, str], *calls: str, parts: Sequence[str] = ()) -> str:
    """The script that makes the calls. Each is a verb with its arguments; the first to fail ends the script.

    `parts` names the folders of further verbs, which only some jobs need.
    """
    # The script arrives on standard input, which the tools that it runs must not read.
    run = " && ".join(f"(__main {shlex.join(call.split())} </dev/null)" for call in calls)
    return "\n".join(
        [
            # A variable of the same name in the device's environment must not pass for one of ours.
            "unset ROOT STORE BASELINE SERVICES CHECKS FROZEN UPGRADE RETRY_FAILED NOW CLOCK_LAG WAIT_SECONDS",
            "unset MEMORY_NAME IS_ROLLBACK IS_SELF_REPAIR IS_ABOUT_TO_BOOT RESTORE CHECK_NAMES LOOKING ROOM_FOR",
            "unset IS_ROLLOUT INBOX IS_CHECK HONEST_DISK MAY_REBOOT",
            *(f"{name}={shlex.quote(value)}" for name, value in settings.items()),
            *(functions_of(updater, parts), run, "exit\n"),
        ]
    )


def functions_of(updater: str, parts: Sequence[str] = ()) -> str:
    """The part of a script that is the same for all calls."""
    return "\n".join(map(_source, ("common", *parts, updater)))


def _source(updater: str) -> str:
    """A user's file, less the byte-order mark and carriage returns of Windows; or the files of a built-in folder."""
    paths = [Path(updater)] if "/" in updater else sorted((FILES / "updaters" / updater).glob("*.sh"))
    return "\n".join(path.read_text(encoding="utf-8-sig") for path in paths)
