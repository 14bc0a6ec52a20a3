import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power, parse_switch
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure import energy
from ansible_collections.edgelab.testbed.plugins.plugin_utils._measure.energy import Poll, PowerDraw, metering
from support.plugs import EmulatedPlug, wait_until


def each_second(*watts):
    return [Poll(second, each) for second, each in enumerate(watts, 1)]


@pytest.mark.parametrize(
    ("polls", "ended", "coverage", "watts"),
    [
        (each_second(3, 5), 2.5, 1, 4),
        (each_second(4), 0.2, 1, 4),
        (each_second(*[4] * 9, None), 10, 0.9, 4),
        (each_second(4, 4, *[None] * 20), 22, 0.091, None),
        ([Poll(1, 4), Poll(20, 4)], 20, 0.3, None),
        ([*each_second(*[4] * 9), Poll(30, None)], 10, 0.9, 4),
    ],
)
def test_a_figure_needs_readings_for_most_of_its_time(polls, ended, coverage, watts):
    draw = PowerDraw(0, ended, polls)
    assert (draw.coverage, draw.watts) == (coverage, watts)
    assert (draw.reason is None) == (coverage == 1)


@pytest.mark.parametrize("what_fails", ["meter", "network"])
def test_polling_goes_on_after_a_fault(monkeypatch, what_fails):
    monkeypatch.setattr(energy, "_POLL_SECONDS", 0.01)
    with EmulatedPlug("tapo") as plug:
        plug.outlets[0].watts = 4
        with metering(parse_power(plug.options)) as draw:
            wait_until(lambda: draw.polls)
            if what_fails == "meter":
                plug.faults.meter_fails = True
            else:
                plug.go_offline()
            wait_until(lambda: draw.polls[-1].watts is None)
            plug.outlets[0].watts, plug.faults.meter_fails = 6, False
            if what_fails == "network":
                plug.come_online()
            wait_until(lambda: draw.polls[-1].watts == 6)
    assert "failed" in draw.reason


def test_a_switch_without_a_meter_is_no_fault():
    with metering(parse_switch({"on_command": "true", "off_command": "true", "state_command": "true"})) as draw:
        pass
    assert (draw.watts, draw.reason) == (None, None)
