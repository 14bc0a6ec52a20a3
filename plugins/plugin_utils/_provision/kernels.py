"""Chooses the package that has a kernel series, and refuses a series that the device's sources lack."""

from __future__ import annotations

import re
from collections.abc import Sequence

from ...module_utils._errors import InputError
from .device import ManagedDevice
from .managers.base import PackageManager
from .packages import InstallPlan, plan_install


def running_release(device: ManagedDevice) -> str:
    return device.run("uname -r")[0]


def in_series(version: str, series: str) -> bool:
    return series_of(version) == series


def series_of(version: str) -> str:
    """The series of a package's version, which may have an epoch, or of `uname -r`."""
    return ".".join(re.findall(r"\d+", re.sub(r"^\d+:", "", version))[:2])


def candidate_packages(names: Sequence[str], series: str, release: str) -> list[str]:
    """Names the packages that may have the series.

    The flavour is the running kernel's, as in 6.1.0-28-cloud-amd64 or 6.12.25+rpt-rpi-v8. So is the board, as in
    6.12.41-1.rpi5.fc43.aarch64 or 6.12.41-1-MANJARO-RPI5: such a device may not work with any other kernel.
    """
    major, minor = series.split(".")
    flavour = re.sub(r"^[^-]*(-(rpi)?\d[^-]*)?-", "", release)
    for_board = [name for name in names if "{board}" in name]
    if for_board and (board := re.search(r"[.-](rpi\d)(\.|$)", release.lower())):
        return [name.format(board=board[1]) for name in for_board]
    others = [name for name in names if name not in for_board]
    return [name.format(series=series, major=major, minor=minor, flavour=flavour) for name in others]


def plan_kernel(manager: PackageManager, series: str | None, names: Sequence[str], advice: str) -> InstallPlan:
    """Plans to install the series' newest kernel, unless the device runs that series."""
    device = manager.device
    release = running_release(device)
    if not series or in_series(release, series):
        return plan_install(manager, [])
    device.require_reboot(f"to start kernel {series}")
    if device.check_mode:
        manager.await_idle()
    else:
        manager.fetch_lists()
    if package := _newest_package(manager, names, series, release):
        return plan_install(manager, [package])
    if device.check_mode:
        device.tell(f"would fetch the package lists, and stop unless they then offer kernel {series}")
        return {**plan_install(manager, []), "missing": [f"kernel {series}"], "deferred": True}
    raise InputError(
        f"Kernel {series} is not offered by this device's sources "
        f"(looked at {', '.join(candidate_packages(names, series, release))}), so the device stays on {release}. "
        f"They offer {', '.join(_offered_series(manager, names, release)) or 'no series'}. {advice} "
        f'Or set kernel_series: "{series_of(release)}" to hold the running kernel, '
        "or kernel_series: keep to leave the kernel alone."
    )


def _newest_package(manager: PackageManager, names: Sequence[str], series: str, release: str) -> str | None:
    for name in candidate_packages(names, series, release):
        if versions := [version for version in manager.offered_versions(name) if in_series(version, series)]:
            return manager.with_version(name, max(versions, key=_numbers_in))
    return None


def _offered_series(manager: PackageManager, names: Sequence[str], release: str) -> list[str]:
    seen = set()
    for pattern in candidate_packages(names, "*.*", release):
        seen |= {series_of(version) for version in manager.offered_versions(pattern)}
    # A pattern also matches packages of other flavours.
    offered = [series for series in seen if "." in series and _newest_package(manager, names, series, release)]
    return sorted(offered, key=_numbers_in)


def _numbers_in(version: str) -> list[int]:
    return [int(number) for number in re.findall(r"\d+", version)]
