"""What the role stack installs, spares and refuses, with the real apt, pacman, dnf and zypper on stand-ins."""

import re

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision import packages, readiness
from support.provision import DRESS, UNCHANGED, apply, device_of, dressed, holding, needs_podman, refusal

pytestmark = needs_podman
# What provisioning changes, apart from the package manager's lists and cache.
STATE = "find /etc /boot /opt -type f | sort | xargs sha256sum; find /etc/systemd | sort"
UNREACHABLE = {
    "dietpi": "echo 'deb http://127.0.0.1:9/ ./' >/etc/apt/sources.list\n"
    "echo 'Acquire::Retries 0;' >/etc/apt/apt.conf.d/retries",
    "manjaro": "sed -i 's,file:///srv/repo,http://127.0.0.1:9,' /etc/pacman.conf",
    "ultramarine": "printf '[gone]\\nbaseurl=http://127.0.0.1:9\\nskip_if_unavailable=1' >/etc/yum.repos.d/gone.repo",
    "microos": "zypper -n addrepo --no-gpgcheck http://127.0.0.1:9 gone",
}
LIBRARY = 'for v in 1 2; do deb lib $v; deb lib-dev $v "lib (= $v)"; done; dpkg -i /srv/repo/lib_1.deb'


@pytest.mark.parametrize("name", ["manjaro", "ultramarine", "microos"])
def test_it_installs_only_what_is_asked_for(name):
    with dressed(name) as container:
        apply(container, "stack", stack_packages=["tmux"], stack_extra_packages="cmake")
        installed = set(container.sh("ls /opt/standin").split())
        assert installed & {"tmux", "cmake", "wget", "busybox"} == {"tmux", "cmake"}
        assert container.sh("cat /opt/standin/pending; find /etc -name '*background*'") == "1"


def test_apt_takes_the_headers_that_fit_the_installed_library_and_names_an_upgrade_that_it_cannot_avoid():
    with dressed("dietpi", f"{LIBRARY}; deb tool 1 lib-dev; deb newer 1 'lib (>= 2)'") as container:
        assert "another version" not in apply(container, "stack", stack_packages=[], stack_extra_packages=["tool"])
        assert container.sh("cd /opt/standin; cat lib lib-dev pending").split() == ["1", "1", "1"]
        assert container.sh("apt-mark showauto lib-dev tool") == "lib-dev"
        said = apply(container, "stack", stack_packages=[], stack_extra_packages=["newer"])
        assert "the installation needed another version of lib, lib-dev; any other update is still pending" in said


def test_the_benchmarks_tools_spare_the_update_too():
    with dressed("dietpi", f"{LIBRARY}; deb tool 1 lib-dev") as container:
        packages.install_offered(packages.manager_of(device_of(container), "apt"), ["tool", "not-offered"])
        assert container.sh("cd /opt/standin; cat tool lib lib-dev; apt-mark showauto lib-dev") == "1\n1\n1\nlib-dev"


def test_check_mode_shows_each_change_and_the_pause_and_the_container_can_be_taken_back():
    docker = "deb docker.io 1; deb busybox 1; apt-get update"
    with dressed("dietpi", docker) as container:
        before, settings = container.sh(STATE), container.sh("cat /boot/dietpi.txt")
        shown = apply(container, "stack", "--check", "--diff", stack_packages=["docker"])
        for line in (
            "+ConditionPathExists=!/",
            "+CONFIG_CHECK_APT_UPDATES=0",
            "+Restart=always",
            "  busybox docker.io",
        ):
            assert line in shown
        assert container.sh(STATE) == before
        apply(container, "stack", stack_packages=["docker"])
        assert container.sh("systemctl is-enabled docker edgelab-background").split() == ["enabled", "enabled"]
        assert container.sh(". /boot/dietpi.txt; echo $CONFIG_CHECK_APT_UPDATES") == "0"
        assert UNCHANGED in apply(container, "stack", stack_packages=["docker"])
        apply(container, "stack", stack_packages=[], stack_pause_updates=False)
        assert container.sh("find /etc/systemd -name 'edgelab*'; cat /boot/dietpi.txt") == settings


def test_pacman_refuses_a_partial_upgrade_and_a_mirror_that_moved_on():
    with dressed("manjaro", "rm /srv/repo/tmux-*") as container:
        before = container.sh(STATE)
        assert re.search(r"mirror has moved on.*pacman -Syu", refusal(container, "stack"))
        container.sh(f"{DRESS}\nalpm tmux 1; alpm glibc 2; pacman -Syy")
        assert re.search(r"depend on glibc.*partial upgrade", refusal(container, "stack"))
        assert container.sh(STATE) == before


@pytest.mark.parametrize(
    ("name", "updater", "lock"),
    [
        ("dietpi", "apt", "/var/lib/apt/lists/lock"),
        ("manjaro", "pacman", "/var/lib/pacman/db.lck"),
        ("ultramarine", "dnf", "/var/lib/dnf/rpmdb_lock.pid"),
        ("microos", "transactional", "/run/zypp.pid"),
    ],
)
def test_an_unknown_package_a_lock_and_a_lost_mirror_are_named_before_any_change(name, updater, lock, monkeypatch):
    monkeypatch.setattr(readiness, "LOCK_SECONDS", 0)
    with dressed(name) as container:
        before = container.sh(STATE)
        said = refusal(container, "stack", stack_packages=[], stack_extra_packages=["pending", "tmuxx"])
        assert "do not offer tmuxx, so nothing" in said
        assert container.sh(STATE) == before
        manager, pid = packages.manager_of(device_of(container), updater), container.sh(holding(lock))
        with pytest.raises(RigError, match=rf"process {pid} \(sleep\) has held {lock} for 0 s; let it end"):
            packages.plan_missing(manager, ["tmux"], [], {})
        container.sh(f"kill {pid}; rm {lock}\n{UNREACHABLE[name]}")
        with pytest.raises(RigError, match=r"127\.0\.0\.1.*heck the device's network"):
            packages.plan_missing(manager, ["tmux"], [], {})


def test_a_lock_that_is_released_in_time_is_waited_for():
    with dressed("manjaro") as container:
        pid, device = container.sh(holding("/var/lib/pacman/db.lck")), device_of(container)
        device.tell = lambda _: container.sh(f"rm /var/lib/pacman/db.lck; kill {pid}")
        assert packages.plan_missing(packages.manager_of(device, "pacman"), ["tmux"], [], {})["packages"] == ["tmux"]


def test_a_lock_that_a_timer_takes_after_the_wait_gets_a_second_attempt():
    with dressed("dietpi") as container:
        device = device_of(container)
        device.tell = lambda _: container.sh("kill $(cat /run/holder)")
        loses_once = f"[ ! -e /run/holder ] || exec touch /run/ran\n{holding('/var/lib/dpkg/lock')} >/run/holder; false"
        packages.manager_of(device, "apt").run_when_idle(loses_once, "install")
        assert container.sh("ls /run/ran") == "/run/ran"


def test_apt_counts_an_unconfigured_or_foreign_package_as_missing():
    states = """deb half 1; dpkg --unpack /srv/repo/half_1.deb
        dpkg --add-architecture s390x; ARCHITECTURE=s390x deb foreign 1; dpkg -i /srv/repo/foreign_1.deb"""
    with dressed("dietpi", states) as container:
        names = ["pending", "dpkg", "half", "foreign", "foreign:s390x", "unknown"]
        assert packages.manager_of(device_of(container), "apt").find_missing(names) == ["half", "foreign", "unknown"]


def test_a_lock_that_pacman_left_behind_is_for_recover():
    with dressed("manjaro", "touch /var/lib/pacman/db.lck") as container:
        assert re.search(r"interrupted pacman left .*db\.lck.*edgelab\.testbed\.recover", refusal(container, "stack"))


def test_microos_pauses_its_updates_first_and_installs_python_in_one_transaction():
    absent = "program python3 'rpm -q --quiet python3 && exec /usr/bin/python3 \"$@\"'"
    with dressed("microos", absent) as container:
        said = apply(container, "stack", stack_packages=[])
        assert said.index("Pause automatic updates") < said.index("will reboot")
        assert container.sh("cd /srv/standin; wc -l <transactions; wc -l <boots").split() == ["1", "1"]


def test_docker_is_refused_without_systemd():
    with dressed("dietpi", "rm /usr/local/bin/systemctl /usr/bin/systemctl") as container:
        said = refusal(container, "stack")
    assert "Leave docker out of stack_packages" in said
    assert UNCHANGED in said


def test_a_settings_file_that_the_device_lacks_is_passed_over():
    with dressed("dietpi", "rm /boot/dietpi.txt") as container:
        for pauses in (True, False):
            apply(container, "stack", stack_packages=[], stack_pause_updates=pauses)
        assert container.sh("ls /boot") == "dietpi"
