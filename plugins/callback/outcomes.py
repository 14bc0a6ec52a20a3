# GNU General Public License v3.0+ (see COPYING or https://www.gnu.org/licenses/gpl-3.0.txt)

from __future__ import annotations

DOCUMENTATION = r"""
name: outcomes
type: aggregate
short_description: Collect boot and recovery outcomes from any playbook
description:
  - Writes a C(boot) record for each outage of each host in your own playbooks, and then the facts and the report.
  - An outage begins when M(edgelab.testbed.smart_plug) cuts the power, or M(ansible.builtin.reboot) reboots the host.
    It ends when M(ansible.builtin.wait_for_connection), M(ansible.builtin.reboot) or M(ansible.builtin.ping) succeeds.
    The record also names the tasks that then failed or were rescued.
  - Whenever a task returns the fact C(testbed_records), rewrites C(facts/HOST.json). Records that your own tasks add
    to that fact are stored once each.
  - When a run breaks off, for example at Ctrl-C, writes the report and shows the results so far.
  - The collection's playbooks store their own records, so they work without this callback and get no C(boot) records.
requirements:
  - Name it in C(callbacks_enabled).
author: The edgelab.testbed contributors (!UNKNOWN)
"""

import atexit
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from ansible.plugins.callback import CallbackBase
from ansible.template import Templar

from ..module_utils._errors import EdgelabError
from ..plugin_utils._records.kinds import PlugFields
from ..plugin_utils._records.outages import OutageTracker
from ..plugin_utils._records.store import RunFolder
from ..plugin_utils._records.writer import RecordWriter
from ..plugin_utils._report.closing import close_run
from ..plugin_utils._settings.bench import read_bench
from ..plugin_utils._settings.results import RESULTS_VARIABLES, read_results

_BENCH_VARIABLES = ("testbed_site", "testbed_label", "testbed_distro", "testbed_lab")
_REACHING_ACTIONS = ("wait_for_connection", "reboot", "ping")


class CallbackModule(CallbackBase):
    CALLBACK_VERSION = 2.0
    CALLBACK_TYPE = "aggregate"
    CALLBACK_NAME = "edgelab.testbed.outcomes"
    CALLBACK_NEEDS_ENABLED = True

    def __init__(self) -> None:
        super().__init__()
        self._play: Any = None
        self._folder: RunFolder | None = None
        #: One of the collection's playbooks has opened a run, and has not yet written its report.
        self._is_in_collection_run = False
        self._trackers: dict[str, OutageTracker] = {}
        self._task_starts: dict[str, datetime] = {}
        self._last_rescued: dict[str, str | None] = {}
        # Ctrl-C skips every hook of a callback but this one.
        atexit.register(self._close)

    def v2_playbook_on_play_start(self, play: Any) -> None:
        self._play = play

    def v2_runner_on_start(self, host: Any, task: Any) -> None:
        self._task_starts[host.name] = datetime.now(UTC)

    def v2_runner_on_ok(self, result: Any) -> None:
        self._handle(result, None)

    def v2_runner_on_failed(self, result: Any, ignore_errors: bool = False) -> None:
        self._handle(result, "ignored" if ignore_errors else "rescued" if self._is_rescued(result) else "failed")

    def v2_runner_on_unreachable(self, result: Any) -> None:
        self._handle(result, "unreachable")

    def v2_playbook_on_stats(self, stats: Any) -> None:
        self._close()

    def _handle(self, result: Any, failure: str | None) -> None:
        try:
            self._follow_collection_run(result)
            # A run's own trials describe its outages, which include any reboot in the roles of testbed_prepare.
            if not self._is_in_collection_run and not result.task.check_mode:
                self._follow_outage(result, failure)
        except EdgelabError as error:
            self._display.warning(f"The outcomes of {result.host.name} are not recorded. {error}")

    def _follow_collection_run(self, result: Any) -> None:
        returned = result.result
        if path := returned.get("testbed_run_folder"):
            if self._trackers:
                self._close()
            self._folder, self._is_in_collection_run = RunFolder(Path(path)), True
        if "testbed_summary" in returned:
            self._is_in_collection_run = False
        # Not typed as records, since a user's own tasks may add other kinds.
        records: list[Mapping[str, object]] | None = returned.get("ansible_facts", {}).get("testbed_records")
        if records and self._folder:
            if not _action_of(result).startswith("edgelab.testbed."):
                self._folder.append_missing(records)
            self._folder.write_facts(result.host.name, records)

    def _follow_outage(self, result: Any, failure: str | None) -> None:
        action, now = _action_of(result), datetime.now(UTC)
        # A delegated task reaches another host. smart_plug runs on the controller wherever it is delegated.
        is_on_host = result.task.delegate_to in (None, result.host.name)
        for returned in _items_of(result):
            if action == "edgelab.testbed.smart_plug":
                self._follow_plug(result, returned, now)
            elif action == "reboot" and is_on_host and returned.get("rebooted", "censored" in returned and not failure):
                self._tracker(result).reboot_began(result.task_name, self._task_starts[result.host.name])
            tracker = self._trackers.get(result.host.name)
            if tracker and is_on_host and (action in _REACHING_ACTIONS or failure == "unreachable"):
                # With failed_when: false, only the message tells that a wait has timed out.
                is_hidden = "censored" in returned and result.task.failed_when
                if not is_hidden:
                    tracker.tried_to_reach(now, answered=not failure and not returned.get("msg"))
        if failure and (tracker := self._trackers.get(result.host.name)):
            tracker.task_failed(result.task_name, failure)

    def _follow_plug(self, result: Any, returned: Mapping[str, Any], now: datetime) -> None:
        off, on = (returned.get(name) for name in ("switched_off_at", "switched_on_at"))
        off, on = off and datetime.fromisoformat(off), on and datetime.fromisoformat(on)
        if "censored" in returned and returned.get("changed"):
            # no_log hides the times, so the task's start and end stand in for them.
            state = result.task.args.get("state")
            off = self._task_starts[result.host.name] if state in ("off", False, "cycled") else None
            on = now if state in ("on", True, "cycled") else None
        if off:
            plug: PlugFields = {}
            if "model" in returned:
                plug = {"model": returned["model"], "firmware": returned["firmware"]}
            self._tracker(result).power_went_off(result.task_name, off, plug)
        if on and (tracker := self._trackers.get(result.host.name)):
            tracker.power_returned(on)

    def _tracker(self, result: Any) -> OutageTracker:
        """The host's tracker. The playbook's first outage creates the results folder."""
        host = result.host.name
        if host not in self._trackers:
            variables = self._variables_of(result)
            templar = Templar(loader=self._play.get_loader(), variables=variables)
            names = (*RESULTS_VARIABLES, *_BENCH_VARIABLES)
            settings = {name: templar.template(variables[name]) for name in names if name in variables}
            bench = read_bench(host, settings)
            self._folder = self._folder or RunFolder.create(*read_results(settings))
            writer = RecordWriter(self._folder, bench.site, host, bench.label, bench.distro)
            self._trackers[host] = OutageTracker(lambda: writer.head("boot"))
        return self._trackers[host]

    def _is_rescued(self, result: Any) -> bool:
        """Ansible changes ansible_failed_task only for a failure that a rescue section will handle."""
        before = self._last_rescued.get(result.host.name)
        self._last_rescued[result.host.name] = self._variables_of(result).get("ansible_failed_task", {}).get("uuid")
        return self._last_rescued[result.host.name] != before

    def _variables_of(self, result: Any) -> dict[str, Any]:
        return dict(self._play.get_variable_manager().get_vars(play=self._play, host=result.host, task=result.task))

    def _close(self) -> None:
        """Stores the boot records, and writes the report unless the collection's playbook has written it."""
        boots = [record for tracker in self._trackers.values() for record in tracker.records]
        if not self._folder or not (boots or self._is_in_collection_run):
            return
        self._trackers, self._is_in_collection_run = {}, False
        try:
            self._folder.append(boots)
            self._display.display(close_run(self._folder)[1], stderr=True)
        except EdgelabError as error:
            self._display.warning(str(error))


def _action_of(result: Any) -> str:
    """The task's action: the short name for one of Ansible's own, and the full name for any other."""
    action = str(result.task.resolved_action or result.task.action)
    return action.removeprefix("ansible.builtin.").removeprefix("ansible.legacy.")


def _items_of(result: Any) -> list[Mapping[str, Any]]:
    """The result of each item of a loop that ran, or else the task's one result."""
    items = result.result.get("results") if result.task.loop or result.task.loop_with else None
    return [item for item in items or [result.result] if not item.get("skipped")]
