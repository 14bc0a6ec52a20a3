"""The update playbook, on containers with the real dpkg and apt, and no Python."""

import json
import shutil
import signal
from contextlib import ExitStack

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import assemble
from junitparser import JUnitXml
from support.fleet import STATE, VERSIONS, Fleet, files_of
from support.playbooks import play, start
from support.plugs import wait_until
from support.provision import GONE, NO_SYSTEMD, apply, holding, needs_podman
from support.rollouts import FOO_BAR_OTHER, clear_failed_versions, last_run, last_words, passed_run, roll_out
from support.updater import Updater
from support.updaters import APT_FIXTURES

pytestmark = needs_podman
KILL_ROLLOUT = """rm /run/hang-*; read -r job _ </run/edgelab-rollout/pid; kill -KILL -$job
cd /proc; for p in [0-9]*; do ! grep -Eaqs '^(sleep.120|/usr/bin/dpkg)' $p/cmdline || kill -KILL $p || :; done
rm -r /run/edgelab-rollout"""
STILL_OLD = ["grep -qx 'foo 1' /usr/lib/foo/code"]

# foo drops its settings, and its heir would take the data with it in a purge.
HANDING_OVER = """
package heir 1; add_to heir_1 postrm '[ $1 != purge ] || rmdir /srv/data'
package foo 2 "Depends: heir"; dpkg-deb -R /srv/pool/foo_2.deb /tmp/foo_2
rm -r /tmp/foo_2/etc /tmp/foo_2/DEBIAN/conffiles
for script in preinst postinst; do
    for file in conf extra; do add_to foo_2 $script "dpkg-maintscript-helper rm_conffile /etc/foo.$file -- \\$@"; done
done
publish foo_2 heir_1
"""


@pytest.fixture
def fleet(tmp_path):
    passed_run(tmp_path)
    with ExitStack() as stack:
        yield Fleet(tmp_path, stack)


def test_only_the_tested_versions_are_installed_and_only_on_sound_devices(fleet, tmp_path):
    fleet.add("newer", "package foo 3; publish foo_3 bar_2 other_2")
    fleet.add("both", "package foo 3; publish foo_2 foo_3 bar_2 other_2")
    fleet.add("damaged", ": >/usr/lib/foo/program")
    fleet.add("=good", "echo mine >/etc/foo.conf; apt-mark auto bar")
    fleet.add("half", "apt-get -y install foo")
    fleet.hosts["gone"] = GONE
    before = {name: files_of(container) for name, container in fleet.items()}
    plan = fleet.roll_out("--check")
    assert plan.reasons["=good"].startswith("In wave 2, it would take bar:all from 1 to 2, take foo:all from 1 to 2")
    assert plan.reasons["half"] == "In wave 2, it would take bar:all from 1 to 2, take other:all from 1 to 2."
    assert plan.statuses["newer"] == "differs"
    assert {name: files_of(container) for name, container in fleet.items()} == before

    result = fleet.roll_out()
    expected = {"newer": "differs", "damaged": "not_tried", "both": "updated", "=good": "updated", "half": "updated"}
    assert (result.returncode > 0, result.statuses) == (True, expected | {"gone": "unreachable"})
    assert "it cannot take foo:all from 1 to 2: that is held or no longer on offer" in result.reasons["newer"]
    assert "file_empty /usr/lib/foo/program" in result.reasons["damaged"]
    assert "A rollback with apt cannot undo" in result.stdout
    assert [container.sh(VERSIONS) for container in fleet.values()] == ["1 1 1", "2 2 2", "1 1 1", "2 2 2", "2 2 2"]
    assert fleet["=good"].sh("cat /etc/foo.conf; apt-mark showauto bar") == "mine\nbar"
    assert {container.pipe(f"ls {STATE}").stdout for container in fleet.values()} == {"", "tested-run\n"}
    assert "'=good" in (last_run(tmp_path) / "update.csv").read_text()
    assert "The rollout" in (last_run(tmp_path) / "report.html").read_text()

    again = fleet.roll_out("--limit", "half,gone")
    assert again.statuses == {"half": "current", "gone": "unreachable"}
    assert again.returncode > 0


def test_a_device_that_fails_is_rolled_back_and_no_other_is_touched(fleet, tmp_path):
    first = fleet.add("z-first", "echo mine >/etc/foo.conf", testbed_checks=STILL_OLD)
    second = fleet.add("a-second")
    result = fleet.roll_out()
    assert (result.returncode > 0, result.statuses) == (True, {"z-first": "rolled_back", "a-second": "not_tried"})
    assert "check_failed check 1" in result.reasons["z-first"]
    assert first.sh(f"{VERSIONS}; cat /etc/foo.conf /etc/bar.conf; dpkg --audit") == "1 1 1 mine\nbar 1"
    assert second.sh(f"{VERSIONS}; test ! -e {STATE}") == "1 1 1"
    report = JUnitXml.fromfile(str(last_run(tmp_path) / "junit.xml"))
    assert (report.failures, report.tests) == (1, 2)
    assert json.loads((last_run(tmp_path) / "summary.json").read_text())["status"] == "gate_failed"

    fleet.hosts["z-first"] = GONE
    result = fleet.roll_out()
    assert (result.returncode > 0, result.statuses) == (True, {"z-first": "unreachable", "a-second": "not_tried"})
    assert "leave it out with --limit" in result.reasons["z-first"]


def test_a_failed_version_is_blocked_by_the_controller_and_by_its_device_until_both_are_cleared(fleet, tmp_path):
    first, second = fleet.add("first", testbed_checks=STILL_OLD), fleet.add("second")
    assert fleet.roll_out().statuses == {"first": "rolled_back", "second": "not_tried"}
    assert first.sh(f"apt-get -qq -y upgrade >&2; {VERSIONS}") == "1 1 1"

    # A new test, with a newer bar, and with no earlier results.
    shutil.rmtree(tmp_path / "results")
    passed_run(tmp_path, ["pending foo:all 1 2", "pending bar:all 1 3", "pending other:all 1 2"])
    for device in (first, second):
        device.sh(f"{APT_FIXTURES}\npackage bar 3; publish foo_2 bar_3 other_2")
    by_controller = fleet.roll_out("--limit", "second")
    assert by_controller.reasons["second"].startswith("An update that failed on first in the run ")
    assert "also had foo:all 2, other:all 2. " in by_controller.reasons["second"]
    clear_failed_versions(tmp_path)
    by_device = fleet.roll_out()
    assert by_device.statuses == {"first": "not_tried", "second": "not_tried"}
    assert "This device has rolled back from foo:all 2, other:all 2" in by_device.reasons["first"]
    assert second.sh(VERSIONS) == "1 1 1"

    assert first.sh(f"apt-get -qq -y upgrade >&2; {VERSIONS}") == "3 1 1"
    first.sh(by_device.reasons["first"].partition("sudo ")[2])
    del fleet.hosts["first"]["testbed_checks"]
    assert fleet.roll_out().statuses == {"first": "updated", "second": "updated"}


def test_a_device_that_has_a_failed_version_again_is_not_current(fleet):
    pi = fleet.add("pi", testbed_checks=STILL_OLD)
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    del fleet.hosts["pi"]["testbed_checks"]
    pi.sh("dpkg -i /srv/pool/*_2.deb")
    assert fleet.roll_out().reasons["pi"].startswith("Something else has installed the tested versions.")


def test_an_update_that_fails_before_it_installs_anything_blocks_no_version(fleet):
    pi = fleet.add("pi", """echo 'DPkg::Pre-Invoke { "false"; };' >/etc/apt/apt.conf.d/80mine""")
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    pi.sh("rm /etc/apt/apt.conf.d/80mine")
    assert fleet.roll_out().statuses == {"pi": "updated"}


def test_a_device_that_lacks_the_tested_hardening_differs(fleet, tmp_path):
    fleet.add("bare")
    apply(fleet.add("hardened", NO_SYSTEMD), "harden")
    passed_run(tmp_path, conditions={"hardened": True})
    plan = fleet.roll_out("--check")
    assert plan.statuses == {"bare": "differs", "hardened": "not_tried"}
    assert plan.reasons["hardened"].startswith("In wave 1")
    passed_run(tmp_path, [*FOO_BAR_OTHER, "hardening harden_boot"], conditions={"hardened": True})
    result = fleet.roll_out()
    assert result.statuses == {"bare": "differs", "hardened": "differs"}
    assert result.reasons["hardened"].endswith("Run harden with harden_boot: true.")
    fleet["hardened"].sh("""echo root=/dev/a init=/usr/local/lib/edgelab-harden/init >/boot/cmdline.txt
        cd /usr/local/lib/edgelab-harden; echo : | tee init >busybox""")
    assert fleet.roll_out("--check").reasons["hardened"].startswith("In wave 1")


def test_an_update_with_too_little_room_is_not_downloaded(fleet):
    big = "INSTALL='head -c 9M /dev/urandom >usr/lib/foo/blob' package foo"
    pi = fleet.add("pi", f"{big} 1; {big} 2; dpkg -i /srv/pool/foo_1.deb; publish foo_2 bar_2 other_2")
    # The download, its copy in apt's cache, the old files and the new ones take 9 MB each, and 50 MB stay free.
    Updater(pi, "apt").stand_in("df", '[ "$1" = -Pk ] || exec /bin/df "$@"; echo; echo card 1 1 $(cat /run/kb) 1% /')
    pi.sh("echo 81920 >/run/kb")
    for arguments in (["--check"], []):
        assert "/ has 80 MB free, and the rollout needs 87 MB" in fleet.roll_out(*arguments).reasons["pi"]
    assert pi.sh(f"{VERSIONS}; test ! -e {STATE}") == "1 1 1"
    pi.sh("echo 92160 >/run/kb")
    assert fleet.roll_out().statuses == {"pi": "updated"}


def test_a_disk_that_fills_after_the_download_gets_no_installation(fleet):
    pi = fleet.add("pi")
    full = f'[ -e {STATE}/rollout/at-staged ] || exec /bin/df "$@"; echo; echo card 1 1 1024 1% /'
    Updater(pi, "apt").stand_in("df", full)
    result = fleet.roll_out()
    assert (result.statuses, pi.sh(VERSIONS)) == ({"pi": "not_tried"}, "1 1 1")
    assert "/ has 1 MB free" in result.reasons["pi"]


def test_a_new_kernel_needs_room_on_the_fat_partition_too(fleet):
    pi = fleet.add(
        "pi",
        """package linux-image-9 1; package foo 2 'Depends: linux-image-9'; publish foo_2 linux-image-9_1
        mkdir /boot/firmware; head -c 3M /dev/urandom | tee /boot/vmlinuz-8 >/boot/initrd.img-8""",
    )
    updater = Updater(pi, "apt")
    updater.stand_in("mountpoint", 'test "$2" = /boot/firmware')
    updater.stand_in("df", '[ "$*" = "-Pk /boot/firmware" ] || exec /bin/df "$@"; echo; echo fat 1 1 5120 1% $2')
    settings = {"ROOM_FOR": "update", "BASELINE": "tested foo:all 1 2\ntested linux-image-9:all - 1\n"}
    planned = pi.pipe(assemble("apt", settings, "plan", parts=["rollout"]))
    assert "/boot/firmware has 5 MB free, and the rollout needs 7 MB" in planned.stdout


def test_a_running_package_manager_is_waited_for(fleet, tmp_path):
    pi = fleet.add("pi")
    holder = pi.sh(holding("/var/lib/dpkg/lock"))
    with start(tmp_path, "update", fleet.hosts, "-e", "update_from=tested update_soak=0") as process:
        assert any("waiting for the package manager" in line for line in process.stdout)
        pi.sh(f"kill {holder}")
        print(process.stdout.read())
    assert last_words(tmp_path)["pi"]["status"] == "updated"


def test_a_second_controller_is_refused_and_the_first_goes_on(fleet, tmp_path):
    pause = "touch /run/new; until [ -e /run/go ]; do sleep 1; done"
    first = fleet.add("first", f"add_to foo_2 postinst '{pause}'; publish foo_2 bar_2 other_2")
    fleet.add("second")
    (tmp_path / "rival").mkdir()
    with start(tmp_path, "update", fleet.hosts, "-e", "update_from=tested update_soak=0") as process:
        wait_until(lambda: first.pipe("test -e /run/new").returncode == 0, 300)
        try:
            rival = roll_out(tmp_path / "rival", fleet.hosts, source=tmp_path / "tested")
        finally:
            first.sh("touch /run/go")
        print(process.stdout.read())
    assert rival.statuses == {"first": "not_tried", "second": "not_tried"}
    assert rival.reasons["first"].startswith("Another run of update is at work on this device")
    assert {it["status"] for it in last_words(tmp_path).values()} == {"updated"}


def test_a_check_that_fails_only_after_a_while_is_caught_by_the_soak(fleet):
    check = "grep -qx 'foo 1' /usr/lib/foo/code || { echo >>/run/looks; [ $(wc -l </run/looks) -lt 4 ]; }"
    fleet.add("pi", testbed_checks=[check])
    result = fleet.roll_out(soak=60)
    assert (result.statuses, "watching it for 60 s" in result.stdout) == ({"pi": "rolled_back"}, True)


def test_a_package_whose_script_fails_is_rolled_back(fleet):
    pi = fleet.add("pi", "add_to foo_2 postinst 'exit 7'; publish foo_2 bar_2 other_2")
    result = fleet.roll_out()
    assert (result.statuses, pi.sh(f"{VERSIONS}; dpkg --audit")) == ({"pi": "rolled_back"}, "1 1 1")
    assert "the update failed" in result.reasons["pi"]


def test_with_no_rollback_a_failure_stays_one_until_the_device_is_well(fleet):
    pi = fleet.add("pi", testbed_checks=[f"{STILL_OLD[0]} || grep mended /etc/foo.conf"], update_rollback=False)
    assert (fleet.roll_out().statuses, pi.sh(VERSIONS)) == ({"pi": "failed"}, "2 2 2")
    pi.sh("echo mended >/etc/foo.conf")
    assert fleet.roll_out().statuses == {"pi": "updated"}


def test_old_versions_that_cannot_be_kept_are_named_before_anything_changes(fleet):
    pi = fleet.add("pi")
    Updater(pi, "apt").stand_in(
        "dpkg-deb", '[ "$1" != --nocheck ] || { echo No space left >&2; exit 1; }\nexec /bin/dpkg-deb "$@"'
    )
    result = fleet.roll_out()
    assert (result.statuses, pi.sh(VERSIONS)) == ({"pi": "not_tried"}, "1 1 1")
    assert result.reasons["pi"].startswith("The old versions cannot be kept: No space left. To go on")


def test_a_device_rolls_itself_back_after_its_controller_has_died(fleet, tmp_path):
    first = fleet.add("first", "touch /run/hang-foo-postinst", testbed_checks=STILL_OLD)
    fleet.add("second")
    fleet.kill_controller_when("first", "test -e /run/hanging", signal.SIGKILL)
    assert last_words(tmp_path)["first"]["status"] == "failed"
    first.sh("rm /run/hang-*; kill $(grep -als '^sleep.120' /proc/[0-9]*/cmdline | cut -d / -f 3)")
    wait_until(lambda: first.pipe(f"test -e {STATE}/rollout/at-rolled_back").returncode == 0, 300)
    assert first.sh(VERSIONS) == "1 1 1"
    result = fleet.roll_out()
    assert result.statuses == {"first": "rolled_back", "second": "not_tried"}
    assert "check_failed check 1" in result.reasons["first"]


def test_an_update_that_was_cut_short_is_finished_by_the_next_run(fleet):
    first = fleet.add("first", "touch /run/hang-foo-preinst")
    fleet.kill_controller_when("first", "test -e /run/hanging")
    first.sh(f"{KILL_ROLLOUT}; rm -r /srv/mirror")
    assert first.sh("dpkg --audit") != ""
    assert (fleet.roll_out().statuses, first.sh(f"{VERSIONS}; dpkg --audit")) == ({"first": "updated"}, "2 2 2")


def test_a_resumed_rollout_leaves_what_the_owner_has_changed_since_the_cut(fleet):
    extras = "package firewall 1; package telnetd 1; dpkg -i /srv/pool/firewall_1.deb /srv/pool/telnetd_1.deb"
    first = fleet.add("first", f"{extras}; touch /run/hang-foo-postinst")
    fleet.kill_controller_when("first", "test -e /run/hanging")
    first.sh(f"""{KILL_ROLLOUT}; until dpkg --configure -a; do sleep 0.1; done
        echo deny all >/etc/firewall.conf; echo mine >/usr/lib/foo/code; dpkg -P telnetd""")
    assert fleet.roll_out().statuses == {"first": "updated"}
    assert first.sh("test ! -e /usr/lib/telnetd; cat /etc/firewall.conf /usr/lib/foo/code") == "deny all\nmine"


def test_a_run_that_did_not_pass_is_refused_before_any_device_is_touched(tmp_path):
    passed_run(tmp_path, outcome="needs_repair", min_clean_rate=1)
    result = play(tmp_path, "update", {"pi": GONE}, "-e", "update_from=tested")
    assert (result.returncode > 0, "The run tested did not pass" in result.stdout) == (True, True)
    assert not (tmp_path / "results").exists()


def test_a_rollback_keeps_the_settings_and_data_that_an_update_would_take_with_it(fleet, tmp_path):
    own = "echo mine >/etc/foo.conf; rm /etc/foo.extra; mkdir /srv/data"
    pi = fleet.add("pi", f"{own}{HANDING_OVER}", testbed_checks=["test -e /etc/foo.conf"])
    passed_run(tmp_path, ["pending foo:all 1 2", "pending heir:all - 1"])
    assert fleet.roll_out().statuses == {"pi": "rolled_back"}
    assert pi.sh("cat /etc/foo.conf; test -d /srv/data; test ! -e /etc/foo.extra; test ! -e /usr/lib/heir") == "mine"


def test_an_update_that_breaks_a_basic_tool_does_not_pass(fleet):
    fleet.add("pi", "add_to foo_2 postinst 'ln -s /bin/true /usr/local/bin/awk'; publish foo_2 bar_2 other_2")
    result = fleet.roll_out()
    assert (result.statuses, "tool_broken awk" in result.reasons["pi"]) == ({"pi": "failed"}, True)


def test_one_device_goes_first_even_if_the_first_wave_drops_out(fleet):
    # Well at its first examination, and not at the one in its wave.
    fleet.add("flaky", testbed_checks=["mkdir /run/once"])
    for name in ("one", "two"):
        fleet.add(name, testbed_checks=STILL_OLD)
    statuses = fleet.roll_out().statuses
    assert (statuses.pop("flaky"), sorted(statuses.values())) == ("not_tried", ["not_tried", "rolled_back"])
