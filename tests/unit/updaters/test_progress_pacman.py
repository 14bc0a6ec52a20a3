"""What pacman's parser must make of pacman's output."""

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import progress_for
from hypothesis import given
from hypothesis import strategies as st
from support.playbooks import CHECKOUT

RECORDED = (CHECKOUT / "tests/data/updates/pacman.log").read_text().splitlines()
NAMES = st.text("abz019@_+.-", min_size=1, max_size=12)
ACTIONS = st.sampled_from(["installing", "upgrading", "reinstalling", "downgrading", "removing"])


def events(lines):
    progress = progress_for("pacman")
    return [event for line in lines if (event := progress.feed(line))]


@given(st.lists(st.tuples(ACTIONS, NAMES), min_size=1, max_size=6), st.integers(1, 12))
def test_counters_are_hooks_and_only_the_later_ones_finish(changes, count):
    hooks = [f"({n + 1:{len(str(count))}}/{count}) Updating things..." for n in range(count)]
    lines = [":: Running pre-transaction hooks...", *hooks, ":: Processing package changes..."]
    lines += [*(f"{action} {name}..." for action, name in changes), ":: Running post-transaction hooks...", *hooks]
    seen = events(lines)
    assert [event.package for event in seen if event.package] == [name for _, name in changes]
    assert [event.phase for event in seen] == ["install"] * (count + 2 + len(changes)) + ["finish"] * (count + 1)


@given(st.permutations([line for line in RECORDED if line.endswith(" downloading...")]))
def test_the_order_of_parallel_downloads_moves_no_event(downloads):
    shuffled = [downloads.pop() if line.endswith(" downloading...") else line for line in RECORDED]
    assert events(shuffled) == events(RECORDED)


def test_a_real_upgrade_has_every_phase_and_package():
    seen = events(RECORDED)
    assert list(dict.fromkeys(event.phase for event in seen)) == ["refresh", "download", "install", "finish"]
    assert len({event.package for event in seen} - {None}) == 6


def test_the_error_is_the_one_that_ended_the_run():
    progress, fatal = progress_for("pacman"), "error: failed to commit transaction (invalid or corrupted package)"
    for line in ["error: failed retrieving file", f"Do you want to delete it? [Y/n] {fatal}", "error: other"]:
        progress.feed(line)
    assert progress.error == fatal
