"""What the actions of `recover` share."""

from __future__ import annotations

import functools
import posixpath
from collections.abc import Callable
from dataclasses import fields
from typing import Any, NamedTuple

from ansible.errors import AnsibleError

from ...module_utils._errors import EdgelabError, InputError
from .. import _distros
from .._device.shell import UnreachableError
from .._records.kinds import HealthRecord
from .._records.store import write_text
from .._records.writer import RecordWriter
from .._recover.repair import Health, Repairer
from .._remote import first_line
from .._settings import Bench
from .._values import flag, optional, phrases, refuse
from .arguments import folder_of
from .fleet import FleetAction


class RecoverOptions(NamedTuple):
    upgrade: bool
    reboot: bool
    restore: tuple[str, ...]


def _paths(name: str, value: object) -> tuple[str, ...]:
    paths = phrases(name, value)
    for path in paths:
        if not path.startswith("/") or not path.isprintable():
            refuse(f"An item of {name}", path, "the absolute path of a file, as recover lists it")
    return tuple(posixpath.normpath(path) for path in paths)


class RecoverAction(FleetAction):
    def read_settings(self, task_vars: dict[str, Any]) -> tuple[Bench, RecoverOptions]:
        bench, variables = self.read_variables(task_vars, "recover")
        options = RecoverOptions(
            upgrade=optional(variables, "recover_upgrade", flag, False),
            reboot=optional(variables, "recover_reboot", flag, False),
            restore=optional(variables, "recover_restore", _paths, ()),
        )
        if options.reboot and self._connection.transport == "local":
            raise InputError("recover_reboot would reboot the controller. Leave it unset for this host.")
        return bench, options

    def attend(
        self, bench: Bench, options: RecoverOptions, log_name: str, work: Callable[[Repairer], Health]
    ) -> dict[str, Any]:
        """Does the work on the device, and records its health. A failure is a state of health too."""
        folder, distro, repairer = folder_of(self._task.args), bench.distro or "unknown", None
        try:
            distro, updater = _distros.name_and_updater(self.log_in(), bench.distro, bench.updater)
            tell = functools.partial(self.tell, bench.host)
            repairer = Repairer(bench, updater, self.retriable_shell, tell, options.restore)
            health = work(repairer)
        except (AnsibleError, UnreachableError) as error:
            health = Health("unreachable", reason=first_line(error))
        except EdgelabError as error:
            health = Health("needs a visit", reason=str(error))
        if repairer:
            write_text(folder.logs(bench.host) / log_name, "".join(f"{line}\n" for line in repairer.log))
        writer = RecordWriter(folder, bench.site, bench.host, bench.label, distro)
        return self.report(writer, health.record(writer.head("health")))

    def report(self, writer: RecordWriter, record: HealthRecord) -> dict[str, Any]:
        """Shows and writes the device's health, and returns the task's result."""
        self.tell(record["host"], record["status"])
        writer.write(record)
        health = {field.name: record.get(field.name) for field in fields(Health)}
        facts = {"testbed_health": health, "testbed_records": writer.records}
        return {"changed": bool(record["repairs"]), "status": record["status"], "ansible_facts": facts}
