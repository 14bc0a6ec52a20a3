import os
import re
import subprocess
import sys

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.module_utils._power import plug as plug_backend
from ansible_collections.edgelab.testbed.plugins.module_utils._power import turns
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power, parse_switch
from ansible_collections.edgelab.testbed.plugins.module_utils._power.supply import Supply
from support.plugs import KINDS, EmulatedPlug

STRIP = ["left", "middle", "right"]


def supply_of(plug, **changes):
    return Supply(parse_power(plug.options | changes))


@pytest.mark.parametrize("kind", KINDS)
def test_one_session_switches_and_meters_a_plug_many_times(kind):
    moves = []
    with EmulatedPlug(kind, on_switch=moves.append) as plug, supply_of(plug) as supply:
        plug.outlets[0].watts = 4.6
        readings = [supply.switch(on) for on in (False, False, True)]
    assert [(each.is_on, each.meter.watts) for each in readings] == [(False, 0), (False, 0), (True, 4.6)]
    assert (readings[2].meter.volts, readings[2].meter.amps, readings[2].meter.kwh) == (230, 0.02, 0)
    assert moves == [False, True]


@pytest.mark.parametrize("kind", KINDS)
def test_only_the_named_outlet_of_a_strip_switches(kind):
    with EmulatedPlug(kind, STRIP) as plug, supply_of(plug, outlet="MIDDLE") as supply:
        assert supply.switch(False).outlet.alias == "middle"
        assert [outlet.on for outlet in plug.outlets] == [True, False, True]


@pytest.mark.parametrize("kind", ["xor", "tapo"])
def test_an_outlets_state_is_never_taken_from_a_cache(kind):
    with EmulatedPlug(kind, STRIP) as plug, supply_of(plug) as supply:
        assert supply.read().is_on
        plug.outlets[0].switch(False)
        assert not supply.read().is_on


def test_only_the_chosen_outlets_meter_is_read():
    with EmulatedPlug("xor", STRIP) as plug, supply_of(plug, outlet="right") as supply:
        plug.outlets[2].watts = 3
        assert supply.read().meter.watts == 3
    metered = [request.get("context") for request in plug.requests if "emeter" in request]
    assert metered == [{"child_ids": [plug.device.ids[plug.outlets[2]]]}]


@pytest.mark.parametrize("kind", ["xor", "tapo"])
def test_an_id_finds_its_outlet_after_reordering(kind):
    with EmulatedPlug(kind, STRIP) as plug:
        with supply_of(plug, outlet="left") as supply:
            name = supply.read().outlet
        plug.device.outlets.reverse()
        for outlet in (name.id, plug.device.ids[plug.outlets[0]]):
            with supply_of(plug, outlet=outlet) as supply:
                assert supply.read().outlet == name


@pytest.mark.parametrize(
    ("aliases", "outlet", "message"),
    [
        (STRIP, None, "is a strip.*'left' .id .*'right'"),
        (STRIP, "1", "no outlet '1'.*'middle'"),
        (["pi", "Pi"], "pi", "several outlets.*Use an id"),
        (["pi-01"], "pi-02", "no outlet 'pi-02'"),
    ],
)
def test_an_unclear_outlet_is_refused_with_a_list(aliases, outlet, message):
    with EmulatedPlug("klap2", aliases) as plug:
        with pytest.raises(InputError, match=message), supply_of(plug, outlet=outlet):
            pass
        assert plug.log == []


def test_a_stuck_relay_is_a_rig_error():
    with EmulatedPlug() as plug, supply_of(plug, timeout=0.2) as supply:
        plug.outlets[0].stuck = True
        with pytest.raises(RigError, match="switch off but still reads on"):
            supply.switch(False)


def test_a_lost_request_is_sent_again():
    with EmulatedPlug() as plug, supply_of(plug, timeout=0.2) as supply:
        plug.faults.lost_requests = 1
        assert not supply.switch(False).is_on


@pytest.mark.parametrize("kind", ["xor", "tapo"])
def test_a_dropped_connection_is_made_again(kind):
    with EmulatedPlug(kind) as plug, supply_of(plug) as supply:
        plug.drop_connections()
        assert not supply.switch(False).is_on


def test_a_session_that_another_program_displaced_logs_in_again():
    with EmulatedPlug("tapo") as plug, supply_of(plug) as supply:
        plug.klap.sessions.clear()
        assert not supply.switch(False).is_on


def test_an_idle_session_is_renewed_without_being_tried(monkeypatch):
    with EmulatedPlug("tapo") as plug, supply_of(plug) as supply:
        before = len(plug.klap.sessions)
        monkeypatch.setattr(plug_backend, "STALE_SECONDS", 0)
        assert supply.read().is_on
        assert len(plug.klap.sessions) > before


def test_a_failure_reports_its_underlying_cause():
    with EmulatedPlug() as plug, supply_of(plug) as supply:
        plug.go_offline()
        with pytest.raises(RigError, match="Connect call failed"):
            supply.read()


def test_workers_that_share_a_strip_take_turns():
    other_worker = f"""
import time, {turns.__name__} as turns
time.sleep = lambda seconds: exit(3)
with turns.plug_lock(input(), 30): pass
"""
    statuses = []

    def try_for_a_turn(on=None):
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        command = [sys.executable, "-c", other_worker]
        name = f"{plug.host}:{plug.port}"
        statuses.append(subprocess.run(command, input=name, text=True, env=environment, timeout=30).returncode)

    with EmulatedPlug("xor", STRIP, on_switch=try_for_a_turn) as plug, supply_of(plug, timeout=30) as supply:
        supply.switch(False)
        try_for_a_turn()
    assert statuses == [3, 0]


@pytest.mark.parametrize("aliases", [["pi-01"], STRIP])
@pytest.mark.parametrize("kind", ["xor", "tapo"])
def test_a_meter_that_fails_is_told_from_none_and_may_come_back(kind, aliases):
    with EmulatedPlug(kind, aliases) as plug:
        plug.outlets[0].watts, plug.faults.meter_fails = 3, True
        with supply_of(plug) as supply:
            failed = supply.read()
            assert supply.cautions() == [failed.meter_fault]
            plug.faults.meter_fails = False
            mended = supply.read()
    assert (failed.is_on, failed.meter) == (True, None)
    assert re.search(r"The meter of the plug .* failed: .*-100[13].*time server", failed.meter_fault)
    assert (mended.meter.watts, mended.meter_fault) == (3, None)


@pytest.mark.parametrize("kind", KINDS)
def test_a_plug_that_is_set_up_well_gets_no_caution(kind):
    with EmulatedPlug(kind) as plug, supply_of(plug) as supply:
        assert supply.cautions() == []
        plug.faults.no_countdown = True
        assert supply.cautions() == []


@pytest.mark.parametrize("aliases", [["pi-01"], STRIP])
def test_auto_off_and_automatic_updates_get_a_caution_each(aliases):
    with EmulatedPlug("tapo", aliases) as plug:
        plug.device.auto_off_minutes[plug.outlets[0]] = 20
        plug.device.updates_itself = True
        with supply_of(plug) as supply:
            auto_off, update = supply.cautions()
    assert re.search("off 20 min after.*Turn off Auto-Off", auto_off)
    assert "Turn off Auto-Update" in update


def test_another_outlets_auto_off_gets_no_caution():
    with EmulatedPlug("tapo", STRIP) as plug:
        plug.device.auto_off_minutes[plug.outlets[0]] = 20
        with supply_of(plug, outlet="right") as supply:
            assert supply.cautions() == []


@pytest.mark.parametrize(
    ("method", "setting"), [("get_auto_off_config", "Auto-Off"), ("get_auto_update_info", "Auto-Update")]
)
def test_a_setting_that_cannot_be_read_is_not_taken_for_off(method, setting):
    with EmulatedPlug("tapo") as plug:
        plug.device.unknown_methods.add(method)
        with supply_of(plug) as supply:
            (caution,) = supply.cautions()
    assert f"did not say whether {setting} is on" in caution


def test_a_running_off_timer_gets_a_caution():
    with EmulatedPlug() as plug, supply_of(plug) as supply:
        plug.call(plug.outlets[0].start_countdown, {"id": "C1", "enable": 1, "delay": 900, "act": 0}, False)
        (caution,) = supply.cautions()
    assert "Stop the timer" in caution


def test_a_command_switch_gets_no_caution():
    with Supply(parse_switch({"on_command": "true", "off_command": "true", "state_command": "true"})) as supply:
        assert (supply.cautions(), supply.has_meter) == ([], False)
