import subprocess
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import PowerOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Link, Login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import read_design
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial import claim, preflight
from support.simulated import SimulatedDevice


@pytest.fixture(autouse=True)
def _apart(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setattr(preflight, "_METER_SECONDS", 0.4)


def check(tmp_path, fate, changes, check_mode=False):
    with SimulatedDevice(tmp_path / "device", **fate) as device:
        variables, link = device.variables | changes, Link(Login(str(device.ssh), ("--", str(device.folder))))
        result = preflight.Preflight(read_bench("pi", variables), read_design(variables, 1), link, check_mode)
        result.run(print)
        assert device.plug.outlets[0].on
        return "; ".join(result.passed), result.failures, device.plug.switched.count(False)


def test_a_sound_site_is_proven_by_its_meter_and_one_cycle(tmp_path):
    passed, failures, cuts = check(tmp_path, {}, {})
    assert (failures, cuts) == ([], 1)
    assert all(it in passed for it in ("'pi-01'", "as debian", "3 packages pending", "meter 3.0 to 5.0 W", "back "))


@pytest.mark.parametrize(("changes", "check_mode"), [({"testbed_allow_power_cut": False}, False), ({}, True)])
def test_without_consent_or_in_check_mode_nothing_is_switched(tmp_path, changes, check_mode):
    passed, failures, cuts = check(tmp_path, {}, changes, check_mode)
    assert ("wiring not checked" in passed, failures, cuts) == (True, [], 0)


@pytest.mark.parametrize(
    ("fate", "changes", "messages"),
    [
        ({"unwired": True}, {}, ["[wiring] The meter did not follow"]),
        ({"up_to_date": True}, {}, ["No update is pending"]),
        ({"obstacles": ["The device's root is an overlay."]}, {}, ["[device] The device's root is an overlay."]),
        ({"no_mirror": True}, {}, ["a package source cannot be read: E: Failed to fetch. See "]),
        ({"free_mib": 10}, {}, ["needs 30 MiB more in /var, which has 10 free"]),
        ({"boot_id": claim.boot_id()}, {}, ["is the controller"]),
        (
            {"os": "plan9"},
            {"testbed_power": None, "testbed_console": "/no/such"},
            ["[plug] The device has no plug", "[console] The console cannot", "set testbed_distro"],
        ),
    ],
)
def test_each_failure_is_named_and_nothing_is_switched(tmp_path, fate, changes, messages):
    _, failures, cuts = check(tmp_path, fate, changes)
    assert cuts == 0
    assert all(message in failure for message, failure in zip(messages, failures, strict=True))


def test_it_warns_before_it_switches_and_still_passes(tmp_path, capsys):
    _, failures, cuts = check(tmp_path, {"cautions": ["Automatic updates are live."]}, {})
    assert (failures, cuts) == ([], 1)
    said = capsys.readouterr().out
    assert said.index("warning: Automatic updates are live.\n") < said.index("switching it off")


def test_it_keeps_the_log_that_a_failure_points_to(tmp_path):
    _, (failure,), _ = check(tmp_path, {"no_mirror": True}, {})
    assert "the whole story" in Path(failure.partition(". See ")[2].removesuffix(".")).read_text()


def test_a_claim_ends_with_its_owner_and_covers_one_outlet():
    one, two = (PowerOptions("strip.example", outlet=name) for name in "12")
    with subprocess.Popen(["sleep", "60"]) as owner:
        try:
            claim.claim(one, "pi", owner.pid)
            claim.claim(one, "pi", owner.pid)
            claim.claim(two, "other", 1)
            with pytest.raises(InputError, match=f"Another run \\(process {owner.pid}\\)"):
                claim.claim(one, "pi", 1)
        finally:
            owner.kill()
    claim.claim(one, "pi", 1)
