import time

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import forecast
from support.records import trial


def test_a_trials_time_has_its_restore_and_only_whole_trials_count():
    whole = [trial(1, "clean", seconds=100, steps={"restore": 300}), trial(2, "lost", seconds=200)]
    others = [trial(3, "missed", seconds=5), trial(3, "clean", seconds=5, resumed=True)]
    assert (forecast.mean_seconds(whole + others), forecast.mean_seconds(others)) == (300, None)


@pytest.mark.parametrize(
    ("later", "spent", "words"),
    [(2, 1200, "about 2.7 h left"), (1, 9999, "about 60 min left after this trial"), (0, 9999, "no trial follows")],
)
def test_the_time_left_counts_what_this_trial_has_spent(later, spent, words):
    assert forecast.time_left(3600, later, [time.time() - spent]) == words


@pytest.mark.parametrize(("later", "minutes"), [(0, 10), (1, 14), (2, 20), (3, 24)])
def test_each_later_trial_goes_to_the_copy_that_is_free_first(later, minutes):
    assert forecast.time_left(600, later, [time.time() - 360, time.time()]) == f"about {minutes} min left"
