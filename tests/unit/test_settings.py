import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.design import (
    read_design,
    require_consent_and_plug,
)
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import misspellings

FIRST_PI = {"testbed_power": {"host": "plug-01.site.example"}, "testbed_allow_power_cut": True}


def read(**variables):
    bench = read_bench("pi", FIRST_PI | variables)
    design = read_design(variables, 7)
    require_consent_and_plug(bench, design)
    return bench, design


def test_values_may_come_as_text_from_the_command_line():
    typed = read(resilience_trials=4, resilience_window=[0.1, 0.9], resilience_seed=0, resilience_min_clean_rate=0)
    assert typed == read(
        resilience_trials="4",
        resilience_window="[0.1, 0.9]",
        resilience_seed="0",
        resilience_min_clean_rate="0",
        testbed_allow_power_cut="yes",
    )
    assert (typed[1].seed, typed[1].min_clean_rate) == (0, 0)
    assert read(resilience_phase="settle,install")[1].phases == ("install", "settle")


@pytest.mark.parametrize(
    ("variables", "message"),
    [
        ({"testbed_allow_power_cut": None}, "set testbed_allow_power_cut: true"),
        ({"testbed_allow_power_cut": "false"}, "has not consented"),
        ({"testbed_allow_power_cut": "maybe"}, "true or false"),
        ({"testbed_power": None}, "has no plug"),
        ({"testbed_power": "plug.example"}, "must be a mapping"),
        ({"testbed_power": {"hots": "plug.example"}}, "testbed_power: .*hots"),
        ({"testbed_restore": "snapshot"}, "rewind"),
        ({"testbed_restore": {"command": ""}}, "testbed_restore.command"),
        ({"testbed_updater": "yum"}, "one of: apt"),
        ({"testbed_distro": "slackware"}, "one of: .*debian"),
        ({"testbed_console": "ttyUSB0"}, "/dev/ttyUSB0"),
        ({"testbed_services": ["a;reboot"]}, "systemd unit"),
        ({"testbed_checks": [True]}, "in quotes"),
        ({"testbed_prepare": [{"role": "a"}]}, "Lists the roles"),
        ({"testbed_lab": {"update": "huge"}}, "quick"),
        ({"resilience_window": [0.6, 0.3]}, r"\[0.3, 0.6\]: the start comes first"),
        ({"resilience_window": [30, 60]}, "from 0 to 1"),
        ({"resilience_window": "30.0,30.0"}, "from 0 to 1"),
        ({"testbed_label": 24.10}, "Put it in quotes"),
        ({"resilience_window": 0.5}, "two fractions"),
        ({"resilience_window": [0, 1], "resilience_phase": "install"}, "only one of them"),
        ({"resilience_phase": "unpack"}, "refresh, download"),
        ({"resilience_phase": ["install", "settle"], "resilience_trials": 1}, "2 or more"),
        ({"resilience_trials": 0}, "1 or more"),
        ({"resilience_trials": 2.5}, "whole number"),
        ({"resilience_trials": True}, "whole number"),
        ({"resilience_min_clean_rate": "90%"}, "0.9 for 90%"),
        ({"resilience_min_clean_rate": "nan"}, "from 0 to 1"),
        ({"resilience_boot_timeout": "inf"}, "a number"),
        ({"resilience_boot_timeout": 0}, "seconds above 0"),
    ],
)
def test_bad_input_names_its_fix(variables, message):
    with pytest.raises(InputError, match=message):
        read(**variables)


def test_only_a_near_miss_is_called_a_misspelling():
    typos = {"resilience_trails": "resilience_trials", "resilence_seed": "resilience_seed"}
    assert misspellings([*typos, "testbed_rack", "testbed_records", "testbed_power"]) == typos


@pytest.mark.parametrize(
    "variables",
    [{"testbed_power": {"host": "a.example", "password:hush": None}}, {"testbed_restore": {"comand": "flash -p hush"}}],
)
def test_a_typo_does_not_echo_a_secret(variables):
    with pytest.raises(InputError) as caught:
        read(**variables)
    assert "hush" not in str(caught.value)


@pytest.mark.parametrize(
    ("answer", "distro"),
    [
        (["ID=debian"], "debian"),
        (['ID="ubuntu"', "ID_LIKE=debian"], "ubuntu"),
        (["ID=raspbian", "marker=/etc/rpi-issue"], "raspios"),
        (["ID=debian", "marker=/etc/rpi-issue", "marker=/boot/dietpi/.version"], "dietpi"),
    ],
)
def test_a_distro_is_told_by_its_id_and_marker(answer, distro):
    assert _distros.detect(_distros.identify(answer))["name"] == distro
