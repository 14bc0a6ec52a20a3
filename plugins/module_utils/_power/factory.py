"""Opens the backend that the power options ask for."""

from __future__ import annotations

import re
import sys
from importlib import metadata

from .._errors import RigError
from .backend import Backend
from .command import CommandSwitch
from .options import PowerOptions

MIN_KASA_VERSION = (0, 13)


def open_backend(options: PowerOptions) -> Backend:
    if options.commands:
        return CommandSwitch(options, options.commands)
    _require_kasa()
    # python-kasa takes half a second to import, which only those who talk to a plug should pay.
    from .plug import Plug

    return Plug(options)


def _require_kasa() -> None:
    try:
        version = metadata.version("python-kasa")
    except metadata.PackageNotFoundError:
        version = "none"
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < MIN_KASA_VERSION:
        oldest = ".".join(map(str, MIN_KASA_VERSION))
        raise RigError(
            f"Plugs need python-kasa {oldest} or newer in the controller's Python, and {sys.executable} has {version}. "
            f"Run: {sys.executable} -m pip install 'python-kasa>={oldest}'"
        )
