"""Repairs a damaged device, unless a repair has made another worse."""

from __future__ import annotations

from typing import Any

from ..plugin_utils._job_actions.arguments import folder_of
from ..plugin_utils._job_actions.recover import RecoverAction
from ..plugin_utils._records.writer import RecordWriter


class ActionModule(RecoverAction):
    def perform(self, task_vars: dict[str, Any]) -> dict[str, Any]:
        bench, options = self.read_settings(task_vars)
        folder = folder_of(self._task.args)
        found = [record for record in folder.records() if record["kind"] == "health"]
        if worse := [record["host"] for record in found if record.get("got_worse")]:
            earlier = [record for record in found if (record["site"], record["host"]) == (bench.site, bench.host)][-1]
            writer = RecordWriter(folder, bench.site, bench.host, bench.label, earlier["distro"])
            reason = f"Not repaired, since {worse[0]} got worse."
            return self.report(writer, {**earlier, **writer.head("health"), "reason": reason})
        return self.attend(
            bench,
            options,
            "recover-repair.log",
            lambda repairer: repairer.repair(upgrade=options.upgrade, reboots=options.reboot, reconnect=self.reconnect),
        )
