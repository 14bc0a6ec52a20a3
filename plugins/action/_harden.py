"""The steps of the role harden."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..plugin_utils import _distros
from ..plugin_utils._ansible.action import TaskResult
from ..plugin_utils._ansible.provision_action import ProvisionAction
from ..plugin_utils._harden import boot_files, rescue
from ..plugin_utils._harden.files import NOTIFY, wanted_files, write_changed_files
from ..plugin_utils._harden.survey import HardeningSurvey, survey_hardening
from ..plugin_utils._provision import options, readiness


def survey(action: ProvisionAction, boot: bool | None) -> TaskResult:
    """Waits until the device may be changed, and says how much of the hardening it has."""
    bench, device = action.provisioning_bench(), action.device
    readiness.require_no_obstacle(device)
    distro, updater = _distros.name_and_updater(action.connection.identify(), bench.distro, bench.updater)
    found = survey_hardening(device, action.role_files, updater)
    if boot is None:
        boot_state = "kept" if {"boot", "rescue"} & set(found["has"]) else "off"
    else:
        boot_state = boot_files.survey(device, action.role_files, found) if boot else "off"
    return {"distro": distro, "boot": boot_state, **found}


def write_files(
    action: ProvisionAction, survey: HardeningSurvey, parts: Sequence[Mapping[str, Any]], keep: Sequence[str]
) -> None:
    """Writes the files of these parts of the hardening, and removes our other files except those in `keep`."""
    variables = action.variables("harden_notify")
    notify = options.read_notify(variables)
    if variables.get("harden_notify") is None:
        keep = [*keep, NOTIFY]
    if notify and not any("status" in part.get("programs", ()) for part in parts):
        action.tell("harden_notify has no effect here, since this updater has no self-repair")
        notify = None
    files = wanted_files(action.role_files, parts, survey, notify)
    write_changed_files(action.device, action.role_files, files, survey["files"], keep)


def install_rescue(action: ProvisionAction) -> None:
    rescue.install(action.device, action.role_files)


def remove_rescue(action: ProvisionAction) -> None:
    rescue.remove(action.device, action.role_files)


def install_boot_files(action: ProvisionAction) -> TaskResult:
    return {"boot": boot_files.install(action.device, action.role_files)}


def remove_boot_files(action: ProvisionAction) -> None:
    boot_files.remove(action.device, action.role_files)


class ActionModule(ProvisionAction):
    STEPS = (survey, write_files, install_rescue, remove_rescue, install_boot_files, remove_boot_files)
