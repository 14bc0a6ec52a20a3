"""harden, with the real package managers in containers. Killing one stands for a cut, and `heal boot` for the boot."""

from contextlib import contextmanager

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import writing
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import HARDEN_FOLDER as STORE
from support import dnf, rpm
from support.containers import IMAGES, Container
from support.playbooks import CHECKOUT, play
from support.provision import NO_SYSTEMD, UNCHANGED, apply, host_of, needs_podman, play_tasks, ssh_host_of
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_QUICK, PACMAN_FIXTURES, PACMAN_IMAGE, WIPE

pytestmark = needs_podman
PROGRAMS = "/usr/local/lib/edgelab-harden"
BOOT = f"sh {PROGRAMS}/heal boot"
APT_HOOK = "/etc/apt/apt.conf.d/99edgelab-harden"
LISTING = (
    "find /etc /usr /var/lib /run -mindepth 1 -printf '%p %y %m\\n' | sort; find /etc -type f -exec md5sum {} + | sort"
)
# The image, its functions, an update, and that update cut short.
UPDATERS = {
    "apt": (APT_QUICK, APT_FIXTURES, "apt-get -y upgrade", "cut_in foo-preinst apt-get -y upgrade"),
    "pacman": (PACMAN_IMAGE, PACMAN_FIXTURES, "pacman -Syu --noconfirm", "cut_in foo -Syu"),
    "dnf": (dnf.IMAGE, rpm.FIXTURES, "dnf -y upgrade", "cut_in foo-post dnf -y upgrade"),
}


def harden(container, updater, *arguments, **variables):
    return apply(container, "harden", *arguments, testbed_updater=updater, **variables)


@contextmanager
def hardened(updater):
    with Container(UPDATERS[updater][0]) as container:
        container.sh(NO_SYSTEMD)
        container.before = container.sh(LISTING)
        container.do = lambda script: container.sh(f"{UPDATERS[updater][1]}\n{script}")
        harden(container, updater)
        yield container


@pytest.mark.parametrize("updater", UPDATERS)
def test_it_repairs_an_interrupted_update_with_no_mirror(updater):
    with hardened(updater) as device:
        assert device.sh(BOOT) == ""
        device.do(f"{WIPE}; {UPDATERS[updater][3]}; rm -r /srv/mirror /srv/pool; wipe /usr/lib/bar/code")
        assert Updater(device, updater).run("examine").last.findings
        said = device.pipe(BOOT).stdout
        assert "attempt 1 of 3" in said
        assert "\nsound after" in said, device.sh(f"cat {STORE}/log")
        assert Updater(device, updater).run("examine").last.findings == []
        assert (device.sh("cat /usr/lib/bar/code"), device.sh(BOOT)) == ("bar 2", "")
        assert "step " in device.sh(f"cat {STORE}/log")


@pytest.mark.parametrize("updater", UPDATERS)
def test_it_is_idempotent_and_can_be_removed_without_a_trace(updater):
    with hardened(updater) as device:
        assert UNCHANGED in harden(device, updater)
        for changes in (1, 0):
            assert f"changed={changes} " in harden(device, updater, harden_state="absent")
            assert device.sh(LISTING) == device.before


@pytest.mark.parametrize("updater", UPDATERS)
def test_a_whole_update_is_flushed_and_leaves_no_package_behind(updater):
    with hardened(updater) as device:
        counting = writing("/usr/local/bin/sync", "#!/bin/sh\ncat /usr/lib/foo/code >>/run/flushed\n")
        device.sh(f"rm /usr/local/bin/sync; {counting}chmod 755 /usr/local/bin/sync; {UPDATERS[updater][2]}")
        flushed = device.sh("cat /run/flushed").splitlines()
        assert (flushed[0], flushed[-1], device.sh(f"ls {STORE}").split()) == (
            "foo 1",
            "foo 2",
            ["made", "version"],
        )
        assert "repairs: none" in (device.sh(BOOT) or "repairs: none")
        assert updater != "dnf" or device.sh("rpm -E %_flush_io") == "1"


def test_check_mode_shows_what_would_be_written_and_removed():
    with Container(APT_QUICK) as device:
        before = device.sh(f"{NO_SYSTEMD}; {LISTING}")
        assert "+ExecStart=" in harden(device, "apt", "--check", "--diff")
        assert device.sh(LISTING) == before
        harden(device, "apt")
        shown = harden(device, "apt", "--check", "--diff", harden_state="absent")
        assert f"changes {APT_HOOK}" in shown
        device.sh(f"test -d {STORE}")


def test_a_second_cut_during_the_repair_is_repaired_too():
    with hardened("apt") as device:
        device.do(f"{UPDATERS['apt'][3]}; rm -r /srv/mirror /srv/pool; cut_in foo-postinst {BOOT}")
        said = device.pipe(BOOT).stdout
        assert ("attempt 2 of 3" in said, "\nsound after" in said) == (True, True), device.sh(f"cat {STORE}/log")
        assert device.sh("cat /usr/lib/foo/code") == "foo 2"


def test_a_dpkg_that_dies_alone_is_repaired_at_the_next_boot():
    with hardened("apt") as device:
        device.do("hang_in foo-preinst apt-get -y upgrade; kill -KILL ${stuck#* }; wait")
        assert "foo_2.deb" in device.sh(f"ls {STORE}/new")
        assert "\nsound after" in device.pipe(BOOT).stdout, device.sh(f"cat {STORE}/log")
        assert device.sh("dpkg --audit") == ""


def test_it_gives_up_after_three_boots_and_a_new_update_starts_the_count_again():
    with hardened("apt") as device:
        device.do(f"{UPDATERS['apt'][3]}; rm -r {STORE}/new; mv /srv/mirror /srv/away")
        said = [device.pipe(BOOT) for _ in range(4)]
        assert [(it.returncode, "NOT sound" in it.stdout) for it in said] == [(1, True)] * 3 + [(1, False)]
        assert "gave up after 3 attempts" in said[-1].stdout
        device.sh("mv /srv/away /srv/mirror; apt-get -y --fix-broken upgrade")
        assert device.sh(BOOT) == ""


@pytest.mark.parametrize("releases", [["d225f08"], ["d225f08", "1574dc3"]], ids=lambda releases: releases[-1])
def test_it_takes_over_from_a_release_forgets_its_guesses_and_can_remove_it(releases):
    sample = "".join((CHECKOUT / f"tests/data/released/harden-{release}.sh").read_text() for release in releases)
    with Container(APT_QUICK) as device:
        device.sh(f"{NO_SYSTEMD}; echo mine >/usr/lib/other/code; {sample}")
        harden(device, "apt")
        device.sh(f"{APT_FIXTURES}\ncut_in foo-preinst apt-get -y install foo")
        assert "\nsound after" in device.pipe(BOOT).stdout
        assert device.sh(f"cat /usr/lib/other/code; ls {STORE} | xargs") == "mine\nlog made version"
        harden(device, "apt", harden_state="absent")
        assert device.sh("find /etc /usr/local /var/lib -name '*edgelab-h*' -o -name 'edgelab-status*'") == ""


def test_a_tag_runs_one_stage(tmp_path):
    with Container(APT_QUICK) as device:
        device.sh(NO_SYSTEMD)
        tasks = [{"import_role": {"name": "edgelab.testbed.harden"}}]
        for tag, expected in (("harden_nix", ""), ("harden_repair", "made\nversion")):
            result = play_tasks(tmp_path, {"pi": ssh_host_of(device, tmp_path)}, tasks, "--tags", tag)
            assert result.returncode == 0, result.stdout
            assert device.sh(f"ls {STORE} 2>/dev/null || true") == expected


def test_it_claims_nothing_about_a_device_on_which_a_stage_was_skipped(tmp_path):
    with Container(APT_QUICK) as device:
        device.sh(NO_SYSTEMD)
        said = play(tmp_path, "harden", {"pi": host_of(device)}, "--skip-tags", "harden_repair").stdout
        assert "failed=0" in said
        assert "is hardened" not in said


def test_it_replaces_no_mask_link_or_file_of_the_owners(tmp_path):
    mask, link = "/etc/systemd/system/edgelab-heal.service", "/etc/kernel/postinst.d/zzz-edgelab-harden"
    with Container(APT_QUICK) as device:
        before = device.sh(f"""{NO_SYSTEMD}; mkdir -p /etc/systemd/system /etc/kernel/postinst.d; echo mine >/etc/mine
            ln -s /dev/null {mask}; ln -s /etc/mine {link}; echo '// mine' >{APT_HOOK}; {LISTING}""")
        result = play(tmp_path, "harden", {"pi": host_of(device)})
        assert result.returncode > 0
        assert [path for path in (mask, link, APT_HOOK) if path not in result.stdout] == []
        assert device.sh(LISTING) == before
        assert "/dev/null is not a regular file" in device.pipe(writing(mask, "text")).stderr


@pytest.mark.parametrize("mishap", [f"chmod -R a-x {PROGRAMS}/*", f"rm -r {PROGRAMS}"], ids=["noexec", "missing"])
def test_apt_works_when_the_hardenings_programs_cannot_be_executed(mishap):
    with hardened("apt") as device:
        assert device.sh(f"{mishap}; apt-get -y upgrade >&2; cat /usr/lib/foo/code") == "foo 2"


@pytest.mark.parametrize("states", [["absent"], ["present", "absent"]], ids="-".join)
def test_it_is_removed_though_its_list_of_files_was_deleted(states):
    with hardened("apt") as device:
        device.sh(f"rm -r {STORE}")
        for state in states:
            harden(device, "apt", harden_state=state)
        assert device.sh("find /etc /usr/local /var/lib -name '*edgelab-h*' -o -name 'edgelab-status*'") == ""


def test_a_removal_keeps_the_other_files_of_a_disk_that_the_store_was_moved_to():
    with Container(APT_QUICK) as device:
        device.sh(f"{NO_SYSTEMD}; mkdir /srv/disk; echo mine >/srv/disk/data; ln -s /srv/disk {STORE}")
        harden(device, "apt", harden_notify="echo s3cret")
        for changes in (1, 0):
            assert f"changed={changes} " in harden(device, "apt", harden_state="absent")
        assert device.sh(f"ls {STORE}/") == "data"


def test_its_log_is_bounded():
    with hardened("apt") as device:
        device.do(f"head -c 3000000 /dev/zero >{STORE}/log; cut_in foo-preinst apt-get -y install foo; {BOOT}")
        assert int(device.sh(f"cat {STORE}/log* | wc -c")) < 1_010_000


def give_watchdog(device):
    systemctl = writing("/usr/local/bin/systemctl", '#!/bin/sh\n[ "$2" != is-active ]')
    device.sh(f"""mkdir -p /run/systemd/system; ln -s /bin/true /usr/local/bin/sync; touch /dev/watchdog
        {systemctl}chmod 755 /usr/local/bin/systemctl""")


@pytest.mark.parametrize("file", ["/usr/lib/systemd/system.conf.d/40-rpi.conf", "/etc/systemd/system.conf"])
def test_a_watchdog_that_was_set_on_purpose_is_given_back(file):
    settings = "systemd-analyze cat-config systemd/system.conf | grep ^RuntimeWatchdog"
    with Container(IMAGES["debian-13-managers"]) as device:
        assert "pi: has no watchdog" in harden(device, "transactional")
        give_watchdog(device)
        # As the first release left it.
        earlier = "/etc/systemd/system.conf.d/edgelab-harden.conf"
        device.sh(writing(earlier, "[Manager]\nRuntimeWatchdogSec=15\n") + writing(f"{STORE}/made", f"{earlier}\n"))
        assert "pi: is hardened: has a watchdog\n" in harden(device, "transactional")
        assert device.sh(settings) == "RuntimeWatchdogSec=60"
        device.sh(writing(file, "[Manager]\nRuntimeWatchdogSec=2m\n"))
        assert "pi: keeps its own watchdog setting" in harden(device, "transactional")
        assert device.sh(settings) == "RuntimeWatchdogSec=2m"


def test_nix_flushes_its_store_and_a_watchdog_is_started():
    with Container(IMAGES["debian-13-managers"]) as device:
        give_watchdog(device)
        before = device.sh(LISTING)
        assert "pi: is hardened: flushes the Nix store, has a watchdog\n" in harden(device, "nix")
        assert device.sh("nix --extra-experimental-features nix-command config show fsync-store-paths") == "true"
        assert "RuntimeWatchdogSec=60" in device.sh("systemd-analyze cat-config systemd/system.conf").split()
        harden(device, "nix", harden_state="absent")
        assert device.sh(LISTING) == before


def test_the_playbook_takes_one_device_first_and_stops_at_a_failure(tmp_path):
    with Container(APT_QUICK) as first, Container(APT_QUICK) as second:
        second.sh(NO_SYSTEMD)
        hosts = {"first": host_of(first), "second": host_of(second)}
        assert "Set it to one of: present, absent" in play(tmp_path, "harden", hosts, "-e", "harden_state=on").stdout
        result = play(tmp_path, "harden", hosts)
        assert (result.returncode > 0, "does not run systemd" in result.stdout) == (True, True)
        assert "second: would write" in play(tmp_path, "harden", hosts, "--check", "--limit", "second").stdout
        second.sh(f"test ! -e {STORE}")
        first.sh(NO_SYSTEMD)
        assert play(tmp_path, "harden", hosts).stdout.count("is hardened: flushes its updates") == 2
