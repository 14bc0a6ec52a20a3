"""Asks the lab for copies of a device, and reads its answer."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._errors import RigError
from ...module_utils._power.options import parse_power
from .._lab import control
from .._trial.experiment import Copy


def order_copies(folder: str, most: int, task_vars: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the variables of each copy. They start from the state that the device in that folder has now."""
    devices = sum("testbed_lab" in task_vars["hostvars"][host] for host in task_vars["ansible_play_hosts"])
    answer = control.request(folder, "copy", most, max(1, devices))
    if "error" in answer:
        raise RigError(answer["error"])
    return list(answer["done"])


def read_copies(sites: Sequence[Mapping[str, Any]]) -> list[Copy]:
    return [
        Copy(
            port=int(site["ansible_port"]),
            power=parse_power(site["testbed_power"]),
            console=str(site["testbed_console"]),
            restore=str(site["testbed_restore"]["command"]),
            folder=Path(site["folder"]),
            crowding=float(site["crowding"]),
        )
        for site in sites
    ]
