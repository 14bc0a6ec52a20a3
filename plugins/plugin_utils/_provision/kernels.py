"""Names a series' packages, and says so when a device cannot have it or does not run it."""

from __future__ import annotations

import re
from collections.abc import Mapping
from typing import Any

from ...module_utils._errors import InputError, RigError
from .device import Device
from .managers.base import in_series


def running(device: Device) -> str:
    return device.run("uname -r")[0]


def candidates(distro: Mapping[str, Any], series: str, release: str) -> list[str]:
    """The flavour is the running kernel's, as in 6.1.0-28-cloud-amd64 or 6.12.25+rpt-rpi-v8."""
    major, minor = series.split(".")
    flavour = re.sub(r"^[^-]*(-(rpi)?\d[^-]*)?-", "", release)
    names = distro["kernel"]["packages"]
    return [name.format(series=series, major=major, minor=minor, flavour=flavour) for name in names]


def not_offered(device: Device, distro: Mapping[str, Any], series: str) -> InputError:
    release = running(device)
    own = ".".join(re.findall(r"\d+", release)[:2])
    return InputError(
        f"Kernel {series} is not offered by this device's {distro['title']} sources "
        f"(looked at {', '.join(candidates(distro, series, release))}), so it stays on {release}. "
        f"{distro['kernel']['advice'].format(series=series)} "
        f'Or set kernel_series: "{own}" to hold the kernel that it has, or kernel_series: keep to leave it alone.'
    )


def confirm(device: Device, series: str) -> None:
    if not device.check_mode and not in_series(release := running(device), series):
        raise RigError(
            f"Kernel {series} is installed, but after a reboot it runs {release}. Most boot loaders start the newest "
            f"kernel: make {series} the default or remove the other kernels, and run this again."
        )
