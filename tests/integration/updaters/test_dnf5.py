"""The dnf updater, and harden, against the real dnf5. tests/slow has what it shares with dnf 4."""

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import HARDEN_FOLDER
from support.containers import MISSING_TOOLS, Container
from support.dnf import IMAGE_5, STATE_5, Dnf
from support.provision import apply
from support.rpm import NEW, OLD

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
DOWNLOADS = "/var/cache/libdnf5/temporary_files.toml"
BOOT = "sh /usr/local/lib/edgelab-harden/heal boot"


@pytest.fixture
def dnf():
    with Container(IMAGE_5) as container:
        yield Dnf(container, "dnf")


def hardened(dnf):
    dnf.sh("mkdir -p /run/systemd/system; ln -sf /bin/true /usr/local/bin/systemctl")
    return apply(dnf.container, "harden", testbed_updater="dnf")


def test_a_frozen_update_keeps_every_dependency_and_is_rewound(dnf):
    dnf.do("""package foo 3 'Requires: liba, libb' 'Recommends: weak'; package bar 3 'Provides: liba, libz'
        package fresh 1 'Provides: libb, liby'; package weak 1; publish foo-3 bar-3 fresh-1 weak-1""")
    assert set(dnf.begin_trial().after("pending")) == {"foo 1-1 3-1", "bar 1-1 3-1", "fresh - 1-1", "weak - 1-1"}
    dnf.sh("rm -r /srv/mirror")
    assert dnf.run("update", "examine").last.is_sound
    assert dnf.installed() == ["bar-3", "foo-3", "fresh-1", "other-1", "weak-1"]
    back = dnf.run("rewind", "examine").last
    assert (back.findings, back.versions, dnf.installed()) == ([], "old", OLD)


def test_a_healthy_system_has_no_findings_and_is_left_unchanged(dnf):
    dnf.sh("dnf -qy upgrade foo; dnf -qy upgrade --downloadonly")
    before = dnf.fingerprint()
    reply = dnf.run("repair")
    assert (reply.last.findings, reply.after("step")) == ([], [])
    assert dnf.fingerprint() == before


def test_torn_state_is_found_quoted_and_set_aside(dnf):
    dnf.sh(f"""dnf -qy upgrade foo; head -c 90 /dev/zero >{DOWNLOADS}
        cd {STATE_5}; : >packages.toml; truncate -s -9 nevras.toml system.toml""")
    assert f"{STATE_5}/packages.toml failed" in dnf.failed_update()
    torn = {DOWNLOADS, *(f"{STATE_5}/{name}.toml" for name in ("packages", "nevras", "system"))}
    assert set(dnf.repaired().first.findings) == {("metadata_damaged", path) for path in torn}
    assert "foo-2-1" in dnf.aside(f"{STATE_5}/nevras.toml")
    assert (dnf.run("update").status, dnf.installed()) == (0, NEW)


def test_the_closing_scriptlets_belong_to_the_finish(dnf):
    so_far = dnf.do("cut_in foo-posttrans sh -c 'dnf -y upgrade >/tmp/said 2>&1'; cat /tmp/said")
    phases = [event.phase for event in dnf.follow(so_far)[1]]
    assert phases == ["download", *["install"] * 5, "finish"]


def test_hardened_it_repairs_a_cut_update_with_no_mirror_and_no_cache(dnf):
    hardened(dnf)
    dnf.do("cut_in foo-post dnf -y upgrade; rm -r /srv/mirror /srv/pool /var/cache/libdnf5; : >/usr/lib/bar/code")
    assert dnf.sh(f"ls {HARDEN_FOLDER}/new").split() == ["bar-2.rpm", "foo-2.rpm", "other-2.rpm"]
    assert "\nsound after" in dnf.container.pipe(BOOT).stdout, dnf.sh(f"cat {HARDEN_FOLDER}/log")
    assert (dnf.run("examine").last.findings, dnf.installed()) == ([], NEW)


def test_hardened_it_flushes_before_and_after_an_update_and_then_keeps_nothing(dnf):
    hardened(dnf)
    dnf.sh(f"""cd /usr/local/bin; rm sync
        printf '#!/bin/sh\\necho $(cat /usr/lib/foo/code; ls {HARDEN_FOLDER}/new) >>/run/flushed\\n' >sync
        chmod +x sync; cd /srv/pool; dnf -y upgrade bar ./foo-2.rpm""")
    assert dnf.sh("cat /run/flushed").splitlines() == [
        "foo 1 bar-2.rpm foo-2.rpm",
        "foo 2 bar-2.rpm foo-2.rpm",
        "foo 2",
    ]
    apply(dnf.container, "harden", testbed_updater="dnf", harden_state="absent")
    assert dnf.sh("ls /etc/dnf/libdnf5-plugins/actions.d") == ""


def test_harden_says_when_the_actions_plugin_is_missing(dnf):
    assert "libdnf5-plugin-actions" not in hardened(dnf)
    dnf.sh("rm /etc/dnf/libdnf5-plugins/actions.conf")
    assert "dnf install libdnf5-plugin-actions" in hardened(dnf)
