"""Services, under a real systemd, and the user's checks."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.harm.systems import APT
from support.recovery import recover

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

DAMAGE = ": >/usr/bin/app1"


@pytest.fixture
def device():
    with Container(APT.image, systemd=True) as container:
        yield container


def start(device, command, *settings):
    lines = "\\n".join(["[Service]", f"ExecStart={command}", *settings, "[Install]", "WantedBy=multi-user.target"])
    device.sh(f"printf '{lines}\\n' >/etc/systemd/system/app.service; systemctl enable -q --now app || true")


def test_a_service_that_was_stopped_on_purpose_stays_stopped(device):
    device.sh(f"systemctl stop conveyor; {DAMAGE}")
    assert recover(device, "apt")[0].status == "repaired"
    health, _ = recover(device, "apt", testbed_services=["conveyor"])
    assert "conveyor was stopped on purpose" in health.reason
    assert device.sh("systemctl is-active conveyor || true") == "failed"


def test_a_stop_is_respected_after_the_journal_has_lost_it(device):
    start(device, "/bin/sleep 999")
    device.sh("systemctl stop app; sleep 1; journalctl -q --rotate; sleep 2; journalctl -q --vacuum-time=1s")
    assert "app was stopped on purpose" in recover(device, "apt", testbed_services=["app"])[0].reason


def test_a_service_that_is_started_does_not_bring_along_a_stopped_one(device):
    device.sh(DAMAGE)
    start(device, "/usr/bin/app1 sleep 999", "[Unit]", "Wants=pump.service")
    device.sh("systemctl stop pump; while systemctl -q is-active app; do sleep 0.1; done")
    assert recover(device, "apt")[0].status == "repaired"
    assert device.sh("systemctl is-active app pump || true") == "active\nfailed"


@pytest.mark.parametrize("settings", [(), ("Restart=always", "RestartSec=600")], ids=["failed", "waiting"])
def test_a_service_that_the_damage_kept_down_is_started(device, settings):
    device.sh(DAMAGE)
    start(device, "/usr/bin/app1 sleep 999", *settings)
    device.sh("while systemctl -q is-active app; do sleep 0.1; done")
    assert recover(device, "apt")[0].status == "repaired"
    assert device.sh("systemctl is-active app") == "active"


@pytest.mark.parametrize("command", ["/bin/false", "/usr/bin/timeout 2 sleep 9"], ids=["at once", "after a while"])
def test_a_service_in_a_restart_loop_is_down(device, command):
    start(device, command, "Restart=always", "RestartSec=3" if command == "/bin/false" else "RestartSec=0")
    device.sh("until [ $(systemctl show -p NRestarts --value app) != 0 ]; do sleep 0.1; done")
    health, _ = recover(device, "apt")
    assert health.status == "needs a visit"
    assert health.findings == [{"code": "service_down", "detail": "app.service"}]


def test_a_service_that_is_meant_to_run_again_and_again_is_not_down(device):
    start(device, "/bin/true", "Restart=always", "RestartSec=3")
    assert recover(device, "apt")[0].status == "healthy"
