"""What the controller makes of a workload's two commands, however they behave."""

from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._workloads import witness
from ansible_collections.edgelab.testbed.plugins.plugin_utils._workloads.verify import judge, never_written, prove
from ansible_collections.edgelab.testbed.plugins.plugin_utils._workloads.witness import WorkloadError
from support.lab import wait_until
from support.workloads import LINK, acknowledged_by, judged, local

FIVE = "seq 5; sleep 60"


def own(command=FIVE, verify="awk '$1 > 5'"):
    return local({"command": command, "verify": verify})


def test_the_lost_writes_are_counted_with_the_age_of_the_oldest(tmp_path):
    acknowledged = acknowledged_by(own(), tmp_path, 5)
    acknowledged.times[:] = type(acknowledged.times)("d", [1, 2, 3, 4, 5])
    data = judge(own(verify="tail -n 2; echo 5"), LINK, acknowledged, 10.5)
    assert data == {"acknowledged": 5, "lost": 2, "oldest_seconds": 6.5}
    assert judged(own(verify="cat"), acknowledged.until(3))["lost"] == 3
    assert prove(own(), LINK, acknowledged) == {"acknowledged": 5, "lost": 0}


def test_a_line_that_was_still_on_its_way_is_no_evidence(tmp_path):
    acknowledged = acknowledged_by(own("printf 'a\\r\\n\\nb\\nhal'; sleep 60"), tmp_path, 2)
    assert list(acknowledged.lines()) == ["a", "b"]


def test_no_line_is_dropped_and_binary_output_stays_text(tmp_path):
    acknowledged = acknowledged_by(own("seq 200000; printf '<b>\\377\\0\\n'; sleep 60"), tmp_path, 200_001)
    assert list(acknowledged.lines()) == [*map(str, range(1, 200_001)), "<b>\\xff\0"]


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("echo no database >&2; exit 1", "acknowledged nothing.* Its last error output: no database"),
        ("echo 1", "ended by itself"),
        ("cat /dev/zero", "a line of more than 1,000 characters"),
        ("yes", "more than 1,000 lines"),
    ],
)
def test_a_command_that_gives_no_evidence_is_named(tmp_path, monkeypatch, command, words):
    monkeypatch.setattr(witness, "_MAX_LINES", 1000)
    with pytest.raises(WorkloadError, match=words):
        acknowledged_by(own(command), tmp_path, 2000)


def test_all_that_the_command_started_ends_with_it(tmp_path):
    acknowledged = acknowledged_by(own("sleep 600 >/dev/null 2>&1 & echo $!; wait"), tmp_path, 1)
    process = Path("/proc", next(acknowledged.lines()), "cmdline")
    wait_until(lambda: not process.exists() or not process.read_text(), 20)


@pytest.mark.parametrize(
    ("verify", "words"),
    [
        ("true", "cannot fail"),
        ("cat", "misses 5 of 5 writes even with no cut"),
        ("echo malformed >&2; exit 255", "fails even with no cut: verify ended with status 254: malformed"),
        ("echo ok", "never acknowledged; its first is: ok"),
        ("seq 100 999999999999", "never acknowledged"),
    ],
)
def test_a_verify_that_proves_nothing_is_refused(tmp_path, verify, words):
    with pytest.raises(WorkloadError, match=words):
        prove(own(verify=verify), LINK, acknowledged_by(own(), tmp_path, 5))


def test_a_line_that_was_never_written_keeps_its_form():
    assert list(map(never_written, ["row 7 ok", "image"])) == ["row 100000014 ok", "image-unwritten"]


@pytest.mark.parametrize(
    ("value", "words"),
    [
        ("sqlite3", "sqlite, card, or"),
        (["card"], "sqlite, card, or"),
        ({"command": "x"}, "verify is missing"),
        ({"command": "if", "verify": "x"}, "command is not POSIX sh"),
        ({"command": "x" * 20_000, "verify": "x"}, "longer than"),
        ({"command": "x", "verify": "x", "runs_on": "pi"}, "one of: device, controller"),
        ({"name": "card", "synchronous": "off"}, "unknown key 'synchronous'"),
        ({"name": "sqlite", "journal_mode": "wal; DROP"}, "one of: wal"),
        ({"name": "card", "folder": "data"}, "an absolute path"),
    ],
)
def test_a_wrong_workload_is_refused(value, words):
    with pytest.raises(InputError, match=words):
        local(value)


def test_yamls_bare_off_and_windows_line_ends_are_understood():
    assert local({"name": "sqlite", "synchronous": False, "journal_mode": "WAL"}).title.endswith("wal, synchronous=off")
    assert own("\ufeffa\r\nb\r\n") == own("a\nb\n")


@pytest.mark.parametrize(
    ("variables", "words"),
    [
        ({"resilience_fault": "brownout"}, "one of: power, power_twice, kill, disk_full"),
        ({"resilience_fault": "kill", "resilience_phase": "settle"}, "interrupts a running update"),
        ({"resilience_during": "workload"}, "Set testbed_workload"),
        ({"resilience_during": "workload", "testbed_workload": "card", "resilience_phase": "install"}, "no phases"),
    ],
)
def test_a_design_that_cannot_run_is_refused(variables, words):
    with pytest.raises(InputError, match=words):
        read_design(variables, 1)
