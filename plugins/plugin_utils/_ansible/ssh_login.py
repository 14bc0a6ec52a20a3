"""Takes a host's SSH and sudo settings from Ansible, for commands whose output has to be streamed."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from ansible import constants

from ...module_utils._errors import InputError
from .._device.ssh import Login
from . import private_api


def login_of(connection: Any) -> Login:
    if connection.transport != "ssh":
        raise InputError(
            f"The connection is {connection.transport}, but a cut can be timed only over ssh. "
            "Set ansible_connection: ssh for it."
        )
    become, option = connection.become, connection.get_option
    if become and become.name != "sudo":
        raise InputError(
            f"The become method is {become.name}, but a cut can be timed only with sudo. "
            "Set ansible_become_method: sudo, or log in as root with ansible_become: false."
        )
    arguments = [
        *shlex.split(option("ssh_args") or ""),
        *([] if option("host_key_checking") else ["-oStrictHostKeyChecking=no"]),
        *(["-p", str(option("port"))] if option("port") else []),
        *_identity(connection),
        *(["-l", option("remote_user")] if option("remote_user") else []),
        *shlex.split(option("ssh_common_args") or ""),
        *shlex.split(option("ssh_extra_args") or ""),
        "--",
        option("host"),
    ]
    flags = shlex.split(become.get_option("become_flags") or "") if become else []
    return Login(
        executable=option("ssh_executable"),
        arguments=tuple(map(str, arguments)),
        connect_seconds=option("timeout"),
        sudo=(become.get_option("become_exe") or "sudo", *(flag for flag in flags if flag != "-n")) if become else (),
        password=_secret(option("password")),
        sudo_password=_secret(become and become.get_option("become_pass")),
    )


def _identity(connection: Any) -> list[str]:
    """The options that name the key. As in Ansible's ssh plugin, its text comes before its file."""
    option = connection.get_option
    if option("pkcs11_provider") and option("password"):
        raise InputError(
            "The key is on a PKCS#11 token, whose PIN cannot be given while a cut is timed. Add the token to your "
            "agent with ssh-add -s, and unset ansible_ssh_pkcs11_provider and ansible_password."
        )
    if option("private_key"):
        return ["-oIdentitiesOnly=yes", f'-oIdentityFile="{_add_to_agent(connection)}"']
    if key_file := option("private_key_file"):
        return [f'-oIdentityFile="{Path(key_file).expanduser()}"']
    return []


def _add_to_agent(connection: Any) -> Path:
    """Has Ansible put the key in its agent, so that no file holds it. Returns the public key's file."""
    if constants.config.get_config_value("SSH_AGENT") == "none":
        raise InputError(
            "The key is given as text, in ansible_private_key, which needs Ansible's SSH agent. "
            "Set ssh_agent = auto under [connection] in ansible.cfg, or ANSIBLE_SSH_AGENT=auto."
        )
    if constants.config.get_config_value("SSH_AGENT_KEY_LIFETIME"):
        raise InputError(
            "The ansible_private_key could expire from the agent in mid-trial, and the device would pass for lost. "
            "Unset ssh_agent_key_lifetime; with ssh_agent = auto the key goes when the run ends."
        )
    try:
        return private_api.add_key_to_agent(connection)
    except Exception as error:  # The key's parser and the agent's client have no error in common.
        raise InputError(
            f"The ansible_private_key cannot be put in the agent: {str(error).rstrip('.')}. Give the whole key, in "
            "OpenSSH's format, with ansible_private_key_passphrase only if it has one."
        ) from None


def _secret(value: object) -> str | None:
    return str(value) if value else None
