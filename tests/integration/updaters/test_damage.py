"""Kinds of damage from public reports, on systems that their owner has customised."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.harm import checker
from support.harm.systems import APT, SYSTEMS
from support.recovery import recover
from support.updaters import WIPE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

CUSTOMISE = """
apt-mark hold nano; apt-mark auto less; update-alternatives --set pager /bin/more
echo 'set nowrap' >>/etc/nanorc; : >/etc/issue; rm /etc/cron.daily/apt-compat
echo '# mine' >>/usr/bin/lesspipe; dpkg-divert --local --rename /usr/bin/ucfq; dpkg --configure -a
/usr/libexec/dpkg/dpkg-db-backup; cp /var/lib/apt/extended_states /var/backups/apt.extended_states.0
"""
HELPERS = (
    r"""
garble() { perl -e 'print chr(128 + $_ % 27) for 1 .. shift' "$2" | dd of="$1" bs=1 seek="${3:-0}" conv=notrunc; }
interrupt() { sed -i "/^Package: $1\$/,/^\$/s/ ok installed/ ok half-configured/" /var/lib/dpkg/status; }
cache() { (cd /var/cache/apt/archives && apt-get -qq download "$@" 2>/dev/null); }
cd /var/lib/dpkg
"""
    + WIPE
    + "\n"
)
CASES = {
    "empty certificate bundle": ": >/etc/ssl/certs/ca-certificates.crt",
    "library cache and compiled Python": "truncate -s 900 /etc/ld.so.cache /usr/lib/python3*/json/__pycache__/dec*",
    "garbled marks": "garble ../apt/extended_states 3000",
    "another file's data in the pending triggers": "dpkg -s less >/tmp/other; cp /tmp/other triggers/Unincorp",
    "garbage in debconf's answers": "cd /var/cache/debconf; cp config.dat config.dat-old; garble config.dat 300 900",
    "lost triggers": ": >triggers/File; rm triggers/ldconfig",
    "diversions cut short, and overrides that end in NULs": "truncate -s -20 diversions; truncate -s +60 statoverride",
    "the only override lost": ": >statoverride",
    "garbled alternative with no backup": "rm /var/backups/alt*; garble alternatives/pager 100",
    "lost lists of a package that its owner has changed": "truncate -s 100 info/less.list; rm info/less.md5sums",
    "empty scripts after unpacking": "cache ca-certificates; dpkg --unpack /var/cache/apt/archives/ca-cert*.deb; "
    "wipe info/ca-certificates.p*",
    "a wrong byte in apt's library": "cache libapt-pkg7.0; garble $(realpath /usr/lib/*/libapt-pkg.so.7.0) 1 12",
    "garbage in sed": "interrupt cron; garble /usr/bin/sed 4096",
    "an awk that crashes only at real work": "dd if=/dev/zero of=/usr/bin/mawk bs=4096 seek=23 count=1 conv=notrunc",
    "empty awk and cat": "truncate -s 0 /usr/bin/mawk /usr/bin/cat",
    "empty tar": ": >/usr/bin/tar",
    "empty tar with its checksums": "truncate -s 0 /usr/bin/tar info/tar.md5sums",
    "no apt, and no package at hand": "rm /usr/bin/apt-get",
    "no OpenSSL, and so no apt or sha256sum": "truncate -s 0 /usr/lib/*/libcrypto.so.3",
    "no libm, and so no apt or awk": "truncate -s 0 /usr/lib/*/libm.so.6",
    "no libzstd, and so no apt or dpkg": "truncate -s 0 $(realpath /usr/lib/*/libzstd.so.1)",
    "no PCRE, and so no grep, tar, cp or mkdir": "truncate -s 5000 $(realpath /usr/lib/*/libpcre2-8.so.0)",
    "a lost list of configuration files": "rm info/adduser.conffiles",
    "a deleted module of debconf": "rm /usr/share/perl5/Debconf/Db.pm",
    "a dpkg-query that starts and reads nothing": "printf '#!/bin/sh\\necho 1; exit 2\\n' >/usr/bin/dpkg-query",
    "empty dpkg": "truncate -s 0 /usr/bin/dpkg /usr/bin/dpkg-deb",
    "a program cut short in an interrupted package that is held": "interrupt nano; truncate -s 65536 /usr/bin/nano",
    "a library that is no ELF file": "garble $(realpath /usr/lib/*/libonig.so.5) 4096",
    "garbage in apt's own settings": "garble /etc/apt/apt.conf.d/01autoremove 5000",
    "no package lists": "rm /var/lib/apt/lists/*_*; : >/usr/bin/curl",
}


#: Nothing proves that these are damage.
ONLY_NAMED = {
    "garbage in a program": ("garble /usr/bin/jq 9 5000", "/usr/bin/jq"),
    "garbage in a configuration file": ("garble /etc/sudo.conf 200", "/etc/sudo.conf"),
    "a deleted file": ("rm /usr/share/nano/c.nanorc", "/usr/share/nano/c.nanorc"),
    "an emptied script": (": >/usr/bin/ucfr", "/usr/bin/ucfr"),
    "a deleted maintainer script": (
        "cache less=$(dpkg-query -f '${Version}' -W less); rm info/less.prerm",
        "less.prerm",
    ),
}
FILES = """find /usr/bin /usr/sbin /usr/lib /usr/share/nano /usr/share/perl5 /etc -type f ! -name '*.pyc' \\
    ! -name '*.list' ! -name ld.so.cache ! -name 'host*' ! -name resolv.conf ! -name '*-' -exec md5sum {} +"""


@pytest.fixture
def debian():
    with Container(APT.image) as container:
        container.sh(CUSTOMISE)
        yield container


def description(container, system=APT):
    return checker.said(container, f"{system.packages}\n{system.state}\n{FILES}")


@pytest.mark.parametrize("damage", CASES.values(), ids=CASES)
def test_it_is_repaired_and_the_owners_work_stays(debian, damage):
    before = description(debian)
    debian.sh(HELPERS + damage)
    assert recover(debian, "apt")[0].status == "repaired"
    assert description(debian) ^ before == set()
    assert checker.works(debian, APT)


@pytest.mark.parametrize(("damage", "path"), ONLY_NAMED.values(), ids=ONLY_NAMED)
def test_it_is_named_and_put_back_only_on_request(debian, damage, path):
    before = description(debian)
    debian.sh(HELPERS + damage)
    changed = description(debian)
    health, table = recover(debian, "apt")
    (path,) = (note["detail"] for note in health.notes if note["detail"].endswith(path))
    assert health.status == "healthy"
    assert path in table
    assert description(debian) == changed != before
    assert recover(debian, "apt", restore=[path])[0].status == "repaired"
    assert description(debian) ^ before == set()


LOSE_PAGE = """lose_page() { python3 -c 'import sqlite3, sys
path, table = sys.argv[1:]
db = sqlite3.connect(path)
db.execute("pragma wal_checkpoint(truncate)")
(size,), pages = db.execute("pragma page_size").fetchone(), db.execute(
    "select pageno from dbstat where name = ? and pagetype = ? order by path", [table, "leaf"]).fetchall()
db.close()
with open(path, "r+b") as file:
    file.seek((pages[-1][0] - 1) * size)
    file.write(bytes(size))' "$@"; }
"""


@pytest.mark.parametrize(
    ("name", "damage"),
    [
        ("pacman", "rm ../pacman/local/bar-1-1/files"),
        ("pacman", "garble /boot/initramfs-linux.img 20"),
        ("pacman", "f=/etc/pacman.d/gnupg/pubring.gpg; s=$(stat -c %s $f); truncate -s 99 $f; truncate -s $s $f"),
        ("dnf", "garble /var/cache/dnf/expired_repos.json 2"),
        ("dnf", "truncate -s 900 /var/cache/dnf/mirror.solv"),
        ("dnf", "truncate -s -2 /var/cache/dnf/mirror.solv"),
        ("dnf", ": >/usr/bin/app1"),
    ],
)
def test_other_updaters_are_repaired_too(name, damage):
    system = SYSTEMS[name]
    with Container(system.image) as container:
        before = description(container, system)
        container.sh(HELPERS + damage)
        assert recover(container, name)[0].status == "repaired"
        assert {line for line in description(container, system) ^ before if "/gnupg/" not in line} == set()
        assert checker.works(container, system)


def test_a_rebuild_of_rpms_database_puts_back_or_names_each_package_that_it_drops():
    with Container(SYSTEMS["dnf"].image) as container:
        container.sh("rpm -i /srv/pool/local-1.rpm; echo mine >>/usr/bin/app5-hook")
        before = set(container.sh("rpm -qa").split())
        container.sh(f"{LOSE_PAGE}\nlose_page /usr/lib/sysimage/rpm/rpmdb.sqlite Packages")
        health, table = recover(container, "dnf")
        assert before - set(container.sh("rpm -qa").split()) == {"local-1-1.noarch"}
        assert health.status == "needs a visit"
        assert "lost local" in " ".join(table.split())
        assert container.sh("tail -n 1 /usr/bin/app5-hook") == "mine"
        container.sh("rpm -i --force /srv/pool/local-1.rpm")
        assert recover(container, "dnf")[0].status == "healthy"


def test_dnfs_history_is_checked_in_full():
    with Container(SYSTEMS["dnf"].image) as container:
        container.sh(f"{LOSE_PAGE}\nlose_page /var/lib/dnf/history.sqlite item_replaced_by")
        health, table = recover(container, "dnf")
        assert health.repaired == [{"code": "metadata_damaged", "detail": "/var/lib/dnf/history.sqlite"}]
        assert "could not bring back:\n      what /var/lib/dnf/history.sqlite said" in table


@pytest.mark.parametrize(("tampering", "status"), [("true", "repaired"), ("echo >>$deb", "needs a visit")])
def test_with_apt_broken_a_package_comes_over_http_and_only_if_its_checksum_is_the_listed_one(
    debian, tampering, status
):
    debian.sh(f"""python3 -m http.server -b 127.0.0.1 -d /srv 8000 >/dev/null 2>&1 &
        curl -s --retry 9 --retry-connrefused http://127.0.0.1:8000
        rm /etc/apt/sources.list; printf '%s\\n' 'Types: deb' 'URIs: http://127.0.0.1:8000/archive' 'Suites: ./' \
            'Trusted: yes' >/etc/apt/sources.list.d/mirror.sources
        xz=Acquire::IndexTargets::deb::Packages::KeepCompressedAs=xz; gzip -k /srv/archive/Packages
        apt-get -qq -o Acquire::GzipIndexes=true -o $xz update; ls /var/lib/apt/lists/*_Packages.xz
        deb=$(ls /srv/archive/libapt-pkg*.deb); {tampering}; : >$(realpath /usr/lib/*/libapt-pkg.so.7.0)""")
    assert recover(debian, "apt")[0].status == status


@pytest.mark.parametrize(
    ("damage", "reason"),
    [
        ("echo 'deb nonsense' >>/etc/apt/sources.list", "write it again"),
        ("rm -r /srv/archive; : >/usr/bin/grep", "copy its package file to /var/cache/apt/archives"),
        (
            "printf '#!/bin/sh\\necho No space left on device >&2; exit 1\\n' >info/cron.postinst; interrupt cron",
            "is full, so package_unconfigured",
        ),
        ("echo '/dev/absent /data ext4 defaults 0 2' >/etc/fstab", "give its line in /etc/fstab the option nofail"),
    ],
)
def test_a_visit_has_its_cause_and_a_next_step(debian, damage, reason):
    debian.sh(HELPERS + damage)
    health, _ = recover(debian, "apt")
    assert health.status == "needs a visit"
    assert reason in health.reason
