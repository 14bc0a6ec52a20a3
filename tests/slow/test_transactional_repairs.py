"""The transactional updater's rarer faults."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.rpm import NEW, OLD, PROGRAM, codes
from support.transactional import FIRST, IMAGE, SECOND, UPDATE, Transactional

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")


@pytest.fixture
def device():
    with Container(IMAGE) as container:
        yield Transactional(container, "transactional")


def test_stage_needs_a_pending_update_and_no_pending_reboot(device):
    device.do("publish foo-1")
    assert device.run("stage").status == 3
    device.do(f"publish foo-2; {UPDATE}")
    assert "reboot the device first" in device.run("stage").after("error")[0]


def test_case_14_no_rollback_to_a_damaged_snapshot(device):
    device.sh(f"{UPDATE}; boot; : >{FIRST}{PROGRAM}; : >{SECOND}/usr/lib/sysimage/rpm/rpmdb.sqlite")
    reply = device.run("repair")
    assert codes(reply.last) == {"database_damaged", "tool_error"}
    assert "no earlier snapshot is sound" in reply.after("refused")[0]
    assert device.sh("cat /srv/default") == "2"


def test_case_15_a_finished_snapshot_that_never_became_the_default(device):
    device.begin_trial()
    device.sh(f"{UPDATE}; echo 1 >/srv/default")
    reply = device.run("repair")
    assert (reply.first.findings, reply.first.versions) == ([], "old")
    assert [note.code for note in reply.first.notes] == ["snapshot_unused"]
    assert reply.last.is_sound
    assert device.running() == NEW


def test_a_rollback_for_files_must_remove_no_package(device):
    device.do(f"""package fresh 1; {UPDATE}; boot; publish bar-2; : >{SECOND}{PROGRAM}
        rpm --root {SECOND} -i /srv/pool/fresh-1.rpm""")
    assert "would remove fresh" in device.run("repair").after("refused")[0]
    device.sh(f"rpm --root {SECOND} -e fresh")
    assert device.run("repair").last.findings == []
    assert device.running() == OLD


def test_a_damaged_cache_is_set_aside(device):
    device.sh("zypper -R /appliance -n refresh; : >/var/cache/zypp/solv/mirror/solv")
    reply = device.run("repair")
    assert (codes(reply.first), reply.last.findings) == ({"cache_damaged"}, [])
    device.sh(UPDATE)
    assert device.running() == NEW


def test_case_14_the_package_manager_is_among_the_casualties(device):
    device.sh(f"{UPDATE}; boot; : >/usr/bin/zypper; : >/usr/local/bin/transactional-update")
    reply = device.run("repair")
    assert (reply.first.findings, reply.last.findings) == ([("tool_broken", "zypper: prints nothing")], [])
    assert device.running() == OLD
