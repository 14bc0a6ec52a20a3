"""The pacman updater against the real pacman, with signatures required."""

import re

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import writing
from support.containers import MISSING_TOOLS, Container
from support.playbooks import CHECKOUT
from support.updater import Updater, causes
from support.updaters import PACMAN_FIXTURES, PACMAN_IMAGE, WIPE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

DB = "/var/lib/pacman"
CACHE = "/var/cache/pacman/pkg"
LOCK = f"{DB}/db.lck"
CODE, PROGRAM = "/usr/lib/foo/code", "/usr/lib/foo/program"
INITRAMFS = "/boot/initramfs-linux.img"
OLD = {"foo": "1-1", "bar": "1-1", "other": "1-1"}
NEW = dict.fromkeys(OLD, "2-1")


class Pacman(Updater):
    def do(self, script):
        return self.sh(f"{PACMAN_FIXTURES}\n{script}")

    def installed(self):
        return dict(line.split() for line in self.sh("pacman -Q").splitlines())

    def repaired(self, **settings):
        """Repairs, and has pacman confirm that it worked."""
        reply = self.run("repair", **settings)
        assert reply.last.findings == []
        complaints = self.sh(f"test ! -e {LOCK}; pacman -Dk >&2; pacman -Qkk 2>&1 | grep -e ^warning -e mtree || true")
        assert complaints == ""
        return reply

    def aside(self, path):
        return self.sh(f"cat /var/lib/edgelab-testbed/aside/*{path}")


@pytest.fixture(scope="module")
def container():
    with Container(PACMAN_IMAGE) as container:
        container.sh(f"{PACMAN_FIXTURES}\nsave_state")
        yield container


@pytest.fixture
def pacman(container):
    """A new container would cost more than most of these tests."""
    container.sh(f"{PACMAN_FIXTURES}\nrestore_state")
    return Pacman(container, "pacman")


def codes(examination):
    return {finding.code for finding in examination.findings}


def zero(path):
    return f"head -c 50 /dev/zero >'{path}'"


# Freezing, updating and rewinding


def test_stage_gives_the_same_digest_for_the_same_update_only(pacman):
    first, second = pacman.run("stage", "stage").after("digest")
    assert first == second
    pacman.do("publish foo-2")
    assert pacman.run("stage").after("digest") not in ([], [first])
    pacman.sh("sed -i '1a IgnorePkg = foo' /etc/pacman.conf")
    reply = pacman.run("stage")
    assert (reply.status, reply.stdout) == (3, "")


def test_frozen_update_and_rewind_need_nothing_from_the_mirror(pacman):
    pacman.do(f"""package other 1:3; package fresh 1 'replaces = bar' 'conflict = bar'; publish foo-2 other-1:3 fresh-1
        echo mine >/etc/foo.conf; pacman -D --asdeps other; rm {CACHE}/*""")
    state = f"pacman -Qii; pacman -Sl; ls /usr/lib/fresh {CACHE} 2>&1 || true; cat /etc/foo.conf /etc/bar.conf {CODE}"
    before = pacman.sh(state)
    pending = {"foo 1-1 2-1", "other 1-1 1:3-1", "fresh - 1-1", "bar 1-1 -"}
    assert set(pacman.begin_trial().after("pending")) == pending
    pacman.sh("rm -r /srv/mirror")
    pacman.rehearse_rewind()
    for _ in range(2):
        assert pacman.run("update", "examine").last.is_sound
        assert pacman.installed() == {"foo": "2-1", "other": "1:3-1", "fresh": "1-1"}
        back = pacman.run("rewind", "examine").last
        assert (back.findings, back.versions) == ([], "old")
        assert pacman.sh(state) == before


def test_the_frozen_update_is_still_checked_against_its_signatures(pacman):
    pacman.begin_trial()
    pacman.sh("cd /var/lib/edgelab-testbed/new; cp bar*.sig foo-2-1-any.pkg.tar.gz.sig")
    reply = pacman.run("update")
    assert reply.status != 0
    assert "signature" in reply.stdout
    assert pacman.installed() == OLD


@pytest.mark.parametrize("successor", ["linux 2", "linux2 2 'replaces = linux' 'conflict = linux'"])
def test_rewind_leaves_only_the_old_kernel_and_its_modules(pacman, successor):
    pacman.do(f"""kernel_hooks; kernel linux 1; pacman -U --noconfirm /srv/pool/linux-1*.gz
        kernel {successor}; publish {successor.split()[0]}-2""")
    state = "grep . /boot/vmlinuz-* /usr/lib/modules/*/vmlinuz"
    before = pacman.sh(state)
    pacman.begin_trial()
    assert pacman.run("update").status == 0
    assert "1.0.0" not in pacman.sh(state)
    pacman.rehearse_rewind()
    assert pacman.sh(state) == before


def test_an_old_keyring_is_renewed_first(pacman):
    pacman.do("offer_new_packager")
    assert set(pacman.begin_trial().after("pending")) == {"foo 1-1 2-1", "bar 1-1 2-1"}
    assert pacman.installed() == OLD | {"keys": "2-1"}
    assert pacman.run("update", "examine").last.is_sound


def test_a_keyring_that_will_do_stays_part_of_the_update(pacman):
    pacman.do("offer_new_packager; publish keys-2 bar-2")
    assert "keys 1-1 2-1" in pacman.run("stage").after("pending")
    assert pacman.installed() == OLD | {"keys": "1-1"}


def test_a_repair_that_upgrades_renews_the_keyring_first(pacman):
    pacman.do(f"offer_new_packager; rm {CACHE}/*; truncate -s 999 {PROGRAM}")
    pacman.repaired(UPGRADE="1")
    assert pacman.installed() == NEW | {"other": "1-1", "keys": "2-1"}


def test_an_unreachable_mirror_is_named(pacman):
    pacman.sh("sed -i 's,file:///srv/mirror,http://127.0.0.1:9,' /etc/pacman.conf")
    reply = pacman.run("stage")
    assert reply.status == 1
    assert re.search(r"check the device's network.*from 127\.0\.0\.1:9", reply.after("error")[0])


@pytest.mark.parametrize("verb", ["stage", "rewind"])
def test_a_held_lock_is_waited_for_and_then_named(pacman, verb):
    pacman.do("hang_in foo -Syu")
    reply = pacman.run(verb, WAIT_SECONDS="1")
    assert reply.after("error")[0].startswith(f"process {pacman.sh('cat /run/stuck')} (pacman) has held {LOCK} for 1 s")


def test_warns_of_pamacs_upgrade_at_shutdown_until_it_is_paused(pacman):
    units, unit = "/etc/systemd/system", "pamac-offline-upgrade.service"
    assert pacman.run("cautions").after("caution") == []
    pacman.sh(f"mkdir -p {units}/shutdown.target.wants; ln -s /usr/lib/{unit} {units}/shutdown.target.wants")
    assert f"systemctl disable {unit}" in pacman.run("cautions").after("caution")[0]
    drop_in = (CHECKOUT / "roles/stack/files/edgelab-paused.conf").read_text()
    pacman.sh(writing(f"{units}/{unit}.d/edgelab-paused.conf", drop_in))
    assert pacman.run("cautions").after("caution") == []


# Examining


def test_a_healthy_system_has_no_findings_and_is_left_unchanged(pacman):
    pacman.sh(f"sed -i '1a NoExtract = usr/lib/foo/* !usr/lib/foo/link' /etc/pacman.conf; rm {CODE}")
    before = pacman.fingerprint()
    reply = pacman.run("examine", "repair")
    assert (reply.first.findings, reply.last.findings, reply.last.notes, reply.after("step")) == ([], [], [], [])
    assert not {"packages", "dependencies"} & set(reply.first.skipped)
    assert pacman.fingerprint() == before


def test_examines_a_tree_that_is_not_running_with_no_pacman_of_its_own(pacman):
    pacman.sh(f"""cp -a --parents {DB} /usr/bin/pacman /usr/lib/foo /usr/lib/bar /usr/lib/other /usr/lib/modules \\
            /etc/foo.* /etc/bar.* /etc/other.* /etc/pacman.conf /mnt
        mv /mnt{DB} /mnt/db; sed -i '1a DBPath = /db/' /mnt/etc/pacman.conf
        truncate -s 999 /mnt{PROGRAM}
        rm /mnt/db/local/bar-1-1/desc /usr/lib/other/code /usr/bin/pacman; touch /mnt/db/db.lck""")
    before = pacman.fingerprint()
    seen = pacman.run("examine", ROOT="/mnt/").last
    damage = {("file_changed", PROGRAM), ("stale_lock", "/db/db.lck"), ("metadata_damaged", "/db/local/bar-1-1/desc")}
    assert set(seen.findings) == damage
    assert set(seen.skipped) == {"filesystems", "kernel_log", "services", "dependencies"}
    assert pacman.fingerprint() == before


def test_a_live_pacman_is_left_alone(pacman):
    pacman.do("hang_in foo -Syu")
    before = pacman.fingerprint()
    reply = pacman.run("repair", UPGRADE="1")
    assert (codes(reply.last), reply.after("step")) == ({"busy"}, [])
    assert pacman.fingerprint() == before


# Interrupted transactions


def test_finishes_the_transaction_and_upgrades_nothing_else(pacman):
    pacman.do("pacman -Syuw --noconfirm; cut_in foo -S bar foo")
    assert pacman.repaired().first.details("transaction_unfinished") == ["bar=2-1", "foo=2-1"]
    assert pacman.installed() == NEW | {"other": "1-1"}


@pytest.mark.parametrize(
    "loss",
    [
        "cp /tmp/log /var/log/pacman.log",
        f"rm {LOCK}",
        f"rm -r {DB}/local/foo-1-1 {CODE}",
        f": >{CACHE}/foo-2-1-any.pkg.tar.gz",
    ],
    ids=["log", "lock", "entry", "download"],
)
def test_finishes_a_system_upgrade_but_for_held_packages(pacman, loss):
    pacman.do(f"""pacman -Syuw --noconfirm; sed -i '1a IgnorePkg = other' /etc/pacman.conf
        cp /var/log/pacman.log /tmp/log; cut_in foo -Syu; {loss}""")
    pacman.repaired()
    assert pacman.installed() == NEW | {"other": "1-1"}


def test_a_trial_ends_on_the_frozen_update(pacman):
    pacman.begin_trial()
    pacman.do(f"cut_in foo -Syu; rm -r /srv/mirror {CACHE}/* {CODE}")
    assert "unable to lock database" in pacman.run("update").stdout
    assert pacman.repaired().last.is_sound
    assert pacman.installed() == NEW


def test_refuses_to_remove_packages(pacman):
    pacman.do("""package needy 1 'depend = rival'; package rival 1 'conflict = bar'; publish rival-1
        pacman -Sy; pacman -Udd --noconfirm /srv/pool/needy*.gz""")
    reply = pacman.run("repair")
    assert (reply.after("step"), reply.last.notes) == ([], [("dependencies_broken", "needy needs rival")])
    reply = pacman.run("repair", BASELINE="package needy 1-1\n")
    assert reply.last.findings == [("dependencies_broken", "needy needs rival")]
    assert "pacman would remove bar" in reply.after("refused")
    assert pacman.installed() == OLD | {"needy": "1-1"}


# The public cases


@pytest.mark.parametrize(
    ("path", "damage", "tool"),
    [
        ("/usr/bin/gpg", ": >", "gpg"),
        ("/usr/bin/pacman", "rm", "pacman"),
        ("/usr/lib/*/libarchive.so.13.*", ": >", "pacman"),
    ],
)
def test_case_05_stale_lock_then_a_broken_tool(pacman, path, damage, tool):
    pacman.do(f"""FILES=$(echo {path}) package tools 1; cp /srv/pool/tools* {CACHE}
        pacman -U --noconfirm --overwrite '*' {CACHE}/tools*.gz; touch {LOCK}; {damage} $(echo {path}); : >{PROGRAM}""")
    reply = pacman.repaired()
    assert {"stale_lock", "tool_broken", "file_empty"} <= codes(reply.first)
    assert reply.first.details("tool_broken")[0].startswith(f"{tool}: ")
    assert reply.after("step") == ["unpack_tools", "remove_lock"]
    assert pacman.installed() == OLD | {"tools": "1-1"}


@pytest.mark.parametrize(
    "damage",
    [
        f"truncate -s 90 {CACHE}/*-2-1-*",
        zero(f"{CACHE}/foo-2-1-any.pkg.tar.gz.sig"),
        f"truncate -s 90 {DB}/sync/test.db",
    ],
    ids=["packages", "signature", "database"],
)
def test_case_06_cut_during_the_download(pacman, damage):
    pacman.sh(f"pacman -Syuw --noconfirm; {damage}; touch {LOCK}")
    reply = pacman.repaired()
    assert (codes(reply.first), reply.after("step")) == (
        {"stale_lock", "cache_damaged"},
        ["remove_lock", "clear_cache"],
    )
    assert pacman.installed() == OLD
    assert pacman.run("update").status == 0


def test_case_06_damaged_keyring(pacman):
    pacman.sh("find /usr/share/keyrings ! -type d ! -name 'test*' -delete; : >/etc/pacman.d/gnupg/pubring.gpg")
    assert codes(pacman.repaired().first) == {"keyring_damaged"}
    assert pacman.run("update").status == 0


@pytest.mark.parametrize(
    ("damage", "members"),
    [
        ("rm desc files", "desc files"),
        ("truncate -s 0 desc files mtree install", "desc files install mtree"),
        (f"{zero('desc')}; truncate -s -9 files mtree", "desc files mtree"),
        (": >files", "files"),
    ],
)
def test_case_07_damaged_entry(pacman, damage, members):
    pacman.sh(f"echo mine >/etc/bar.conf; cd {DB}/local/bar-1-1; {damage}")
    expected = [("metadata_damaged", f"{DB}/local/bar-1-1/{member}") for member in members.split()]
    assert sorted(causes(pacman.repaired().first)) == expected
    assert (pacman.installed(), pacman.sh("cat /etc/bar.conf")) == (OLD, "mine")


def test_case_07_two_entries_and_no_format_number(pacman):
    pacman.sh(f"""cd {DB}/local; cp -a bar-1-1 /tmp; pacman -Sy --noconfirm bar; cp -a /tmp/bar-1-1 .
        : >ALPM_DB_VERSION""")
    assert pacman.repaired().after("step") == ["restore_database", "reinstall"]
    assert pacman.installed() == OLD | {"bar": "2-1"}
    pacman.sh(f"rm -r {DB}/local")
    assert "flash the device again" in pacman.run("repair").after("refused")[0]


@pytest.mark.parametrize(("afterwards", "step"), [("", "reinstall"), (f"rm {LOCK}", "rebuild_boot_files")])
def test_case_08_cut_before_the_hooks_finished(pacman, afterwards, step):
    pacman.do(f"cut_in hook -Syu; {afterwards}")
    reply = pacman.repaired()
    assert ("boot_file", f"{INITRAMFS} is missing") in reply.first.findings
    assert reply.after("step")[-1] == step
    assert pacman.sh(f"zcat {INITRAMFS}") == "foo 2"


def test_case_09_a_program_comes_back_and_every_other_change_stays_even_through_a_reinstall(pacman):
    pacman.sh(f"""echo mine >{CODE}; rm /usr/lib/foo/data* /usr/lib/foo/link /etc/foo.extra; {zero("/etc/foo.conf")}
        echo mine >/etc/bar.conf; : >/usr/lib/bar/code; : >/usr/lib/bar/program""")
    owners = f"cksum {CODE} /etc/foo.conf /etc/bar.conf /usr/lib/bar/code; ls /usr/lib/foo /etc/foo.extra 2>&1 || true"
    before, reply = pacman.sh(owners), pacman.run("repair")
    assert (reply.first.findings, reply.last.findings) == ([("file_empty", "/usr/lib/bar/program")], [])
    assert len(reply.first.notes) == len(reply.last.notes) == 7
    assert (pacman.sh("tail -n 1 /usr/lib/bar/program"), pacman.sh(owners)) == ("bar 1", before)
    pacman.sh(f"rm {DB}/local/foo-1-1/mtree")
    assert pacman.run("repair").after("step") == ["reinstall"]
    assert (pacman.installed(), pacman.sh(owners)) == (OLD, before)


def test_case_09_everything_is_empty_and_pacman_sees_nothing(pacman):
    pacman.sh(f"""{WIPE}; pacman -Syu --noconfirm; wipe {DB}/local/*/* {DB}/sync/* {CACHE}/*-2-1-*
        wipe /usr/lib/*/code /etc/foo.*; pacman -Qkk; pacman -Dk""")
    assert {"metadata_damaged", "cache_damaged"} <= codes(pacman.repaired().first)
    assert (pacman.installed(), pacman.sh(f"cat {CODE} /etc/foo.conf")) == (NEW, "foo 2\nfoo 2")


def test_a_damaged_file_is_no_reason_to_upgrade_unasked(pacman):
    pacman.sh(f"rm {CACHE}/*; pacman -Sy; : >{PROGRAM}")
    reply = pacman.run("repair")
    assert reply.last.findings == [("file_empty", PROGRAM)]
    assert "no copy of foo 1-1" in reply.after("refused")[0]
    assert pacman.installed() == OLD
    pacman.repaired(UPGRADE="1")
    assert pacman.installed() == NEW


def test_with_a_baseline_any_new_change_is_damage(pacman):
    pacman.sh("echo mine >/etc/foo.conf")
    pacman.begin_trial()
    pacman.sh("echo noise >/etc/foo.extra; pacman -R --noconfirm bar")
    reply = pacman.repaired(UPGRADE="")
    assert set(reply.first.findings) == {("file_changed", "/etc/foo.extra"), ("package_missing", "bar")}
    assert pacman.sh("cat /etc/foo.conf /etc/foo.extra") == "mine\nfoo 1"
