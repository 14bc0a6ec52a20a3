"""Puts together the shell text that runs an updater's verbs on a device."""

from __future__ import annotations

import shlex
from collections.abc import Mapping

from .._paths import FILES

STATE_FOLDER = "/var/lib/edgelab-testbed"


def names() -> list[str]:
    return sorted(path.stem for path in (FILES / "updaters").glob("*.sh"))


def assemble(updater: str, settings: Mapping[str, str], *calls: str) -> str:
    """Each call is a verb with its arguments; the first one to fail ends the script."""
    parts = [*sorted((FILES / "updaters" / "common").glob("*.sh")), FILES / "updaters" / f"{updater}.sh"]
    return "\n".join(
        [
            # A variable of the same name in the device's environment must not pass for one of ours.
            "unset ROOT BASELINE SERVICES CHECKS FROZEN UPGRADE RETRY_FAILED NOW CLOCK_LAG",
            *(f"{name}={shlex.quote(value)}" for name, value in settings.items()),
            *(part.read_text(encoding="utf-8") for part in parts),
            # The script arrives on standard input, which the tools that it runs must not read.
            " && ".join(f"(main {shlex.join(call.split())} </dev/null)" for call in calls),
            "exit\n",
        ]
    )
