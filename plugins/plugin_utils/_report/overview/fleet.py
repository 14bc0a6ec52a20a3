"""The first screen for a fleet: after a rollout, `recover` or `status`."""

from __future__ import annotations

import shlex
from collections.abc import Mapping, Sequence

from ..._records.kinds import HealthRecord, UpdateRecord
from ..._records.records import grouped
from ..._text import count_of, listed
from .. import health
from .parts import Overview, Step, step

_HEALTH = {
    "unreachable": "Could not be reached",
    "needs a visit": "Could not be repaired, and needs a visit",
    "damaged": "Damaged, and not yet repaired",
    "failing": "Answered, with a failing service or check",
    "answering": "Answered, and passed its checks",
    "repaired": "Repaired",
    "healthy": "Examined, and sound",
}
_ROLLOUT = {
    "failed": "Failed",
    "rolled_back": "Failed with the update, and went back to the old versions",
    "differs": "Left alone, since the tested update does not fit",
    "not_tried": "Not tried",
    "unreachable": "Could not be reached",
    "planned": "Would be updated",
    "updated": "Updated",
    "current": "Already at the tested versions",
}
#: With more hosts, a command is for the whole fleet.
_MOST_IN_LIMIT = 8


def _command(playbook: str, hosts: Sequence[str] = (), *options: str) -> str:
    limit = [f"--limit={','.join(hosts)}"] if 0 < len(hosts) <= _MOST_IN_LIMIT else []
    return shlex.join(["ansible-playbook", f"edgelab.testbed.{playbook}", "-i", "FLEET.yml", *limit, *options])


def _by_status(hosts: Mapping[str, Sequence[str]], words: Mapping[str, str]) -> list[str]:
    return [f"{said}: {listed(hosts[status], most=5)}." for status, said in words.items() if hosts.get(status)]


def _of_all(count: int, total: int) -> str:
    if not count:
        return "No device"
    if count < total:
        return f"{count:,} of {count_of(total, 'device')}"
    return {1: "The device", 2: "Both devices"}.get(total, f"All {total:,} devices")


def of_health(devices: Sequence[HealthRecord]) -> Overview:
    hosts = {status: [it["host"] for it in own] for status, own in grouped(devices, lambda it: it["status"]).items()}
    unsound = sum(len(own) for status, own in hosts.items() if status not in health.GOOD_STATUSES)
    is_examined = not health.caveat(hosts)
    if unsound:
        headline = f"{_of_all(unsound, len(devices))} {'needs' if unsound == 1 else 'need'} attention."
    elif is_examined:
        headline = f"{_of_all(len(devices), len(devices))} {'is' if len(devices) == 1 else 'are'} sound."
    else:
        headline = f"{_of_all(len(devices), len(devices))} answered, with no failing service or check."
    what = "packaged files, package manager, services and checks" if is_examined else "history, services and checks"
    reached = len(devices) - len(hosts.get("unreachable", []))
    unhardened = [it["host"] for it in devices if "condition" in it and not it["condition"]["hardened"]]
    steps = [
        (hosts.get("unreachable"), "Check the power and the network of what could not be reached.", None),
        (hosts.get("needs a visit"), "Read why the repair failed, in each device's details.", None),
        (hosts.get("damaged"), "Repair the damaged devices.", ("recover",)),
        (hosts.get("failing"), "Look for damage on the failing devices.", ("recover", "--check")),
        (unhardened, "Make the unhardened devices repair an interrupted update by themselves.", ("harden",)),
    ]
    return {
        "headline": headline,
        "tested": [f"The {what} of {count_of(reached, 'device')}."] if reached else [],
        "happened": [*_by_status(hosts, _HEALTH), *filter(None, [health.caveat(hosts)])],
        "next": [step(text, how and _command(how[0], own, *how[1:])) for own, text, how in steps if own]
        or [
            step("Nothing.")
            if is_examined
            else step("Nothing, unless you suspect damage.", _command("recover", (), "--check"))
        ],
    }


def of_rollout(devices: Sequence[UpdateRecord]) -> Overview:
    by_status = grouped(devices, lambda it: "planned" if it["planned"] else it["status"])
    hosts = {status: [it["host"] for it in own] for status, own in by_status.items()}
    done, runs = len(hosts.get("updated", [])) + len(hosts.get("current", [])), {it["tested_run"] for it in devices}
    if stopped_by := [it["host"] for it in devices if it["stops_rollout"]]:
        headline = f"The rollout was stopped by {listed(stopped_by)}. {done:,} of {len(devices):,} have the update."
    elif planned := hosts.get("planned"):
        headline = f"{_of_all(len(planned), len(devices))} would be updated. Nothing was installed."
    else:
        headline = f"{_of_all(done, len(devices))} {'has' if done <= 1 else 'have'} the tested update."
    happened = _by_status(hosts, _ROLLOUT)
    if waiting := [it["host"] for it in devices if it["reboot_pending"]]:
        happened.append(f"A reboot is pending on: {listed(waiting, most=5)}.")
    return {
        "headline": headline,
        "tested": [f"The update that the run {listed(sorted(runs))} tested, for {count_of(len(devices), 'device')}."],
        "happened": happened,
        "next": _after_rollout(hosts, waiting),
    }


def _after_rollout(hosts: Mapping[str, Sequence[str]], awaiting_reboot: Sequence[str]) -> list[Step]:
    steps = []
    if failed := [*hosts.get("failed", ()), *hosts.get("rolled_back", ())]:
        text = "Read why each device failed, and examine it, before the update goes to any other."
        return [step(text, _command("recover", failed, "--check"))]
    if hosts.get("differs"):
        steps.append(step("Read why the update does not fit. Test the update of such a device in a run of its own."))
    if hosts.get("planned"):
        steps.append(step("To install the update, run the same command without --check or --tags."))
    elif hosts.get("unreachable") or hosts.get("not_tried"):
        steps.append(step("Run the same command again, for the devices that lack the update."))
    if awaiting_reboot:
        steps.append(step("Reboot the devices that wait for that, and then check them.", _command("status")))
    return steps or [step("Watch the fleet.", _command("status"))]
