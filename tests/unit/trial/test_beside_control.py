"""A trial that has booted under the default limits, of 600 s for a boot and 90 s for services, meets the control's."""

from types import SimpleNamespace

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.boot import Boot
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.cut import NoCutError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.recovery import Recovery

QUICK, SLOW, DEAD = Boot(1, 50, "id"), Boot(1, 300, "id"), Boot(2, None, None)


def booted(boot, start_seconds):
    recovery = Recovery(
        SimpleNamespace(), SimpleNamespace(timeout=600), 90, 0, print, None, start_seconds=start_seconds
    )
    recovery.evidence.boots.append(boot)
    return recovery


@pytest.mark.parametrize(("boot", "start_seconds"), [(QUICK, 3), (QUICK, None), (DEAD, None)])
def test_it_counts_if_the_controls_limits_agree(boot, start_seconds):
    recovery = booted(boot, start_seconds)
    recovery.take_over("the control's", timeout=200, grace=20, waited=5)
    assert (recovery.device.expected, recovery.watch.timeout, recovery.grace) == ("the control's", 200, 20)


@pytest.mark.parametrize(
    ("boot", "start_seconds", "timeout", "grace"),
    [(SLOW, 3, 200, 20), (QUICK, 60, 200, 20), (QUICK, None, 200, 120), (DEAD, None, 900, 20)],
)
def test_it_is_run_again_if_they_might_not(boot, start_seconds, timeout, grace):
    with pytest.raises(NoCutError):
        booted(boot, start_seconds).take_over(None, timeout, grace, waited=5)
