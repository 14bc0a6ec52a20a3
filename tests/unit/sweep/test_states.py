import math
import struct

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.examiner import ScanResult
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.groups import group_states, inferred_outcome
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.scan import progress
from ansible_collections.edgelab.testbed.plugins.plugin_utils._sweep.states import (
    State,
    Write,
    plan_states,
    read_log,
    sample_states,
)
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import Finding
from hypothesis import given
from hypothesis import strategies as st

WRITE, FLUSH = Write(0, 4096, 0), Write(0, 0, 0, is_flush=True)
LOGS = st.lists(st.sampled_from([WRITE, WRITE, FLUSH]), min_size=1, max_size=60)


def planned(log, seed=1):
    return plan_states(log, [number / 100 for number in range(len(log))], 9, seed)


def test_a_log_gives_writes_and_flushes_and_ends_where_its_file_does(tmp_path):
    entries = [struct.pack("<QQQ", *entry).ljust(512, b"\0") for entry in ((8, 1, 0), (0, 0, 1), (9, 99, 4))]
    head = struct.pack("<QQQ", 0x6A736677736872, 1, 4).ljust(512, b"\0")
    (tmp_path / "log").write_bytes(head + entries[0] + b"x" * 512 + entries[1] + entries[2])
    assert read_log(tmp_path / "log") == [Write(4096, 512, 1024), Write(0, 0, 2048, True), Write(4608, 0, 2560)]


def test_a_gap_in_the_log_is_not_read_as_a_disk_at_rest(tmp_path):
    head, flush = (struct.pack("<QQQ", *it).ljust(512, b"\0") for it in ((0x6A736677736872, 1, 3), (0, 0, 1)))
    (tmp_path / "log").write_bytes(head + flush + bytes(4096) + flush)
    with pytest.raises(RigError, match="could not log write 2"):
        read_log(tmp_path / "log")


def test_each_flush_and_each_pause_is_a_state_until_the_next():
    states = plan_states([WRITE, WRITE, FLUSH, FLUSH, WRITE, WRITE], [1, 1, 1, 2, 3, 5], 9, seed=1)
    whole = [(state.origin, state.entries, state.seconds, state.lasts) for state in states if state.origin != "torn"]
    assert whole == [("start", 0, 0, 1), ("flush", 2, 1, 2), ("pause", 5, 3, 2), ("pause", 6, 5, 4)]


@given(LOGS)
def test_states_share_out_all_the_time_and_a_tear_loses_nothing_that_was_flushed(log):
    states = planned(log)
    assert sum(state.lasts for state in states) == pytest.approx(9)
    for state in states:
        assert FLUSH not in log[state.whole : state.entries]
        assert all(write.length % 512 == 0 for write in state.torn_writes(log))
    assert states == planned(log)


def test_a_tear_keeps_loses_and_shortens_writes_by_its_seed():
    log = [Write(4096 * number, 4096, 0) for number in range(100)]
    one, again, other = (list(State(1, "torn", 0, 100, 0, 0, seed).torn_writes(log)) for seed in (1, 1, 2))
    assert one == again != other
    assert 0 < sum(write.length == 4096 for write in one) < len(one) < 100


@given(LOGS, st.integers(1, 30))
def test_a_budget_is_used_up_and_keeps_the_longest_state(log, most):
    states = planned(log)
    chosen = sample_states(states, most)
    assert len(chosen) == min(most, len(states))
    assert most == 1 or max(states, key=lambda state: state.lasts) in chosen


def test_damage_that_can_decide_a_boot_is_never_grouped_with_other_damage():
    details = ["/usr/share/a/b", "/usr/share/c", "/usr/sbin/sshd", "/boot/vmlinuz is empty", "/boot/initrd is empty"]
    results = [ScanResult((Finding("boot_file" if "boot" in path else "file_empty", path),), "") for path in details]
    results += [ScanResult((), "old"), ScanResult((), "new")]
    groups = group_states({State(number, "flush", 0, 0, 0, number): result for number, result in enumerate(results)})
    assert sorted([state.number for state in group.states] for group in groups) == [[0, 1], [2], [3], [4], [5], [6]]
    assert [state.number for state in min(groups, key=lambda group: group.number).in_boot_order(1)] == [1, 0]


def test_a_boot_file_that_is_whole_does_not_answer_for_one_that_is_not():
    kinds = ["differs from its original", "is empty", "is cut short", "is empty"]
    results = [ScanResult((Finding("boot_file", f"/boot/firmware/initrd.img {kind}"),), "") for kind in kinds]
    groups = group_states({State(number, "flush", 0, 0, 0, 1): result for number, result in enumerate(results)})
    assert sorted([state.number for state in group.states] for group in groups) == [[0], [1, 3], [2]]


@pytest.mark.parametrize(
    ("booted", "inferred"),
    [
        ([], None),
        (["clean"], None),
        (["clean", "clean"], "clean"),
        (["clean", "lost"], "lost"),
        (["needs_repair"], "needs_repair"),
    ],
)
def test_a_group_is_clean_only_after_two_clean_boots(booted, inferred):
    assert inferred_outcome(booted) == inferred


@pytest.mark.parametrize(
    ("allowed", "left"),
    [(math.inf, "9 min left"), (300, "4 min left, until the examination's half of sweep_minutes ends")],
)
def test_the_time_left_heeds_the_budget(allowed, left):
    assert progress(10, 100, 60, allowed) == f"examined 10 of 100 states (about {left})"


def test_many_short_states_cover_all_of_the_time():
    states = plan_states([WRITE, FLUSH] * 1000, [number * 0.0007 for number in range(2000)], 2, seed=None)
    assert sum(state.lasts for state in states) == pytest.approx(2)
