"""The transactional updater against the real zypper and rpm, the lab's transactional-update, and imitated snapshots."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.rpm import NEW, OLD, PROGRAM, codes
from support.transactional import FIRST, IMAGE, SECOND, UPDATE, Transactional

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")


@pytest.fixture
def device():
    with Container(IMAGE) as container:
        yield Transactional(container, "transactional")


def test_frozen_update_and_rewind_need_nothing_from_the_mirror(device):
    device.do("package foo 3 'Epoch: 1' 'Requires: fresh' 'Obsoletes: bar'; package fresh 1; publish foo-3 fresh-1")
    assert set(device.begin_trial().after("pending")) == {"foo 1-1 1:3-1", "fresh - 1-1", "bar 1-1 -"}
    device.do("publish bar-2 other-2")
    device.rehearse_rewind()
    for _ in range(2):
        waiting = device.run("update", "examine").last
        assert (waiting.is_sound, waiting.is_verified) == (True, False)
        assert device.running() == ["foo-3", "fresh-1", "other-1"]
        assert device.run("examine").last.is_verified
        back = device.run("rewind", "examine").last
        assert (back.findings, back.versions, device.running()) == ([], "old", OLD)
    assert device.sh("ls /appliance/.snapshots").split() == ["1", "3"]


def test_a_healthy_system_has_no_findings_and_is_left_unchanged(device):
    before = device.fingerprint()
    reply = device.run("repair")
    assert (reply.last.findings, reply.last.notes, reply.after("step")) == ([], [], [])
    assert "packages" not in reply.last.skipped
    assert device.fingerprint() == before


def test_examines_a_tree_that_is_not_running(device):
    device.sh(f": >{FIRST}{PROGRAM}")
    seen = device.run("examine", ROOT=FIRST).last
    assert seen.findings == [("file_empty", PROGRAM)]
    assert set(seen.skipped) == {"filesystems", "kernel_log", "services", "snapshots"}


def test_a_live_update_is_left_alone(device):
    device.do(f"sleep 60 >/dev/null 2>&1 & echo $! >/run/transactional-update.pid; : >{FIRST}{PROGRAM}")
    reply = device.run("repair", UPGRADE="1")
    assert (codes(reply.last), reply.after("step")) == ({"busy"}, [])


def test_case_14_a_partial_upgrade_in_the_booted_system_is_rolled_back(device):
    device.do(f"""package bar 3 'Requires: foo = 1'; publish bar-3; {UPDATE}; boot
        rpm --root {SECOND} -U --nodeps /srv/pool/foo-2.rpm; rpm --root {SECOND} -i --force /srv/pool/other-2.rpm""")
    reply = device.run("repair")
    assert codes(reply.first) == {"dependencies_broken", "package_duplicate"}
    assert (reply.after("step"), reply.last.findings) == (["roll_back"], [])
    assert reply.last.awaits_reboot
    assert device.running() == OLD


def test_case_15_an_unfinished_snapshot_is_healthy_but_not_updated(device):
    # zypper's rpm runs scriptlets inside the snapshot.
    device.do(f"""mkdir -p {FIRST}/run; touch {FIRST}/run/hang-foo-post; setsid {UPDATE} >/dev/null 2>&1 & update=$!
        timeout 120 sh -c 'until [ -e {SECOND}/run/hanging ]; do sleep 0.05; done'
        kill -KILL -$update; wait $update || true; rm {FIRST}/run/hang-* /run/*.pid""")
    reply = device.run("repair")
    assert (reply.last.findings, reply.after("step"), reply.last.awaits_reboot) == ([], [], "")
    assert ("snapshot_unfinished", "2") in reply.last.notes
    assert device.running() == OLD
    reply = device.run("repair", UPGRADE="1")
    assert (reply.last.findings, reply.after("step")) == ([], ["update"])
    assert device.running() == NEW


def test_damaged_files_are_reinstalled_in_a_new_snapshot(device):
    device.do(
        f"publish foo-1 foo-2 bar-2; : >{FIRST}{PROGRAM}; : >{FIRST}/etc/foo.conf; echo mine >{FIRST}/etc/bar.conf"
    )
    reply = device.run("repair")
    assert (reply.after("step"), reply.last.findings, device.running()) == (["reinstall"], [], OLD)
    contents = device.sh(f"cd /appliance; tail -qn 1 .{PROGRAM} etc/foo.conf etc/bar.conf")
    assert contents.splitlines() == ["foo 1", "mine"]
