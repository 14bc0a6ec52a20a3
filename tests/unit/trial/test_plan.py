from collections import Counter

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.checks import describe
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.plan import draw_cuts, window_fields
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
    parts = [int((cut - 0.3) / 0.3 * trials) for cut in cuts(seed, trials=trials, window=[0.3, 0.6])]
    assert sorted(parts) == list(range(trials))


def test_a_seed_gives_the_same_shuffled_points_in_every_release():
    assert [round(cut, 3) for cut in cuts(1, trials=3, window=[0.3, 0.6])] == [0.313, 0.576, 0.485]
    assert cuts(2, trials=3) != cuts(1, trials=3)


def timeline_of(**starts):
    marks = [Mark(seconds, phase, phase, None) for phase, seconds in starts.items()]
    return Timeline([*marks, Mark(100, "success", "settle", None)])


@pytest.mark.parametrize(
    ("starts", "span", "origin"),
    [
        ({"refresh": 0, "download": 5, "install": 80, "finish": 95}, (0.86, 0.92), "install"),
        ({"refresh": 0, "finish": 50}, (0.65, 0.8), "install"),
        ({"refresh": 0, "download": 50}, (0.3, 0.6), "start"),
        ({"refresh": 0}, (0.3, 0.6), "start"),
        ({"install": 0}, (0.3, 0.6), "install"),
    ],
)
def test_the_default_window_counts_from_the_first_package(starts, span, origin):
    timeline, design = timeline_of(**starts), read_design({"resilience_trials": 1000}, 1)
    drawn = draw_cuts(timeline, design)
    assert (min(drawn), max(drawn)) == pytest.approx(span, abs=0.001)
    assert window_fields(design, timeline) == {"window": (0.3, 0.6), "window_from": origin}


def test_a_point_that_was_set_is_a_fraction_of_the_whole_update():
    design = read_design({"resilience_trials": 1, "resilience_window": [0.4321, 0.4321]}, 1)
    assert draw_cuts(timeline_of(refresh=0, install=80), design) == [0.4321]


@pytest.mark.parametrize(
    ("variables", "origin", "where"),
    [
        ({}, "install", "between 30% and 60% of the time from the first package to the update's end"),
        ({"resilience_window": ""}, "install", "from the first package to the update's end"),
        ({"resilience_window": [0.3, 0.6]}, "start", "between 30% and 60% of the update"),
        ({"resilience_during": "workload", "testbed_workload": "card"}, "start", "30% and 60% of the workload"),
        ({"resilience_phase": "install"}, None, "in install"),
    ],
)
def test_the_plan_and_check_mode_say_where_the_window_counts_from(variables, origin, where):
    design = read_design(variables, 1)
    assert window_fields(design).get("window_from") == origin
    assert describe(design).endswith(where)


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
