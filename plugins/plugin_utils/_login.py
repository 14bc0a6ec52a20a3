"""Takes a host's SSH and sudo settings from Ansible, for commands whose output has to be streamed."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import Any

from ..module_utils._errors import InputError
from ._trial.link import Login


def login_of(connection: Any) -> Login:
    if connection.transport != "ssh":
        raise InputError(
            f"Its connection is {connection.transport}, but a cut can be timed only over ssh. "
            "Set ansible_connection: ssh for it."
        )
    become, option = connection.become, connection.get_option
    if become and become.name != "sudo":
        raise InputError(
            f"Its become method is {become.name}, but a cut can be timed only with sudo. "
            "Set ansible_become_method: sudo, or log in as root with ansible_become: false."
        )
    key = option("private_key_file")
    arguments = [
        *shlex.split(option("ssh_args") or ""),
        *([] if option("host_key_checking") else ["-oStrictHostKeyChecking=no"]),
        *(["-p", str(option("port"))] if option("port") else []),
        *(["-i", str(Path(key).expanduser())] if key else []),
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


def _secret(value: object) -> str | None:
    return str(value) if value else None
