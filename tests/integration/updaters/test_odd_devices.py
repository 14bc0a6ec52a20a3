"""An examination says the same on a device with other tools, a full /run or a stray folder."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_QUICK, WIPE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

CODE, KERNEL = "/usr/lib/foo/code", "/boot/Image"
EMPTY_KERNEL = ("boot_file", f"{KERNEL} is empty")


@pytest.fixture
def apt():
    with Container(APT_QUICK) as container:
        yield Updater(container, "apt")


def test_a_full_run_hides_no_damage(apt):
    # The container's only small filesystem stands in for /run.
    apt.stand_in("mktemp", '[ "$*" != "-d -p /run" ] || set -- -d -p /dev/shm\nexec /usr/bin/mktemp "$@"')
    apt.sh(f": >{KERNEL}; cat /dev/zero >/dev/shm/filler || true")
    before = apt.sh("ls /dev/shm /tmp")
    reply = apt.run("examine_boot", "examine", CHECKS="false")
    assert reply.first.findings == [EMPTY_KERNEL]
    assert reply.last.findings == [EMPTY_KERNEL, ("check_failed", "check 1")]
    assert apt.sh("ls /dev/shm /tmp") == before


def test_a_stat_with_whole_seconds_of_birth_still_dates_a_wiped_file(apt):
    """That of uutils, the Rust coreutils, gives %W no fraction."""
    apt.stand_in("stat", '[ "$2" != "%.3Y %.3W" ] || set -- -c "%.3Y %W" "$3"\nexec /usr/bin/stat "$@"')
    apt.sh(f"{APT_FIXTURES}\n{WIPE}\ncut_in foo-postinst apt-get -y install foo; wipe {CODE}")
    assert ("file_empty", CODE) in apt.run("examine").last.findings


def test_boot_files_are_examined_with_a_find_that_has_no_printf(apt):
    """As BusyBox's has none."""
    apt.stand_in("find", 'case $* in *-printf*) exit 1 ;; esac\nexec /usr/bin/find "$@"')
    apt.sh(f": >{KERNEL}")
    assert apt.run("examine_boot").last.findings == [EMPTY_KERNEL]


def test_the_library_cache_is_examined_with_a_grep_that_has_no_perl_patterns(apt):
    """As BusyBox's has none."""
    damaged = ("generated_damaged", "/etc/ld.so.cache")
    apt.stand_in("grep", 'case $1 in -*P) exit 2 ;; esac\nexec /usr/bin/grep "$@"')
    assert damaged not in apt.run("examine").last.findings
    apt.stand_in("ldconfig", r"/usr/sbin/ldconfig -p; printf '\t (libc6) => \n'")
    apt.sh("ln -s ../bin/ldconfig /usr/local/sbin")
    assert damaged in apt.run("examine").last.findings


def test_a_folder_among_dpkgs_settings_hides_no_exclusion(apt):
    apt.sh(f"cd /etc/dpkg/dpkg.cfg.d; mkdir backup.d; echo path-exclude={CODE} >small; rm {CODE}")
    assert CODE not in apt.run("examine").stdout


def test_a_folder_among_sshds_settings_hides_no_host_key(apt):
    apt.stand_in("ssh-keygen", 'case $1 in -y) cat "$5" ;; *) echo ssh-ed25519 >"$7" ;; esac')
    apt.sh("mkdir -p /etc/ssh/sshd_config.d/a.conf; cd /etc/ssh; : >key; echo HostKey $PWD/key >sshd_config.d/b.conf")
    assert ("host_key", "/etc/ssh/key") in apt.run("examine").last.findings
