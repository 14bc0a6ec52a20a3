"""Starts a host's lab device."""

from __future__ import annotations

import getpass
import multiprocessing
import os
from pathlib import Path
from typing import Any

from ..module_utils._errors import InputError
from ..plugin_utils._action import ControllerAction
from ..plugin_utils._lab.launch import start_device
from ..plugin_utils._lab.login import Account
from ..plugin_utils._lab.options import parse_lab


class ActionModule(ControllerAction):
    _VALID_ARGS = frozenset({"options"})

    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        host = str(task_vars["inventory_hostname"])
        options = parse_lab(self._task.args.get("options"))
        account = self._account() if options.image else Account()
        # This is a worker, which ends with the task. Its parent is ansible-playbook.
        parent = multiprocessing.parent_process()
        owner = parent.pid if parent and parent.pid else os.getpid()
        site = start_device(host, options, account, owner, lambda news: self.tell(host, news))
        # The role cannot set no_log, which would hide the errors too.
        return {"changed": True, "site": site, "_ansible_no_log": True}

    def _account(self) -> Account:
        if self._connection.transport != "ssh":
            raise InputError("The lab reaches an image only over ssh. Set ansible_connection: ssh for this host.")
        values = map(self._connection.get_option, ("remote_user", "private_key_file", "password"))
        user, key, password = (f"{value}" if value else None for value in values)
        if self._connection.get_option("private_key") and not user:
            user = getpass.getuser()
        return Account(user, key and str(Path(key).expanduser().absolute()), password)
