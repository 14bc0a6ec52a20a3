"""The dnf updater's rarer faults, against the real rpm, dnf 4 and dnf5."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.dnf import DB, IMAGES, STATE_5, Dnf
from support.rpm import CODE, NEW, OLD, PROGRAM, codes

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")


only_dnf4 = pytest.mark.parametrize("dnf", ["dnf4"], indirect=True)


@pytest.fixture(params=IMAGES)
def dnf(request):
    with Container(IMAGES[request.param]) as container:
        yield Dnf(container, "dnf")


@pytest.mark.parametrize("moment", ["foo-pre", "foo-post", "foo-preun", "foo-posttrans"])
def test_case_10_a_cut_at_any_moment(dnf, moment):
    dnf.do(f"package foo 3 'Obsoletes: bar'; publish foo-3 other-2; cut_in {moment} dnf -y upgrade foo")
    assert "transaction_unfinished" in codes(dnf.repaired().first)
    assert dnf.installed() == ["foo-3", "other-1"]
    assert dnf.sh("cat /etc/finished-foo") == "3"


def test_case_10_an_interrupted_downgrade_keeps_the_lower_version(dnf):
    dnf.sh("rpm -U /srv/pool/foo-2.rpm; rpm -i --force /srv/pool/foo-1.rpm")
    assert dnf.repaired().first.findings == [("package_duplicate", "foo-2-1.noarch")]
    assert dnf.installed() == OLD


def test_case_10_an_interrupted_reinstall(dnf):
    dnf.do("cut_in foo-post rpm --reinstall /srv/pool/foo-1.rpm")
    assert dnf.repaired().first.findings == [("package_duplicate", "foo-1-1.noarch")]
    assert dnf.installed() == OLD


def test_case_11_a_retry_leaves_an_obsolete_package(dnf):
    dnf.do("package foo 3 'Obsoletes: bar'; publish foo-3 other-2")
    dnf.begin_trial()
    dnf.do("cut_in foo-post dnf -y upgrade foo")
    dnf.run("update")
    assert dnf.repaired().last.is_sound
    assert dnf.installed() == ["foo-3", "other-2"]


def test_a_damaged_file_is_no_reason_to_upgrade_unasked(dnf):
    dnf.do(f"publish foo-2 bar-2; : >{PROGRAM}")
    reply = dnf.run("repair")
    assert reply.last.findings == [("file_empty", PROGRAM)]
    assert "no copy of foo-1-1.noarch" in reply.after("refused")[0]
    assert dnf.installed() == OLD
    dnf.repaired(UPGRADE="1", RETRY_FAILED="1")
    assert dnf.installed() == ["bar-2", "foo-2", "other-1"]


def test_with_a_baseline_any_new_change_is_damage(dnf):
    dnf.begin_trial()
    dnf.sh(f"echo noise >{CODE}; rpm -e bar")
    reply = dnf.repaired()
    assert set(reply.first.findings) == {("file_changed", CODE), ("package_missing", "bar")}
    assert dnf.installed() == NEW


def test_a_missing_dependency_is_installed_but_nothing_is_upgraded_for_it(dnf):
    dnf.do("""package user 1 'Requires: bar' 'Requires: foo >= 2'; rpm -e bar; rpm -i --nodeps /srv/pool/user-1.rpm""")
    assert dnf.run("repair").after("step") == []
    reply = dnf.run("repair", BASELINE="package user 1-1\n")
    assert codes(reply.last) == {"dependencies_broken"}
    assert "allow upgrades" in reply.after("refused")[0]
    assert dnf.installed() == ["bar-2", "foo-1", "other-1", "user-1"]


@pytest.mark.parametrize("damage", [": >rpmdb.sqlite", "rm rpmdb.sqlite", "dd if=/dev/zero of=rpmdb.sqlite count=9"])
def test_nothing_runs_on_a_lost_database(dnf, damage):
    dnf.sh(f"cd {DB}; {damage}")
    reply = dnf.run("repair", UPGRADE="1", RETRY_FAILED="1")
    assert (codes(reply.last) - {"tool_error"}, reply.after("step")) == ({"database_damaged"}, ["rebuild_database"])
    assert "flash the device again" in reply.after("refused")[0]


def test_a_damaged_index_is_rebuilt(dnf):
    dnf.sh(f"""python3 -c 'import sqlite3
db = sqlite3.connect("{DB}/rpmdb.sqlite")
(page,), (size,) = db.execute("select rootpage from sqlite_master where name = ?", ["Basenames"]).fetchone(), db.execute("pragma page_size").fetchone()
db.close()
with open("{DB}/rpmdb.sqlite", "r+b") as file:
    file.seek((page - 1) * size)
    file.write(bytes(size))'""")  # noqa: E501
    assert codes(dnf.repaired().first) == {"database_damaged", "tool_error"}
    assert dnf.installed() == OLD


@only_dnf4
def test_locks_and_a_history_that_would_stop_dnf(dnf):
    dnf.sh("""dnf -qy upgrade foo; cd /var/lib/dnf; rm -f history.sqlite-*; head -c 9000 /dev/zero >history.sqlite
        echo 1 >rpmdb_lock.pid; head -c 4 /dev/zero >/var/cache/dnf/metadata_lock.pid""")
    assert codes(dnf.repaired().first) == {"stale_lock", "metadata_damaged"}
    dnf.sh("timeout 60 dnf -qy upgrade")


@pytest.mark.parametrize(
    ("dnf", "tool", "path"),
    [("dnf4", "rpm", "/usr/bin/rpm"), ("dnf4", "dnf", "/usr/bin/python3.13"), ("dnf5", "dnf", "/usr/bin/dnf5")],
    indirect=["dnf"],
)
def test_an_emptied_tool_comes_back_from_the_cache(dnf, tool, path):
    dnf.do(f"""INSTALL='mkdir usr/bin; cp {path} usr/bin' FILES={path} package tool 1 '%global _build_id_links none' \
            '%global _binaries_in_noarch_packages_terminate_build 0'
        rpm -i /srv/pool/tool-1.rpm; mkdir -p /var/cache/dnf; cp /srv/pool/tool-1.rpm /var/cache/dnf; : >{path}""")
    assert dnf.repaired().first.details("tool_broken")[0].startswith(f"{tool}: ")


def test_signatures_stay_on(dnf):
    dnf.sh("""gpg -q --batch --passphrase '' --quick-generate-key tests@site.example rsa2048
        gpg -a --export >/etc/key; rpmsign -D '_gpg_name tests@site.example' --addsign /srv/pool/*-2.rpm
        sed -i 's|gpgcheck=0|gpgcheck=1\\ngpgkey=file:///etc/key|' /etc/yum.repos.d/mirror.repo""")
    dnf.do(f"publish foo-2 bar-2 other-2; mkdir -p /var/cache/dnf; cp /srv/pool/foo-1.rpm /var/cache/dnf; : >{PROGRAM}")
    assert dnf.run("repair").last.findings == [("file_empty", PROGRAM)]
    dnf.begin_trial()
    assert "gpgcheck=1" in dnf.sh("cat /var/lib/edgelab-testbed/new/frozen.repo").split()
    assert dnf.run("update", "examine").last.is_sound


def test_a_kernel_without_its_boot_files_is_installed_again(dnf):
    # Debian's kernel-install would not write Fedora's layout.
    dnf.sh("""mkdir -p /boot/loader/entries /usr/lib/modules/6.1 /usr/lib/modules/6.2; cd /boot
        echo kernel | tee /usr/lib/modules/6.1/vmlinuz /usr/lib/modules/6.2/vmlinuz
        cat >/usr/local/bin/kernel-install <<'END'
#!/bin/sh
cp "$3" "/boot/vmlinuz-$2"; gzip <"$3" >"/boot/initramfs-$2.img"
printf 'version %s\\nlinux /vmlinuz-%s\\ninitrd /initramfs-%s.img $tuned\\n' "$2" "$2" "$2" \
    >"/boot/loader/entries/$2.conf"
END
        chmod +x /usr/local/bin/kernel-install; kernel-install add 6.1 /usr/lib/modules/6.1/vmlinuz; rm initramfs*""")
    assert dnf.repaired().first.details("boot_file") == [
        "/boot/initramfs-6.1.img is missing",
        "/boot/loader/entries has no entry for 6.2",
    ]


def test_stage_is_repeatable_and_exits_3_with_nothing_pending(dnf):
    first, second = dnf.run("stage", "stage").after("digest")
    assert first == second
    dnf.do("publish foo-1")
    reply = dnf.run("stage")
    assert (reply.status, reply.stdout) == (3, "")


def test_case_10_refuses_to_break_other_packages(dnf):
    dnf.do("package user 1 'Requires: foo = 1'; rpm -i /srv/pool/user-1.rpm; rpm -i --replacefiles /srv/pool/foo-2.rpm")
    reply = dnf.run("repair")
    assert codes(reply.last) == {"package_duplicate"}
    assert "needed by (installed) user-1" in reply.after("refused")[0]
    assert dnf.installed() == ["bar-1", "foo-1", "foo-2", "other-1", "user-1"]


def test_case_10_packages_installed_twice(dnf):
    dnf.sh("rpm -i --replacefiles /srv/pool/foo-2.rpm; rpm -i --force /srv/pool/bar-1.rpm")
    assert "foo-1-1.noarch" in dnf.repaired().first.details("package_duplicate")
    assert dnf.installed() == ["bar-1", "foo-2", "other-1"]
    assert dnf.sh(f"test ! -e /usr/lib/foo/only-1; cat {CODE}") == "foo 2"
    assert dnf.sh(f"ls /var/lib/edgelab-testbed/aside/*{DB}/rpmdb.sqlite")


def test_a_trial_marks_again_the_dependencies_that_dnf_has_forgotten(dnf):
    dnf.sh("dnf -qy mark dependency bar || dnf -qy mark remove bar")
    dnf.begin_trial()
    dnf.sh(f"rm -f /var/lib/dnf/history.sqlite* {STATE_5}/packages.toml")
    assert dnf.repaired(UPGRADE="").first.findings == [("setup_unfinished", "dependency bar")]
    assert dnf.sh("dnf -q repoquery --unneeded --qf '%{name}'") == "bar"
