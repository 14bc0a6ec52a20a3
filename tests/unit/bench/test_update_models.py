"""The comparison of the update models, from made-up records and from a disk that the real tools have made."""

import fcntl
import importlib
import json
import os
import random
import shutil
import struct
import subprocess
import sys
from unittest import mock

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from support.playbooks import CHECKOUT
from support.records import record, saved, series, trial

with mock.patch.object(sys, "path", [*sys.path, str(CHECKOUT / "tools/bench")]):
    command, costs, page, results, tables = (
        importlib.import_module(f"update_models{name}") for name in ("", "_costs", "_page", "_results", "_table")
    )

MIB = 1 << 20
PATH = f"{os.environ['PATH']}:/usr/sbin:/sbin"
PANIC = "[lab] reboot\n[ 1.5] Kernel panic - not syncing: sysrq triggered crash\n"
CYCLE, BOOT = "[lab] power off\n[lab] power on\n", "Welcome to Debian GNU/Linux 13\n"


@pytest.fixture
def form(tmp_path):
    return results.Form("pi", "Plain", tmp_path)


def store(form, part, records):
    saved(form.folder(part) / "records.jsonl", records)


def sweep(*states, total=None, examined=None):
    """Takes each state's length and outcome, in an update of 20 s that is logged for 65 s."""
    counts = {"states": total or len(states), "examined": examined or len(states)}
    records, seconds = [record("sweep", update_seconds=20, logged_seconds=65, **counts)], 0
    for number, (lasts, outcome) in enumerate(states):
        usual = {"phase": "install", "package": None, "file": None, "group": 1, "findings": [], "inferred": number > 1}
        own = {"state": number, "origin": "flush" if lasts else "torn", "seconds": seconds, "lasts": lasts}
        records.append(record("state", outcome=outcome, **usual | own))
        seconds += lasts
    return records


def control(outcome="clean", attempts=1, seconds=12.0, **fields):
    boot = {"attempts": attempts, "seconds": seconds}
    return trial(0, outcome, kind="control", boot=boot, logs="logs/pi/control", update_seconds=61.4, **fields)


def safety_row(form):
    return tables.safety([form]).rows[0][1:]


def test_nothing_is_claimed_of_a_form_with_no_results(form, tmp_path):
    assert {*safety_row(form), *tables.cost([form]).rows[0][1:]} == {"not measured"}
    assert not any(map(form.is_done, results.PARTS))
    assert "| Plain | not measured |" in page.write_outputs([form], tmp_path)
    assert "The part sweep is not done for: Plain." in (tmp_path / "update-models.html").read_text()


def test_the_clean_rate_leaves_out_the_control_and_missed_cuts(form):
    store(form, "cuts", [record("plan", trials=20), control(), trial(3, "missed"), *series("+" * 15 + "-" * 5)])
    assert safety_row(form)[0] == "15 of 20 (53% to 89%)"
    assert tables.cuts_by_phase([form]).rows == [("Plain", "15 of 20", "no cut", "no cut", "15 clean, 5 needs_repair")]
    assert form.is_done("cuts")


def test_unfinished_cuts_say_how_many_are_missing(form):
    store(form, "cuts", [record("plan", trials=20), *series("+++")])
    assert safety_row(form)[0] == "3 of 3 (44% to 100%); 17 more not measured"
    assert not form.is_done("cuts")


def test_a_sweep_adds_up_the_seconds_of_each_kind(form):
    states = [(4, "clean"), (0.004, "lost"), (0, "lost"), (0.5, "broken"), (12, "needs_repair"), (6, "silent_damage")]
    store(form, "sweep", sweep(*states, (42.496, "clean")))
    assert safety_row(form)[1:3] == ("0.5 s of 65 s, and in 1 torn state", "18 s of 65 s")
    assert tables.sweep_coverage([form]).rows == [("Plain", "20 s", "7", "2", "0", "3", "1")]
    assert form.is_done("sweep")


@pytest.mark.parametrize(("seconds", "words"), [(0, "0 s"), (0.001, "0.001 s"), (9.96, "10 s"), (151.4, "151 s")])
def test_no_window_is_rounded_to_nothing(seconds, words):
    assert tables.in_seconds(seconds) == words


def test_what_a_bound_left_out_is_unknown_and_not_safe(form):
    store(form, "sweep", sweep((40, "clean"), (5, None), (2, "needs_repair"), total=9))
    assert safety_row(form)[1:3] == ("at least 0 s of 65 s; 23 s unknown", "at least 2 s of 65 s; 23 s unknown")
    assert tables.sweep_coverage([form]).rows[0][4] == "7"


def test_a_torn_state_with_no_outcome_is_no_all_clear(form):
    store(form, "sweep", sweep((65, "clean"), (0, None)))
    assert safety_row(form)[1] == "0 s of 65 s; 1 state unknown"


def test_a_fatal_torn_state_shows_beside_the_seconds(form):
    store(form, "sweep", sweep((65, "clean"), (0, "lost"), (0, "broken")))
    assert safety_row(form)[1:3] == ("0 s of 65 s, and in 2 torn states", "0 s of 65 s")


def test_a_sweep_that_broke_off_is_not_done(form):
    store(form, "sweep", sweep((40, "clean"), total=9, examined=9))
    assert not form.is_done("sweep")


@pytest.mark.parametrize(
    ("seen", "console", "words"),
    [
        (control("broken"), PANIC + "[lab] reboot\n" + BOOT, "Yes"),
        (control("broken", services="partial"), PANIC + "[lab] reboot\n" + BOOT, "Yes, with services down"),
        (control("broken", attempts=2), BOOT + PANIC + CYCLE + BOOT, "Only after a power cycle"),
        (control("lost", attempts=2, seconds=None), BOOT + PANIC + CYCLE + PANIC, "No"),
        # The new kernel never started.
        (control(), BOOT, "not measured"),
        # The time ran out while the old kernel was booting.
        (control("broken", attempts=2), PANIC + "[lab] reboot\n" + CYCLE + BOOT, "not measured"),
        (control("lost", attempts=2, seconds=None), PANIC + CYCLE + BOOT, "not measured"),
    ],
)
def test_a_fallback_needs_a_panic_and_a_login(form, seen, console, words):
    store(form, "panic", [seen])
    (logs := form.folder("panic") / seen["logs"]).mkdir(parents=True)
    (logs / "console.log").write_text(console)
    assert safety_row(form)[3] == words
    assert form.is_done("panic") == (words != "not measured")


def test_the_outputs_hold_each_part(form, tmp_path):
    store(form, "cuts", [record("plan", trials=2), *series("+-")])
    store(form, "sweep", sweep((19, "clean"), (1, "lost"), (45, "clean")))
    store(form, "cost", [control()])
    sizes = {"update": 9e7, "download": 4.04e7, "written": 2.5e8, "disk_before": 6e8, "disk_after": 1.2e9}
    (form.folder("cost") / "costs.json").write_text(json.dumps(sizes))
    markdown = page.write_outputs([form, results.Form("other", "Other", tmp_path)], tmp_path)
    assert "| Plain | 61 s | 12 s | 90 MB | 40 MB | 250 MB | 600 MB | 1,200 MB |" in markdown
    assert "fatal for 1 s" in (tmp_path / "update-models.html").read_text()
    assert (tmp_path / "fatal.png").read_bytes().startswith(b"\x89PNG")


def test_a_part_that_is_done_or_claimed_is_left_alone(form, tmp_path, monkeypatch):
    monkeypatch.setattr(command, "run_playbook", playbook := mock.Mock())
    store(form, "cuts", [record("plan", trials=1), *series("+")])
    assert command.measure(form, "cuts", {}, [])
    with (tmp_path / ".pi-sweep.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert command.measure(form, "sweep", {}, [])
    playbook.assert_not_called()
    assert not command.measure(form, "sweep", {}, [])
    playbook.assert_called_once()


def partition_table(*rows):
    table = b"".join(struct.pack("<4xB3xII", kind, start * 2048, size * 2048) for kind, start, size in rows)
    return (bytes(446) + table).ljust(510, b"\0") + b"\x55\xaa"


@pytest.fixture
def disk(tmp_path, monkeypatch):
    """Has blank partitions of 8 MiB at 1, 9 and 17 MiB, and a logical one at 26 MiB."""
    if not (shutil.which("mke2fs", path=PATH) and shutil.which("mformat")):
        pytest.skip("e2fsprogs or mtools is missing")
    monkeypatch.setenv("PATH", PATH)
    primary = partition_table((131, 1, 8), (131, 9, 8), (131, 17, 8), (5, 25, 9)).ljust(25 * MIB, b"\0")
    (disk := tmp_path / "disk").write_bytes(primary + partition_table((131, 1, 8)).ljust(9 * MIB, b"\0"))
    return disk


def test_the_disk_counts_each_slot_and_link_once_without_the_labs_files(disk, tmp_path):
    for name in ("usr/program", "srv/updates/bundle", "var/lib/edgelab-testbed/new/bundle"):
        (file := tmp_path / "root" / name).parent.mkdir(parents=True)
        file.write_bytes(random.Random(name).randbytes(MIB))
    (tmp_path / "root/usr/link").hardlink_to(tmp_path / "root/usr/program")
    volume = f"{disk}@@{MIB}"
    subprocess.run(["mformat", "-i", volume, "-T", "16384", "-h", "64", "-s", "32", "::"], check=True)
    subprocess.run(["mcopy", "-i", volume, tmp_path / "root/usr/program", "::"], check=True)
    for start in (9 * MIB, 26 * MIB):
        options = ["-q", "-F", "-t", "ext4", "-b", "1024", "-d", tmp_path / "root", "-E", f"offset={start},nodiscard"]
        subprocess.run(["mke2fs", *options, disk, "8M"], check=True)
    # As on a running guest, the journal has yet to be replayed.
    subprocess.run(["debugfs", "-w", "-R", "feature needs_recovery", f"{disk}?offset={9 * MIB}"], check=True)
    # The folders take a little too.
    assert 3 * MIB < costs.bytes_in_files(disk) < 3.1 * MIB


def test_a_partition_that_cannot_be_read_is_refused(disk):
    with disk.open("r+b") as file:
        file.seek(9 * MIB)
        file.write(b"hsqs")
    with pytest.raises(RigError, match="Partition 2 is neither"):
        costs.bytes_in_files(disk)


def test_the_evidence_page_has_the_tables_of_the_stored_records(tmp_path):
    subprocess.run(["tar", "-xf", CHECKOUT / "docs/update-models.tar.xz", "-C", tmp_path], check=True)
    hosts = yaml.safe_load((command.INVENTORY / "hosts.yml").read_text())["testbed"]["hosts"]
    forms = [results.Form(host, variables["testbed_label"], tmp_path) for host, variables in hosts.items()]
    assert page.write_outputs(forms, tmp_path) in (CHECKOUT / "docs/reference/evidence.md").read_text()
