from collections import Counter

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.plan import draw_cuts
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.timeline import Mark, Timeline
from hypothesis import given
from hypothesis import strategies as st

TIMELINE = Timeline(
    [
        Mark(0, "refresh", "refresh", None),
        Mark(10, "libc", "install", "libc6"),
        Mark(30, "ssh", "install", "openssh-server"),
        Mark(90, "hooks", "finish", None),
        Mark(100, "success", "settle", None),
    ]
)


def cuts(seed=1, **variables):
    return draw_cuts(TIMELINE, read_design({f"resilience_{name}": value for name, value in variables.items()}, seed))


@given(st.integers(0, 10**9), st.integers(1, 40))
def test_each_equal_part_of_the_window_gets_one_cut(seed, trials):
    parts = [int((cut - 0.3) / 0.3 * trials) for cut in cuts(seed, trials=trials)]
    assert sorted(parts) == list(range(trials))


def test_a_seed_gives_the_same_shuffled_points_in_every_release():
    assert [round(cut, 3) for cut in cuts(1, trials=3)] == [0.313, 0.576, 0.485]
    assert cuts(2, trials=3) != cuts(1, trials=3)


@given(st.integers(0, 10**9))
def test_phases_share_the_trials_evenly(seed):
    drawn = cuts(seed, trials=10, phase=["install", "finish", "settle"])
    assert Counter(TIMELINE.mark_before(cut * 100).phase for cut in drawn) == {"install": 4, "finish": 3, "settle": 3}
    assert max(drawn) <= 1.45


def test_a_phase_that_the_update_lacks_is_refused_with_those_that_it_has():
    with pytest.raises(InputError, match=r"no phase download.*refresh, install, finish, settle"):
        cuts(phase="download")


def test_a_slow_run_is_never_placed_past_the_event_that_it_has_not_reached():
    assert TIMELINE.fraction_at("libc", 5) == 0.15
    assert TIMELINE.fraction_at("libc", 500) == 0.3
    assert TIMELINE.fraction_at("success", 20) == 1.2
