"""A device that has rolled back is as its untouched twin, and a frozen update keeps the package manager's policy."""

from contextlib import ExitStack

import pytest
from support.fleet import STATE, TOOLS, VERSIONS, Fleet
from support.playbooks import CHECKOUT
from support.provision import needs_podman
from support.rollouts import passed_run
from support.twins import tree_of

pytestmark = needs_podman
STILL_OLD = ["grep -qx 'foo 1' /usr/lib/foo/code"]
LIVED_IN = """
export SOURCE_DATE_EPOCH=1600000000
shared='mkdir -p etc/foo.d var/log/foo; echo same >etc/foo.conf; echo same >etc/linked.conf; echo a >etc/foo.d/a.conf
    echo packaged >usr/lib/foo/patched'
INSTALL="$shared; echo old >etc/dropped.conf" package foo 1
INSTALL="$shared; echo new >etc/foo.local" package foo 2 'Depends: extra'
INSTALL='mkdir usr/bin; echo packaged | tee usr/bin/tool >etc/tool.conf' package extra 1
add_to foo_2 postinst 'mkdir -p /etc/made; echo made >/etc/made/by-script; echo new >>/etc/motd'
package site-app 1; dpkg -i /srv/pool/foo_1.deb; publish foo_2 bar_2 other_2 extra_1
echo mine | tee /etc/foo.conf /etc/foo.local /usr/lib/foo/patched /usr/bin/tool >/etc/tool.conf
chmod 600 /etc/foo.extra
mkdir -p /data/log; mv /etc/linked.conf /etc/foo.d /data; ln -s /data/linked.conf /data/foo.d /etc; rm /etc/bar.extra
rmdir /var/log/foo; ln -s /data/log /var/log/foo; rm '/usr/lib/bar/data file'; apt-mark auto bar
cp /srv/pool/site-app_1.deb /var/cache/apt/archives/site-app_1_all.deb
"""
UPGRADE = "DEBIAN_FRONTEND=noninteractive apt-get -qq -y -o Dpkg::Options::=--force-confold full-upgrade"


@pytest.fixture
def fleet(tmp_path):
    passed_run(tmp_path)
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack)


def test_a_rollback_leaves_what_a_twin_has_and_both_then_upgrade_alike(fleet, tmp_path):
    passed_run(tmp_path, [*(f"pending {name}:all 1 2" for name in ("foo", "bar", "other")), "pending extra:all - 1"])
    pi, twin = (fleet.add(name, LIVED_IN, testbed_checks=STILL_OLD) for name in ("pi", "twin"))
    result = fleet.roll_out("--limit", "pi")
    assert result.reasons["pi"].startswith("After the update: check_failed check 1. It has its old versions")
    assert tree_of(pi.sh) == tree_of(twin.sh)
    pi.sh(f"rm {STATE}/failed-versions /etc/apt/preferences.d/edgelab-failed-versions")
    for device in (pi, twin):
        assert device.sh(f"{UPGRADE} >&2; {VERSIONS}") == "2 2 2"
    assert tree_of(pi.sh) == tree_of(twin.sh)


def test_an_edited_file_raises_no_question_in_the_next_upgrade(fleet):
    edited = """for version in 1 2; do INSTALL='echo same >etc/foo.conf' package foo $version; done
    dpkg -i /srv/pool/foo_1.deb; publish foo_2 bar_2 other_2; echo mine >/etc/foo.conf"""
    pi = fleet.add("pi", edited, testbed_checks=STILL_OLD)
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    assert (
        pi.sh(f"rm /etc/apt/preferences.d/*; apt-get -qq -y upgrade >&2; {VERSIONS}; ls /etc/foo.conf*")
        == "2 2 2 /etc/foo.conf"
    )


def test_a_file_of_the_owners_where_the_update_ships_one_is_no_flaw(fleet):
    shipping = "INSTALL='echo packaged >etc/foo.local' package foo 2; publish foo_2 bar_2 other_2"
    pi = fleet.add("pi", f"{shipping}; echo mine >/etc/foo.local")
    assert fleet.roll_out().statuses == {"pi": "updated"}
    assert pi.sh("cat /etc/foo.local") == "mine"


@pytest.mark.parametrize(
    ("needs", "status", "versions"), [("foo", "rolled_back", "1 1 1"), ("foo (>= 2)", "failed", "2 2 2")]
)
def test_a_package_that_is_installed_meanwhile_stays_and_keeps_what_it_needs(fleet, needs, status, versions):
    # The soak's first look installs it, and fails.
    check = f"test ! -e {STATE}/rollout/at-installed || ! dpkg -i /srv/pool/htop_1.deb"
    pi = fleet.add("pi", f"package htop 1 'Depends: {needs}'", testbed_checks=[check])
    assert fleet.roll_out(soak=1).statuses == {"pi": status}
    assert pi.sh(f"{VERSIONS}; cat /etc/htop.conf; dpkg --audit") == f"{versions} htop 1"


def test_the_default_release_and_a_pin_that_downgrades_hold_in_the_frozen_update(fleet, tmp_path):
    policy = """dpkg -i /srv/pool/bar_2.deb; publish foo_2 bar_1 other_2; cd /srv/mirror
    printf 'Suite: site\\nDate: %s\\nSHA256:\\n %.64s %s Packages\\n' "$(date -Ru)" "$(sha256sum Packages)" \
        $(wc -c <Packages) >Release
    apt-get -qq update; echo 'APT::Default-Release "site";' >/etc/apt/apt.conf.d/80site
    printf '%s\\n' 'Package: bar' 'Pin: release a=site' 'Pin-Priority: 1001' >/etc/apt/preferences.d/bar"""
    pi = fleet.add("pi", policy)
    passed_run(tmp_path, ["pending foo:all 1 2", "pending bar:all 2 1", "pending other:all 1 2"])
    assert fleet.roll_out().statuses == {"pi": "updated"}
    assert pi.sh(VERSIONS) == "1 2 2"


def test_a_phased_update_is_pending_on_no_device(fleet, tmp_path):
    phased = """package other 2 'Phased-Update-Percentage: 99'; publish foo_2 bar_2 other_2
    printf '%032d\\n' 7 >/etc/machine-id"""
    pi = fleet.add("pi", phased)
    assert "Inst other" in pi.sh("apt-get -s full-upgrade")
    passed_run(tmp_path, ["pending foo:all 1 2", "pending bar:all 1 2"])
    assert fleet.roll_out().statuses == {"pi": "updated"}


@pytest.mark.parametrize(
    ("checks", "status", "versions"), [([], "updated", "2 2 2"), (STILL_OLD, "rolled_back", "1 1 1")]
)
def test_a_rollout_that_release_1574dc3_left_unfinished_is_taken_over(fleet, checks, status, versions):
    pi = fleet.add("pi", "echo mine >/etc/foo.conf", testbed_checks=checks)
    pi.sh(TOOLS + (CHECKOUT / "tests/data/released/rollout-1574dc3.sh").read_text())
    assert fleet.roll_out().statuses == {"pi": status}
    assert pi.sh(f"{VERSIONS}; cat /etc/foo.conf; test ! -e {STATE}/rollout") == f"{versions} mine"
