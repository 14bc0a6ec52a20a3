import os
import subprocess
import sys

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.module_utils._power import options, supply
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import PowerOptions, parse_power

HOST = {"host": "plug-01.site.example"}


def test_a_host_is_enough():
    assert parse_power(HOST | {"outlet": None}) == PowerOptions("plug-01.site.example", off_seconds=5, timeout=5)


def test_numbers_may_be_text_as_in_an_ini_inventory():
    parsed = parse_power(HOST | {"port": "9999", "off_seconds": "2.5"})
    assert (parsed.port, parsed.off_seconds) == (9999, 2.5)


@pytest.mark.parametrize(
    ("raw", "message"),
    [
        ("plug-01.site.example", "must be a mapping"),
        ({}, "has no host"),
        (HOST | {"state": "on"}, "Unknown plug option: state"),
        ({"host": ""}, "host is empty"),
        ({"host": "plug.example:9999"}, "port option"),
        ({"host": "http://plug.example"}, "bare name"),
        ({"host": "plug..example"}, "bare name"),
        *[({"host": host}, "broadcast, multicast") for host in ("255.255.255.255", "224.0.0.1", "ff02::1", "0.0.0.0")],
        *[(HOST | {"port": port}, "1 to 65535") for port in (0, 65536, True, 1.5, "http")],
        *[(HOST | {"off_seconds": value}, "above 0") for value in (0, -1, "nan", "inf", True, [], "soon")],
        (HOST | {"timeout": 61}, "up to 60"),
        (HOST | {"transport": "tpap"}, "auto, xor, klap, aes"),
        (HOST | {"outlet": 0}, "firmware reorders"),
        (HOST | {"username": "me"}, "go together"),
        (HOST | {"username": "me", "password": "x", "credentials_hash": "y"}, "not both"),
    ],
)
def test_bad_options_are_refused_with_the_fix(raw, message):
    with pytest.raises(InputError, match=message):
        parse_power(raw)


def test_secrets_stay_out_of_repr_and_errors():
    assert "hunter2" not in repr(parse_power(HOST | {"username": "hunter2", "password": "hunter2"}))
    assert "hunter2" not in repr(parse_power(HOST | {"credentials_hash": "hunter2"}))
    with pytest.raises(InputError, match="quotes") as refusal:
        parse_power(HOST | {"username": "me", "password": 123456})
    assert "123456" not in str(refusal.value)


def test_importing_does_not_load_kasa():
    code = f"import sys, {options.__name__}, {supply.__name__}; sys.exit('kasa' in sys.modules)"
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    assert subprocess.run([sys.executable, "-c", code], env=environment, timeout=60).returncode == 0
