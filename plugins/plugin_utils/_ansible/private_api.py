"""Every use of ansible-core's private API. tests/unit/test_private_api.py checks each against the installed version."""

from __future__ import annotations

from pathlib import Path
from typing import Any

#: In a task's result, this hides the result from callbacks. The keyword no_log would hide the task's errors too.
HIDE_RESULT = {"_ansible_no_log": True}


def add_key_to_agent(connection: Any) -> Path:
    """Adds ansible_private_key to Ansible's own SSH agent, and returns the file of the public key."""
    return Path(connection._populate_agent())


def requests_terminal(connection: Any) -> bool | None:
    """Whether the connection asks the device for a terminal, or None if the plugin does not tell."""
    return bool(connection._is_tty_requested()) if hasattr(connection, "_is_tty_requested") else None
