"""Gives a lab device its orders, and reads its answers."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from ...module_utils._errors import RigError
from ...module_utils._power.options import parse_power
from .._lab import control
from .._lab.kept_baseline import CAPTURED
from .experiment import Copy, Experiment


def begin_offline(site: Mapping[str, Any], experiment: Experiment) -> None:
    """Ends the device's access to its package sources, and notes for the records how the lab runs it."""
    if news := order(site, "go offline"):
        experiment.show(news)
    experiment.state.common.setdefault("conditions", {}).update(site["conditions"])
    experiment.save()


def downloaded_files(site: Mapping[str, Any]) -> list[Path]:
    """The packages and lists that the lab's proxy has served to the device in this run."""
    return [file for file in Path(site["folder"], CAPTURED).glob("*") if file.is_symlink()]


def order_copies(site: Mapping[str, Any], most: int, task_vars: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Returns the variables of each copy. They start from the state that the device has now."""
    devices = sum("testbed_lab" in task_vars["hostvars"][host] for host in task_vars["ansible_play_hosts"])
    return list(order(site, "copy", most, max(1, devices)))


def order(site: Mapping[str, Any], *words: object) -> Any:
    answer = control.request(site["folder"], *words)
    if "error" in answer:
        raise RigError(answer["error"])
    return answer["done"]


def read_copies(sites: Sequence[Mapping[str, Any]]) -> list[Copy]:
    return [
        Copy(
            port=int(site["ansible_port"]),
            power=parse_power(site["testbed_power"]),
            console=str(site["testbed_console"]),
            restore=str(site["testbed_restore"]["command"]),
            folder=Path(site["folder"]),
            crowding=float(site["crowding"]),
            fits_beside_control=bool(site["fits_beside_control"]),
        )
        for site in sites
    ]
