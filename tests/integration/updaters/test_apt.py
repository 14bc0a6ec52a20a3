"""The apt updater against the real dpkg and apt."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.updater import Updater, causes
from support.updaters import APT_FIXTURES, APT_QUICK, APT_WHOLE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

DB = "/var/lib/dpkg"
CODE, PROGRAM = "/usr/lib/foo/code", "/usr/lib/foo/program"
UNTOUCHED = {"foo": "ii 1", "bar": "ii 1", "other": "ii 1"}


class Apt(Updater):
    def do(self, script):
        return self.sh(f"{APT_FIXTURES}\n{script}")

    def installed(self):
        """The test packages, as dpkg sees them."""
        listing = self.sh("dpkg-query -W -f '${Maintainer}|${Package}|${db:Status-Abbrev}${Version}\\n'")
        return dict(line.split("|")[1:] for line in listing.splitlines() if line.startswith("Tests"))

    def repaired(self, **settings):
        """Repairs, and has dpkg and apt confirm that it worked."""
        reply = self.run("repair", **settings)
        assert reply.last.findings == []
        assert self.sh("dpkg --audit 2>&1 | grep -e foo -e bar -e other || true; apt-get -qq check") == ""
        return reply

    def aside(self, path):
        return self.sh(f"cat /var/lib/edgelab-testbed/aside/*{path}")


@pytest.fixture
def apt():
    with Container(APT_QUICK) as container:
        yield Apt(container, "apt")


@pytest.fixture
def whole():
    with Container(APT_WHOLE) as container:
        yield Apt(container, "apt")


def codes(examination):
    return {finding.code for finding in causes(examination)}


def zero(path):
    return f"head -c 50 /dev/zero >'{path}'"


# Freezing, updating and rewinding


def test_stage_gives_the_same_digest_for_the_same_update_only(apt):
    first, second = apt.run("stage", "stage").after("digest")
    assert first == second
    apt.do("publish foo_2")
    assert apt.run("stage").after("digest") not in ([], [first])


def test_stage_exits_3_with_nothing_pending(apt):
    apt.do("publish foo_1")
    reply = apt.run("stage")
    assert (reply.status, reply.stdout) == (3, "")


def test_frozen_update_and_rewind_need_nothing_from_the_mirror(apt):
    arch = apt.sh("dpkg --print-architecture")
    apt.do(f"""package foo 1:3 'Depends: fresh' 'Conflicts: bar' 'Replaces: bar'; package fresh 1; package foo 2:4
        ARCH={arch} package other 3; publish foo_3 fresh_1 other_3""")
    assert set(apt.begin_trial().after("pending")) == {
        *("foo:all 1 1:3", "fresh:all - 1", "bar:all 1 -"),
        *("other:all 1 -", f"other:{arch} - 3"),
    }
    apt.do("publish foo_4 bar_2")
    apt.rehearse_rewind()
    for _ in range(2):
        assert apt.run("update", "examine").last.is_sound
        assert apt.installed() == {"foo": "ii 1:3", "fresh": "ii 1", "bar": "rc 1", "other": "ii 3"}
        back = apt.run("rewind", "examine").last
        assert (back.findings, back.versions) == ([], "old")
        assert apt.installed() == UNTOUCHED


def test_rewinding_keeps_edited_deleted_and_diverted_files(apt):
    apt.sh(f"echo mine >/etc/foo.conf; rm /etc/bar.conf; dpkg-divert --local --rename {CODE}; echo mine >{CODE}")
    apt.begin_trial()
    for verb, version in [("update", 2), ("rewind", 1), ("update", 2)]:
        assert apt.run(verb, "examine").last.findings == []
        contents = apt.sh(f"test ! -e /etc/bar.conf; cat /etc/foo.conf {CODE} /etc/foo.extra {CODE}.distrib")
        assert contents.splitlines() == ["mine", "mine", f"foo {version}", f"foo {version}"]


def test_rewind_repacks_real_packages(whole):
    state = f"dpkg-query -s libc6 bash dash; dpkg-query -L libc6 bash dash | sort; sort {DB}/diversions; dpkg --verify"
    before = whole.sh(state)
    # The update is these same packages under a higher version, with one configuration file changed.
    whole.do("""for name in libc6 bash dash; do
            mkdir -p /tmp/$name/DEBIAN; cd /tmp/$name
            dpkg -L $name | grep ^/ | while read -r p; do [ ! -e "$p" ] || echo ".$p"; done |
                tar -C / --no-recursion -T - -c | tar -x
            for member in $(dpkg-query --control-list $name) conffiles; do
                cp -p /var/lib/dpkg/info/$name[.:]*$member DEBIAN/$member 2>/dev/null || true
            done
            dpkg -s $name | sed '/^Status:/d; /^Conffiles:/d; /^ \\//d; /^Version:/s/$/+1/' >DEBIAN/control
            [ $name != bash ] || echo '# new' >>etc/bash.bashrc
            dpkg-deb -Znone -b . /srv/pool/${name}_new.deb
        done
        publish libc6_new bash_new dash_new""")
    assert len(whole.begin_trial().after("pending")) == 3
    assert whole.run("update", "examine").last.is_sound
    assert whole.run("rewind").status == 0
    assert whole.sh(state) == before


# Examining


def test_a_healthy_system_has_no_findings_and_is_left_unchanged(whole):
    before = whole.fingerprint()
    reply = whole.run("examine", "repair")
    assert (reply.first.findings, reply.last.findings, reply.last.notes, reply.after("step")) == ([], [], [], [])
    assert not {"packages", "contents"} & set(reply.first.skipped)
    assert whole.fingerprint() == before


def test_examines_a_tree_that_is_not_running(apt):
    apt.sh(f"""mkdir -p /mnt{DB}/updates /mnt{DB}/info; touch /mnt{DB}/status
        dpkg --root=/mnt --force-script-chrootless -i /srv/pool/foo_1.deb /srv/pool/bar_1.deb
        truncate -s 999 /mnt{PROGRAM}; touch /mnt{DB}/updates/0000; rm /mnt{DB}/info/bar.list /usr/lib/other/code""")
    before = apt.fingerprint()
    seen = apt.run("examine", ROOT="/mnt/").last
    assert set(seen.findings) == {
        ("file_changed", PROGRAM),
        ("dpkg_interrupted", "dpkg was interrupted"),
        ("metadata_damaged", f"{DB}/info/bar.list"),
    }
    assert set(seen.skipped) == {"filesystems", "kernel_log", "services"}
    assert apt.fingerprint() == before


def test_a_live_package_manager_is_left_alone(apt):
    apt.do("hang_in foo-postinst apt-get -y install foo")
    before = apt.fingerprint()
    reply = apt.run("repair", UPGRADE="1")
    assert (codes(reply.last), reply.after("step")) == ({"busy"}, [])
    assert apt.fingerprint() == before


# Interrupted transactions


@pytest.mark.parametrize(
    ("moment", "code"), [("bar-preinst", "package_half_installed"), ("foo-postinst", "package_unconfigured")]
)
def test_finishes_the_transaction_and_upgrades_nothing_else(apt, moment, code):
    apt.do(f"cut_in {moment} apt-get -y install foo bar")
    assert {"dpkg_interrupted", code} <= codes(apt.repaired().first)
    assert apt.installed() == UNTOUCHED | {"foo": "ii 2", "bar": "ii 2"}
    assert apt.sh("apt-mark showauto foo bar") == ""


def test_finishes_a_transaction_that_left_dependencies_unmet(apt):
    apt.do("""package foo 3 'Depends: bar (= 3)'; package bar 3 'Breaks: foo (<< 3)'; package zed 1
        publish foo_3 bar_3 zed_1 other_2; cut_in foo-preinst apt-get -y install foo bar zed""")
    assert "transaction_unfinished" in codes(apt.repaired().first)
    assert apt.installed() == {"foo": "ii 3", "bar": "ii 3", "zed": "ii 1", "other": "ii 1"}


def test_a_trial_ends_on_the_frozen_update(apt):
    apt.begin_trial()
    apt.do("cut_in foo-preinst apt-get -y install foo; publish other_1")
    assert "dpkg was interrupted" in apt.run("update").stdout
    assert apt.repaired().last.is_sound
    assert set(apt.installed().values()) == {"ii 2"}


def test_case_02_pending_journal(apt):
    apt.sh(f"touch {DB}/updates/0000")
    reply = apt.repaired()
    assert (codes(reply.first), reply.after("step")) == ({"dpkg_interrupted"}, ["dpkg_configure"])


@pytest.mark.parametrize("content", [r"\0\0\0\0", r"Package: foo\nStatus: inst"], ids=["NULs", "cut short"])
def test_case_02_unreadable_journal(apt, content):
    apt.sh(f"dpkg --unpack /srv/pool/foo_2.deb; printf '{content}' >{DB}/updates/0000")
    assert apt.repaired().first.details("journal_damaged") == [f"{DB}/updates/0000"]
    assert apt.installed() == UNTOUCHED | {"foo": "ii 2"}
    assert apt.aside(f"{DB}/updates/0000")


HALF_INSTALLED = f"sed -i '/^Package: foo$/,/^$/s/^Status: .*/Status: install reinstreq half-installed/' {DB}/status"


def test_case_01_half_installed_package_waits_for_an_archive(apt):
    apt.do(f"publish bar_2; {HALF_INSTALLED}")
    reply = apt.run("repair")
    assert causes(reply.last) == [("package_half_installed", "foo:all")]
    assert reply.last.details("tool_error")[0].startswith("apt-get: E: The package foo needs to be reinstalled")
    assert "no copy of foo:all 1" in reply.after("refused")[0]
    apt.sh("cp /srv/pool/foo_1.deb /var/cache/apt/archives/foo_1_all.deb")
    apt.sh("head -c 600 /srv/pool/foo_2.deb >/var/cache/apt/archives/foo_2_all.deb")
    apt.repaired()
    assert apt.installed() == UNTOUCHED


def test_half_installed_package_comes_from_the_mirror(apt):
    apt.do(f"publish foo_2 bar_2; {HALF_INSTALLED}")
    apt.repaired()
    assert apt.installed() == UNTOUCHED | {"foo": "ii 2"}


def test_refuses_to_remove_packages(apt):
    apt.do("package foo 3 'Depends: absent'; dpkg --unpack /srv/pool/foo_3.deb")
    reply = apt.run("repair")
    assert "dependencies_broken" in codes(reply.last)
    assert "apt would remove foo" in reply.after("refused")
    assert apt.installed() == UNTOUCHED | {"foo": "iU 3"}


# Damaged records


@pytest.mark.parametrize(
    ("member", "damage"),
    [
        ("list", zero("bar.list")),
        ("list", "truncate -s -3 bar.list"),
        ("list", ": >bar.list"),
        ("list", "rm bar.list bar.md5sums"),
        ("md5sums", zero("bar.md5sums")),
        ("md5sums", "truncate -s -3 bar.md5sums"),
        ("postinst", zero("bar.postinst")),
    ],
)
def test_case_03_damaged_metadata(apt, member, damage):
    path = f"{DB}/info/bar.{member}"
    before = apt.sh(f"cat {path}; cd {DB}/info; {damage}")
    assert causes(apt.repaired().first) == [("metadata_damaged", path)]
    assert apt.sh(f"cat {path}") == before
    assert apt.installed() == UNTOUCHED


@pytest.mark.parametrize(
    "damage",
    [
        ": >status",
        "rm status",
        "printf 'garbage\\n\\377\\n' | dd of=status conv=notrunc",
        "sed -i '/^Package: dpkg$/,$d' status",
        f"mkdir -p /var/backups; gzip <status >/var/backups/dpkg.status.1.gz; {zero('status')}; : >status-old",
    ],
    ids=["empty", "missing", "garbled", "cut short", "older copy empty too"],
)
def test_case_04_damaged_database(apt, damage):
    apt.sh(f"cd {DB}; {damage}")
    assert "database_damaged" in codes(apt.repaired().first)
    assert apt.installed() == UNTOUCHED


def test_nothing_runs_on_a_database_that_cannot_be_restored(apt):
    apt.sh(f"cd {DB}; : >status; rm status-old; touch updates/0000")
    reply = apt.run("repair", UPGRADE="1", RETRY_FAILED="1")
    assert "database_damaged" in codes(reply.last)
    assert reply.after("step") == ["restore_database"]
    assert "flash the device again" in reply.after("refused")[0]


def test_damaged_package_list_is_only_a_cache(apt):
    apt.sh(f"cd /var/lib/apt/lists; list=$(echo *Packages*); rm $list; {zero('_srv_mirror_._Packages')}")
    assert codes(apt.repaired().first) == {"cache_damaged"}
    assert "Candidate: 2" in apt.sh("apt-cache policy foo")


# Damaged files


def test_programs_that_cannot_be_loaded_come_back_and_every_other_change_stays(apt):
    apt.sh(f""": >{PROGRAM}; echo mine >{CODE}; rm '/usr/lib/foo/data file' /etc/foo.extra; {zero("/etc/foo.conf")}
        echo mine >/etc/bar.conf; : >/usr/lib/bar/code; chmod 700 /usr/lib/bar/program
        truncate -s 999 /usr/lib/bar/program
        dpkg-divert --local --rename /usr/lib/other/program; {zero("/usr/lib/other/program.distrib")}""")
    owners = f"cksum {CODE} /etc/foo.* /etc/bar.* /usr/lib/bar/code; ls /usr/lib/foo; stat -c %a /usr/lib/bar/program"
    before, reply = apt.sh(owners), apt.repaired()
    programs = [PROGRAM, "/usr/lib/bar/program", "/usr/lib/other/program.distrib"]
    assert reply.first.evidence == dict.fromkeys(programs, "unusable")
    assert reply.after("step") == ["restore_files"]
    assert len(reply.first.notes) == len(reply.last.notes) == 6
    assert apt.sh(f"tail -qn 1 {' '.join(programs)}").splitlines() == ["foo 1", "bar 1", "other 1"]
    assert apt.sh(owners) == before
    assert apt.aside("/usr/lib/other/program.distrib") == "\0" * 50


def test_a_damaged_file_is_no_reason_to_upgrade_unasked(apt):
    apt.do(f"publish foo_2; : >{PROGRAM}")
    assert apt.run("repair").last.findings == [("file_empty", PROGRAM)]
    assert apt.installed() == UNTOUCHED
    apt.repaired(UPGRADE="1", RETRY_FAILED="1")
    assert apt.sh(f"tail -n 1 {PROGRAM}") == "foo 2"


def test_a_trials_baseline_covers_dpkgs_own_files_and_the_owners_settings(apt):
    apt.do("echo mine >/etc/foo.conf; publish foo_2 other_1")
    apt.begin_trial()
    before = apt.sh(f"cksum {DB}/info/other.*")
    apt.sh(f": >/etc/foo.conf; cd {DB}/info; rm other.prerm; sed -i '$d' other.list")
    reply = apt.repaired(UPGRADE="")
    assert sorted(reply.first.details("metadata_damaged")) == [f"{DB}/info/other.{it}" for it in ("list", "prerm")]
    assert (apt.sh(f"cksum {DB}/info/other.*"), apt.sh("cat /etc/foo.conf")) == (before, "mine")


def test_a_restored_database_gets_the_upgrades_that_its_copy_lacks(apt):
    apt.sh(f"mkdir -p /var/backups; cp {DB}/status /var/backups/dpkg.status.0; apt-get -y install foo")
    apt.sh(f"cd {DB}; : >status; : >status-old")
    apt.repaired()
    assert apt.installed() == UNTOUCHED | {"foo": "ii 2"}


def test_with_a_baseline_any_new_change_is_damage(apt):
    apt.sh("echo mine >/etc/foo.conf")
    apt.begin_trial()
    apt.sh(f"echo noise >{CODE}; dpkg --purge bar")
    reply = apt.repaired(UPGRADE="")
    assert set(reply.first.findings) == {("file_changed", CODE), ("package_missing", "bar:all")}
    assert apt.sh("cat /etc/foo.conf") == "mine"


def test_an_emptied_dpkg_is_taken_from_the_archive(apt):
    apt.sh("""md5sum /usr/bin/dpkg | sed 's, /, ,' >/var/lib/dpkg/info/dpkg.md5sums
        mkdir -p /tmp/dpkg/DEBIAN /tmp/dpkg/usr/bin; cp -p /usr/bin/dpkg /tmp/dpkg/usr/bin
        dpkg -s dpkg | grep -E '^(Package|Version|Architecture):' >/tmp/dpkg/DEBIAN/control
        dpkg-deb -b /tmp/dpkg /var/cache/apt/archives; : >/usr/bin/dpkg""")
    assert apt.repaired().first.details("tool_broken") == ["dpkg: prints nothing"]
    assert "version" in apt.sh("dpkg --version")
