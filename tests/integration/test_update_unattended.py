"""What a device does in a rollout by itself, under a real systemd: restarts, time limits and rollbacks."""

import signal
from contextlib import ExitStack
from subprocess import run

import pytest
from support.fleet import STATE, TOOLS, VERSIONS, Fleet
from support.playbooks import play, start
from support.plugs import wait_until
from support.provision import needs_podman
from support.rollouts import last_words, passed_run

pytestmark = needs_podman
ALL_NEW = "publish foo_2 bar_2 other_2"
PAUSED = f"add_to foo_2 postinst 'touch /run/new; until [ -e /srv/go ]; do sleep 0.2; done'; {ALL_NEW}"
OUR_UNITS = "find /etc -name 'edgelab-rollout*'"
# Version 2 of foo has no library, so the application cannot start again.
APPLICATION = """
INSTALL='cp -L /usr/lib/*/libz.so.1 usr/lib/foo/libfoo.so.1' package foo 1; dpkg -i /srv/pool/foo_1.deb
unit /etc/systemd/system/app.service 'ExecStartPre=/usr/bin/test -e /usr/lib/foo/libfoo.so.1' \\
    Environment=LD_PRELOAD=/usr/lib/foo/libfoo.so.1 'ExecStart=/bin/sleep 9999'
systemctl enable -q --now app
"""
# Like wg-quick@wg0: an instance of a template, which runs once and stays active.
VPN = f"""
for version in 1 2; do
    INSTALL='unit usr/lib/systemd/system/vpn@.service Type=oneshot RemainAfterExit=yes \\
        "ExecStart=/usr/bin/grep -qx foo.1 /usr/lib/foo/code"' package foo $version
done
dpkg -i /srv/pool/foo_1.deb; {ALL_NEW}; systemctl enable -q --now vpn@office
"""


@pytest.fixture
def fleet(tmp_path):
    passed_run(tmp_path)
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack, systemd=True)


def test_an_update_that_breaks_the_login_is_undone_and_blocked_though_a_shared_connection_lives(fleet):
    # No script of the old version takes this file away again.
    breaking = "echo PubkeyAcceptedAlgorithms rsa-sha2-512 >/etc/ssh/sshd_config.d/foo.conf"
    first = fleet.add("first", f"add_to foo_2 postinst '{breaking}'; {ALL_NEW}")
    fleet.add("second")
    ssh = fleet.use_real_ssh("first")
    result = fleet.roll_out("-e", "update_confirm=20")
    assert result.statuses == {"first": "rolled_back", "second": "not_tried"}
    assert "the controller could not log in" in result.reasons["first"]
    assert run([*ssh, VERSIONS], capture_output=True, text=True).stdout == "1 1 1 "
    assert "foo:all 2" in first.sh(f"cat {STATE}/failed-versions")
    assert "An update that failed on first" in fleet.roll_out("--limit", "second").reasons["second"]


def test_a_timeout_alone_blocks_no_version_and_the_next_run_tries_that_device_first(fleet, tmp_path):
    fleet.add("other")
    first = fleet.add("first", PAUSED, update_confirm=20)
    other = fleet.hosts.pop("other")
    fleet.kill_controller_when("first", "test -e /run/new", signal.SIGKILL)
    first.sh("touch /srv/go")
    fleet.await_step("first", "installed")
    assert "middle of a rollout" in play(tmp_path, "recover", fleet.hosts).stdout
    fleet.await_step("first", "rolled_back")
    assert first.sh(f"{VERSIONS}; test ! -e {STATE}/failed-versions") == "1 1 1"
    fleet.hosts = {"other": other, **fleet.hosts}
    result = fleet.roll_out()
    assert result.statuses == {"other": "updated", "first": "updated"}
    assert result.stdout.index("first: updated") < result.stdout.index("other: updating")
    assert first.sh(f"{OUR_UNITS}; ls {STATE}") == "tested-run"


def test_after_a_cut_the_device_goes_on_with_no_controller_and_no_hardening(fleet):
    fleet.add("pi", PAUSED, update_confirm=20, testbed_checks=["grep -qx 'foo 1' /usr/lib/foo/code"])
    fleet.kill_controller_when("pi", "test -e /run/new", signal.SIGKILL)
    fleet["pi"].sh("systemctl kill --signal=STOP 'run-*'; touch /srv/go")
    pi = fleet.boot_anew("pi")
    fleet.await_step("pi", "rolled_back")
    assert pi.sh(f"{VERSIONS}; dpkg --audit") == "1 1 1"
    reason = fleet.roll_out().reasons["pi"]
    assert reason.startswith("After the update: check_failed check 1.")
    assert "It was interrupted 1 time." in reason
    assert pi.sh(OUR_UNITS) == ""


def test_a_script_that_hangs_is_ended_and_the_service_that_it_stopped_runs_again(fleet):
    hanging = "add_to foo_2 preinst 'systemctl stop app'; add_to foo_2 postinst 'sleep infinity'"
    pi = fleet.add("pi", f"{APPLICATION}{hanging}; {ALL_NEW}")
    result = fleet.roll_out("-e", "update_confirm=20")
    assert result.statuses == {"pi": "rolled_back"}
    assert "the update made no progress for 20 s, in foo.postinst" in result.reasons["pi"]
    assert pi.sh(f"{VERSIONS}; dpkg --audit; systemctl is-active app") == "1 1 1 active"


@pytest.mark.parametrize(("script", "unit"), [(APPLICATION, "app"), (VPN, "vpn@office")], ids=["library", "template"])
def test_a_unit_that_fails_on_the_new_code_stops_the_rollout(fleet, script, unit):
    first = fleet.add("first", script, testbed_services=[])
    fleet.add("second")
    result = fleet.roll_out()
    assert result.statuses == {"first": "rolled_back", "second": "not_tried"}
    assert f"service_down {unit}.service" in result.reasons["first"]
    assert first.sh(f"{VERSIONS}; systemctl is-active {unit}") == "1 1 1 active"


def test_a_service_that_a_script_has_reconfigured_or_stopped_has_its_old_settings_after_the_rollback(fleet):
    units = """
    echo open >/etc/gate.conf; load='/usr/bin/cp /etc/gate.conf /run/gate'
    unit /etc/systemd/system/gate.service "ExecStartPre=$load" "ExecReload=$load" 'ExecStart=/bin/sleep 9999'
    for name in tunnel bystander; do unit /etc/systemd/system/$name.service 'ExecStart=/bin/sleep 9999'; done
    systemctl start gate tunnel bystander
    add_to foo_2 postinst 'echo shut >/etc/gate.conf; systemctl daemon-reexec
        systemctl reload gate; systemctl stop tunnel'
    """
    pi = fleet.add("pi", units + ALL_NEW, testbed_checks=["grep -qx open /run/gate"])
    state = "cat /run/gate; systemctl is-active tunnel; systemctl show -p MainPID bystander"
    before = pi.sh(state)
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    assert pi.sh(state) == before


def test_a_restart_reaches_neither_a_spared_unit_nor_a_stopped_one(fleet):
    units = """
    unit /etc/systemd/system/app.service Environment=LD_PRELOAD=/usr/lib/foo/lib.so \
        'ExecStart=/bin/sleep 9999' '[Unit]' Wants=pump.service
    unit /etc/systemd/system/pump.service 'ExecStart=/bin/sleep 9999'
    unit /etc/systemd/system/docker.service 'ExecStart=/bin/sleep 9999' '[Unit]' Requires=app.service
    for version in 1 2; do INSTALL='cp -L /usr/lib/*/libz.so.1 usr/lib/foo/lib.so' package foo $version; done
    dpkg -i /srv/pool/foo_1.deb; systemctl enable -q --now app docker; systemctl stop pump
    """
    pi = fleet.add("pi", units + ALL_NEW)
    pids = "systemctl show -p MainPID --value app docker pump"
    app, docker, _ = pi.sh(pids).split()
    assert "not restarted: docker.service" in fleet.roll_out().reasons["pi"]
    new_app, *others = pi.sh(pids).split()
    assert others == [docker, "0"]
    assert new_app != app


@pytest.fixture
def unproved(fleet, tmp_path):
    """Its application still runs the old library. A check at its next boot needs to fail for 10 s only."""
    pi = fleet.add("pi", APPLICATION, update_no_restart=["app"])
    assert "A reboot must still prove the update" in fleet.roll_out().reasons["pi"]
    assert last_words(tmp_path)["pi"]["reboot_pending"] == "these units were not restarted: app.service"
    pi.sh(f"sed -i 's/^ROLLOUT_BOOT_PATIENCE=600$/ROLLOUT_BOOT_PATIENCE=10/' {STATE}/rollout/job/script")
    return pi


def test_a_spared_unit_that_fails_at_the_next_boot_has_the_update_rolled_back(fleet, unproved, tmp_path):
    unproved.sh("echo mine >/etc/foo.conf; echo later >/etc/later.conf")
    # A download that comes to nothing leaves the old versions.
    passed_run(tmp_path, ["pending foo:all 2 3"])
    assert fleet.roll_out().statuses == {"pi": "differs"}
    # So does one that waits for its maintenance window.
    unproved.sh(f"{TOOLS}package bar 3; publish bar_3")
    passed_run(tmp_path, ["pending bar:all 2 3"])
    assert fleet.roll_out("--tags", "download").returncode == 0
    pi = fleet.boot_anew("pi")
    fleet.await_step("pi", "rolled_back")
    assert (
        pi.sh(f"{VERSIONS}; systemctl is-active app; cat /etc/foo.conf /etc/later.conf") == "1 1 1 active\nmine\nlater"
    )


def test_a_service_that_its_owner_has_retired_does_not_fail_a_later_run(fleet):
    pi = fleet.add("pi", APPLICATION, update_no_restart=["app"])
    assert "A reboot must still prove the update" in fleet.roll_out().reasons["pi"]
    pi.sh(f"systemctl disable -q --now app; echo earlier >{STATE}/rollout/boot")
    assert fleet.roll_out().statuses == {"pi": "updated"}


def test_an_update_is_not_rolled_back_once_a_package_that_the_old_versions_need_has_gone(fleet, tmp_path):
    needy = "package foo 1 'Depends: library'; package library 1; dpkg -i /srv/pool/library_1.deb /srv/pool/foo_1.deb"
    pi = fleet.add("pi", f"{needy}; publish foo_2 bar_2 other_2 library_1", testbed_checks=["test ! -e /srv/failing"])
    with start(tmp_path, "update", fleet.hosts, "-e", "update_from=tested update_soak=600") as process:
        fleet.await_step("pi", "installed")
        pi.sh("dpkg --purge library; touch /srv/failing")
        said = " ".join(process.stdout.read().split())
    assert "not rolled back, since library:all has been removed" in said
    assert pi.sh(f"{VERSIONS}; dpkg --audit") == "2 2 2"


def test_a_service_that_its_owner_has_retired_does_not_fail_the_next_boot(fleet, unproved):
    # A container has its host's boot id.
    unproved.sh(f"systemctl disable -q app; echo earlier >{STATE}/rollout/boot")
    pi = fleet.boot_anew("pi")
    fleet.await_step("pi", "proved")
    wait_until(lambda: pi.sh(OUR_UNITS) == "", 60)
    assert pi.sh(f"{VERSIONS}; ls {STATE}") == "2 2 2 rollout\ntested-run"
    assert fleet.roll_out().statuses == {"pi": "current"}
