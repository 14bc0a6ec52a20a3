"""What a person can do about the damage that a repair has left."""

from __future__ import annotations

from collections.abc import Sequence

from .._updaters.lines import Examination

_LOG = "see what the tools said in logs/HOST/recover-repair.log, and run this again once that is mended"
_CARD = "suspect the card; copy the data off, and check or replace it"
_BOOT = "do not reboot it; reinstall its kernel and firmware packages"
_STEPS = {
    "busy": "wait until it has ended, and run this again",
    "read_only": "check the filesystem from another system with fsck, and " + _CARD,
    "boot_read_only": "install dosfstools and run this again, or check the partition from another system",
    "kernel_error": _CARD,
    "filesystem_errors": _CARD,
    "disk_full": "free some space, and run this again",
    "mount_missing": "do not reboot it; attach that device, or give its line in /etc/fstab the option nofail",
    "boot_unmounted": "update nothing; check that partition with fsck.fat, and mount it",
    "boot_file": _BOOT,
    "modules_missing": _BOOT,
    "boot_copy_damaged": "do not reboot it; see /var/lib/edgelab-harden/log, mend what it names, and run this again",
    "boot_fallback": "see /var/lib/edgelab-harden/log; install a sound kernel or run update-initramfs -u, and reboot",
    "tool_broken": "copy that program, or the library that it names, from a device of the same version",
    "tool_error": "mend what the error names, and run this again",
    "settings_damaged": "write that file again, or copy it from a device of the same version",
    "generated_damaged": "reinstall the package that generates that file",
    "database_damaged": "flash the device again",
    "keyring_damaged": "write that keyring again, or copy it from a device of the same version",
    "id_map_damaged": "copy it from a backup; if you delete it, NixOS may give its users and groups other ids",
    "service_down": "see why with journalctl -u and that unit's name",
    "check_failed": "run that check's command on the device to see why it fails",
    "update_failed": "check the device's network, sources and clock, and run this again",
    "probe_failed": "mend what kept that part of the examination from running, and run this again",
}


def reason_for_visit(end: Examination, refusals: Sequence[str], log: str) -> str:
    """Says what a person must do.

    A full disk explains any other failure. Otherwise a step that refused knows best what is needed, and then the first
    finding with advice of its own.
    """
    code, detail = next((finding for finding in end.findings if finding.code in _STEPS), end.findings[0])
    if "No space left on device" in log and code != "disk_full":
        full = [note.detail for note in end.notes if note.code == "disk_full"] or ["A filesystem"]
        return f"{full[0]} is full, so {code} ({detail}) remains: {_STEPS['disk_full']}"
    if refusals:
        return "; ".join(dict.fromkeys(refusals))
    return f"{code} ({detail}) remains: {_STEPS.get(code, _LOG)}"
