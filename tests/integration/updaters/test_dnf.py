"""The dnf updater against the real rpm and dnf 4."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.dnf import IMAGE, Dnf
from support.rpm import CODE, NEW, OLD, PROGRAM, codes

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")


@pytest.fixture
def dnf():
    with Container(IMAGE) as container:
        yield Dnf(container, "dnf")


def test_frozen_update_and_rewind_need_nothing_from_the_mirror(dnf):
    dnf.do("""package foo 3 'Epoch: 1' 'Requires: (fresh >= 1 or absent), /etc/fresh.conf' 'Obsoletes: bar < 2'
        package fresh 1; publish foo-3 fresh-1; echo mine >/etc/foo.conf; rm /etc/foo.extra""")
    files = (
        "find /usr/lib/foo /usr/lib/bar /usr/lib/fresh /etc/foo.conf /etc/foo.extra -type f -exec md5sum {} + | sort"
    )
    before = dnf.sh(files)
    assert set(dnf.begin_trial().after("pending")) == {"foo 1-1 1:3-1", "fresh - 1-1", "bar 1-1 -"}
    dnf.do("publish bar-2 other-2")
    dnf.rehearse_rewind()
    for _ in range(2):
        assert dnf.run("update", "examine").last.is_sound
        assert dnf.installed() == ["foo-3", "fresh-1", "other-1"]
        back = dnf.run("rewind", "examine").last
        assert (back.findings, back.versions) == ([], "old")
        assert (dnf.installed(), dnf.sh(files)) == (OLD, before)


def test_a_healthy_system_has_no_findings_and_is_left_unchanged(dnf):
    dnf.do("""for v in 1 2; do
            INSTALL='echo same | tee etc/linux.*' package linux $v 'Provides: installonlypkg(kernel)'
        done
        rpm -i /srv/pool/linux-1.rpm; rpm -i --replacefiles /srv/pool/linux-2.rpm; dnf -qy upgrade foo""")
    before = dnf.fingerprint()
    reply = dnf.run("repair")
    assert (reply.last.findings, reply.last.notes, reply.after("step")) == ([], [], [])
    assert not {"packages", "history"} & set(reply.last.skipped)
    assert dnf.fingerprint() == before


def test_examines_a_tree_that_is_not_running(dnf):
    dnf.sh(f"""rpm --root /mnt -i /srv/pool/foo-1.rpm /srv/pool/bar-1.rpm
        rpm --root /mnt -i --replacefiles /srv/pool/bar-2.rpm; : >/mnt{PROGRAM}; rm /usr/lib/other/code""")
    before = dnf.fingerprint()
    seen = dnf.run("examine", ROOT="/mnt").last
    assert set(seen.findings) == {("file_empty", PROGRAM), ("package_duplicate", "bar-1-1.noarch")}
    assert set(seen.skipped) == {"filesystems", "kernel_log", "services"}
    assert dnf.fingerprint() == before


def test_a_live_package_manager_is_left_alone(dnf):
    dnf.do("hang_in foo-post dnf -y upgrade foo")
    before = dnf.fingerprint()
    reply = dnf.run("repair", UPGRADE="1")
    assert (codes(reply.last), reply.after("step")) == ({"busy"}, [])
    assert dnf.fingerprint() == before


def test_case_10_finishes_the_transaction_and_upgrades_nothing_else(dnf):
    dnf.do("cut_in bar-pre dnf -y upgrade foo bar")
    assert codes(dnf.repaired().first) == {"transaction_unfinished", "package_duplicate"}
    assert dnf.installed() == ["bar-2", "foo-2", "other-1"]
    assert dnf.sh("cat /etc/finished-foo /etc/finished-bar") == "22"


def test_case_11_a_successful_retry_proves_nothing(dnf):
    dnf.begin_trial()
    dnf.do(f"cut_in bar-pre dnf -y upgrade foo bar; : >{CODE}; publish other-1")
    assert dnf.run("update").status == 0
    reply = dnf.repaired()
    assert set(reply.first.findings) == {("package_duplicate", "foo-1-1.noarch"), ("file_empty", CODE)}
    assert reply.last.is_sound
    assert dnf.installed() == NEW


def test_a_program_comes_back_and_every_other_change_stays(dnf):
    dnf.sh(f"""echo mine >{CODE}; rm '/usr/lib/foo/data file' /usr/lib/foo/link /etc/foo.extra; : >{PROGRAM}
        head -c 50 /dev/zero >/etc/foo.conf; echo mine >/etc/bar.conf; : >/usr/lib/bar/code""")
    owners = f"cksum {CODE} /etc/foo.* /etc/bar.conf /usr/lib/bar/code; ls /usr/lib/foo"
    before, reply = dnf.sh(owners), dnf.repaired()
    assert reply.first.findings == [("file_empty", PROGRAM)]
    assert len(reply.first.notes) == len(reply.last.notes) == 7
    assert (dnf.sh(f"tail -n 1 {PROGRAM}"), dnf.sh(owners), dnf.installed()) == ("foo 1", before, OLD)
