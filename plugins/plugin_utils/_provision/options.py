"""Reads the variables of the roles stack, kernel and harden."""

from __future__ import annotations

import re
import subprocess
from collections.abc import Callable, Mapping, Sequence

from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.serialization import load_ssh_public_identity

from ...module_utils._errors import InputError
from .._values import items, refuse
from .._variables import DECLARATIONS, read_variable


def read_stack(variables: Mapping[str, object]) -> dict[str, object]:
    needs = {"python", *read_variable(variables, "stack_packages")}
    if "docker" in needs:
        # The background container's image is made from BusyBox.
        needs.add("busybox")
    return {
        "needs": [need for need in DECLARATIONS["stack_packages"]["choices"] if need in needs],
        "extra_packages": read_variable(variables, "stack_extra_packages", _package_names),
        "authorized_keys": read_variable(variables, "stack_authorized_keys", _public_keys),
        "pause_updates": read_variable(variables, "stack_pause_updates"),
    }


def read_kernel(variables: Mapping[str, object]) -> dict[str, object]:
    """A `series` of None leaves the kernel alone."""
    # An empty value may mean "no kernel", so the default, which reboots, must not replace it.
    series = variables["kernel_series"] and read_variable(variables, "kernel_series")
    if series != "keep" and not re.fullmatch(r"[1-9]\d*\.(0|[1-9]\d*)", str(series), re.ASCII):
        refuse("kernel_series", series, 'two numbers in quotes, such as "6.12", or to keep to leave the kernel alone')
    return {"series": None if series == "keep" else series, "hold": read_variable(variables, "kernel_hold")}


def read_harden(variables: Mapping[str, object]) -> dict[str, object]:
    """A `boot` of None leaves the device's boot as it is."""
    read_notify(variables)
    state, boot = read_variable(variables, "harden_state"), read_variable(variables, "harden_boot")
    return {"state": state, "boot": state == "present" and boot}


def read_notify(variables: Mapping[str, object]) -> str | None:
    """The command may hold a token, so it is in no task's result and in no message."""
    command: str | None = read_variable(variables, "harden_notify")
    if command is None:
        return None
    command = command.replace("\r\n", "\n")
    if subprocess.run(["sh", "-n"], input=command, capture_output=True, text=True, check=False).returncode:
        raise InputError("harden_notify is not a command that sh can read. Check its quotes with sh -n.")
    return command


READERS: dict[str, Callable[[Mapping[str, object]], dict[str, object]]] = {
    "stack": read_stack,
    "kernel": read_kernel,
    "harden": read_harden,
}


def _package_names(name: str, packages: Sequence[str]) -> list[str]:
    for package in packages:
        if not re.fullmatch(r"\w([\w.+@:-]*[\w+])?", package, re.ASCII):
            refuse(f"An item of {name}", package, "one package's name, with no version or pattern")
    return list(packages)


def _public_keys(name: str, value: object) -> list[str]:
    """Takes lines of an authorized_keys file, or whole files."""
    lines = [line.strip("\ufeff \t") for item in items(name, value) for line in item.splitlines()]
    keys = [line for line in lines if line and not line.startswith("#")]
    for number, key in enumerate(keys, 1):
        found = re.search(r"\S+[ \t]+AAAA\S+", key)
        try:
            load_ssh_public_identity(found[0].encode() if found else b"")
        except (ValueError, UnsupportedAlgorithm):
            # The line may be a private key, so the message does not show it.
            raise InputError(
                f'Line {number} of {name} is not a whole public key, such as "ssh-ed25519 AAAA...". '
                "For a file, give \"{{ lookup('file', '~/.ssh/id_ed25519.pub') }}\"."
            ) from None
    return keys
