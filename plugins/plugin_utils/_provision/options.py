"""Validates and defaults the variables of the roles stack and kernel."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass

from .._values import flag, optional, refuse

NAMES = ("kernel_hold", "kernel_series", "stack_pause_updates")


@dataclass(frozen=True)
class KernelOptions:
    #: None leaves the kernel alone.
    series: str | None
    hold: bool


def read_kernel(variables: Mapping[str, object]) -> KernelOptions:
    # An empty value may mean "no kernel", so it must not fall back on the default, which reboots.
    series = variables.get("kernel_series", "6.12")
    if isinstance(series, float) and re.fullmatch(r"\d+\.\d", str(series)):
        refuse("kernel_series", series, f'"{series}" or "{series}0", in quotes: without them YAML reads both alike')
    if series != "keep" and not re.fullmatch(r"[1-9]\d*\.(0|[1-9]\d*)", str(series), re.ASCII):
        refuse("kernel_series", series, 'two numbers in quotes, such as "6.12", or to keep to leave the kernel alone')
    return KernelOptions(None if series == "keep" else str(series), optional(variables, "kernel_hold", flag, True))


def read_pause(variables: Mapping[str, object]) -> bool:
    return optional(variables, "stack_pause_updates", flag, True)
