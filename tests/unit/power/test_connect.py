import base64
import re
import socket
import sys
from dataclasses import replace
from unittest import mock

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.module_utils._power import connect, factory
from ansible_collections.edgelab.testbed.plugins.module_utils._power.options import parse_power
from ansible_collections.edgelab.testbed.plugins.module_utils._power.supply import Supply
from support.plugs import KINDS, PASSWORD, EmulatedPlug

NO_LOGIN = {"username": None, "password": None}


def read(plug, **changes):
    with Supply(parse_power(plug.options | changes)) as supply:
        return supply.read()


@pytest.mark.parametrize(
    ("kind", "transport", "model"),
    [("xor", "xor", "HS110"), ("klap1", "klap", "HS110"), ("klap2", "klap", "HS110"), ("tapo", "klap", "P110")],
)
def test_transport_and_login_version_are_found_over_tcp_alone(kind, transport, model):
    with EmulatedPlug(kind) as plug:
        plug.advertises = None
        reading = read(plug)
        assert (reading.transport, reading.model, plug.datagrams) == (transport, model, 0)
        assert "emulated" in reading.firmware


def test_a_plug_that_an_update_moved_off_the_xor_port_is_still_found(monkeypatch):
    with EmulatedPlug("klap2") as plug, socket.socket() as closed:
        closed.bind((plug.host, 0))
        old_port = closed.getsockname()[1]
        # Port 80 needs root, so the default ports are moved to free ones.
        routes = [replace(r, port=old_port if r.transport == "xor" else plug.port) for r in connect.ROUTES]
        monkeypatch.setattr(connect, "ROUTES", routes)
        assert read(plug, port=None).transport == "klap"


def test_an_explicit_transport_is_the_only_one_tried():
    with EmulatedPlug("klap2") as plug:
        assert read(plug, transport="klap").is_on
        with pytest.raises(RigError, match=r"did not answer as a Kasa or Tapo plug \(xor: [^;]*\)"):
            read(plug, transport="xor")


def test_credentials_do_no_harm_on_a_plug_without_a_login():
    with EmulatedPlug("xor") as plug:
        assert read(plug, username="me@site.example", password="unused").transport == "xor"


@pytest.mark.parametrize("kind", ["klap1", "klap2", "tapo"])
def test_a_credentials_hash_replaces_the_password(kind):
    with EmulatedPlug(kind) as plug:
        assert read(plug, **NO_LOGIN, credentials_hash=base64.b64encode(plug.klap.secret).decode()).is_on


def test_a_refused_login_does_not_blame_only_the_password():
    with EmulatedPlug("klap2", ["a", "b"]) as plug, pytest.raises(RigError) as refusal:
        read(plug, password=PASSWORD + "x")
    assert "every login version" in str(refusal.value)
    assert "refuses correct credentials too" in str(refusal.value)
    assert PASSWORD not in str(refusal.value)


def test_a_refused_login_suggests_third_party_access_without_promising_it():
    with EmulatedPlug("klap1") as plug:
        plug.advertises = None
        with pytest.raises(RigError, match=r"Third-Party Compatibility .* may help"):
            read(plug, password="wrong", timeout=1)
        assert plug.log == []


def test_missing_credentials_are_asked_for():
    with EmulatedPlug("tapo") as plug, pytest.raises(InputError, match="wants a login"):
        read(plug, **NO_LOGIN)


def test_tpap_firmware_is_named_with_the_app_setting():
    with EmulatedPlug("tapo") as plug:
        plug.advertises, plug.klap.handshake_error = "TPAP", 1003
        with pytest.raises(RigError, match=r"TPAP.*Third-Party Compatibility.*automatic firmware updates"):
            read(plug)


def test_an_advertised_transport_is_no_success_and_the_handshake_code_is_shown():
    with EmulatedPlug("tapo") as plug:
        plug.advertises, plug.klap.handshake_error = "AES", 1003
        with pytest.raises(RigError, match=r"\(1003\)"):
            read(plug)


def test_a_plug_that_is_down_is_reported_with_its_port():
    with EmulatedPlug() as plug:
        plug.go_offline()
        with pytest.raises(RigError, match=f"cannot be reached .port {plug.port}: connection refused"):
            read(plug)


def test_a_name_for_a_subnets_broadcast_address_is_refused(monkeypatch):
    network = mock.MagicMock()
    network.gethostbyname.return_value = "192.0.2.255"
    network.socket().__enter__().connect.side_effect = PermissionError
    monkeypatch.setattr(connect, "socket", network)
    with pytest.raises(InputError, match="broadcast"):
        connect.resolve("everyone.example")


def test_an_old_library_is_refused_and_the_interpreter_named(monkeypatch):
    monkeypatch.setattr(factory.metadata, "version", lambda name: "0.7.7")
    with EmulatedPlug() as plug, pytest.raises(RigError, match=f"0.13 or newer.*{re.escape(sys.executable)} has 0.7.7"):
        read(plug)


@pytest.mark.parametrize("kind", KINDS)
def test_a_plug_that_hangs_up_after_each_reply_is_opened(kind):
    with EmulatedPlug(kind) as plug:
        plug.hangs_up = True
        assert read(plug).is_on


@pytest.mark.parametrize("kind", KINDS)
def test_a_passing_error_does_not_keep_a_plug_from_opening(kind):
    with EmulatedPlug(kind) as plug:
        # A Kasa plug with a Tapo's login is first greeted as a Tapo.
        plug.faults.passing_errors = connect.FIRST_READ_TRIES + 1 if kind == "klap2" else 1
        assert read(plug).is_on
        assert plug.faults.passing_errors == 0


@pytest.mark.parametrize("kind", KINDS)
def test_an_error_after_the_handshake_is_quoted_and_the_password_is_not_blamed(kind):
    with EmulatedPlug(kind) as plug:
        plug.faults.passing_errors = 1000
        with pytest.raises(RigError, match="-1001") as failure:
            read(plug)
    assert "password" not in str(failure.value)


def test_a_wrong_password_is_still_named_on_a_plug_that_hangs_up():
    with EmulatedPlug("tapo") as plug:
        plug.hangs_up = True
        with pytest.raises(RigError, match="refused the login"):
            read(plug, password="wrong")
