"""What the role kernel installs, holds and refuses, with the real package managers and a stand-in for the boot."""

import re

import pytest
from support.provision import UNCHANGED, apply, dressed, holding, needs_podman, refusal

pytestmark = needs_podman
HOLDS = {
    "dietpi": "apt-mark showhold",
    "manjaro": "cat /etc/pacman.conf",
    "ultramarine": "cat /etc/dnf/dnf.conf",
    "microos": "grep -s name /etc/zypp/locks || true",
}
# pacman's repository has one version of a package.
PACMANS_KERNELS = """alpm linux-rpi4 6.6.51; pacman -Syy --noconfirm linux-rpi4; echo 6.6.51-1 >/srv/standin/kernel
    alpm linux-rpi4 6.12.25; pacman -Syy"""


@pytest.mark.parametrize("name", HOLDS)
def test_a_held_kernel_changes_series_only_to_one_on_offer_and_is_released(name):
    offered = "6.12" if name == "manjaro" else "6.6, 6.12, 6.18"
    with dressed(name, PACMANS_KERNELS if name == "manjaro" else "") as container:
        free = container.sh(HOLDS[name])
        assert f"They offer {offered}. " in refusal(container, "kernel", kernel_series="5.15")
        assert container.sh(HOLDS[name]) == free
        apply(container, "kernel", kernel_series="6.6")
        held = container.sh(HOLDS[name])
        assert "pi: would reboot" in apply(container, "kernel", "--check")
        assert container.sh(HOLDS[name]) == held != free
        apply(container, "kernel")
        booted = container.sh("uname -r; cat /opt/standin/pending; wc -l </srv/standin/boots")
        assert booted.replace("+rpt-rpi-v8", "-1").split() == ["6.12.25-1", "1", "1"]
        assert container.sh(HOLDS[name]) == held
        apply(container, "kernel", kernel_series="keep", kernel_hold=False)
        assert container.sh(HOLDS[name]) == free


def test_a_series_that_does_not_boot_is_never_claimed():
    with dressed("dietpi", "touch /opt/kernels/6.18.1") as container:
        assert "after a reboot the device runs 6.18.1" in refusal(container, "kernel")


def test_the_series_on_offer_are_found_in_the_names_of_packages():
    kernels = "deb linux-image-rpi-v7 5.10.1; deb linux-image-6.1-rpi-v8 6.1.5; deb linux-image-6.2-rt-rpi-v8 6.2.5"
    with dressed("dietpi", kernels) as container:
        said = refusal(container, "kernel", kernel_series="5.10", testbed_distro="debian")
        assert re.search(r'stays on 6\.6\.51.*They offer 6\.1, 6\.6, 6\.12, 6\.18\. .*kernel_series: "6\.6"', said)


def test_a_kernel_of_another_architecture_is_offered_and_held_once():
    """As on 32-bit Pi OS."""
    foreign = """dpkg -P linux-image-rpi-v8; rm /srv/repo/*; dpkg --add-architecture s390x
        for version in 6.6.51 6.12.25; do ARCHITECTURE=s390x deb linux-image-rpi-v8 1:$version; done
        dpkg -i /srv/repo/*_6.6.51.deb"""
    with dressed("dietpi", foreign) as container:
        apply(container, "kernel")
        assert container.sh("uname -r; apt-mark showhold") == "6.12.25+rpt-rpi-v8\nlinux-image-rpi-v8:s390x"
        assert UNCHANGED in apply(container, "kernel")


def test_the_kernel_of_a_pi_5_is_held_and_never_swapped_for_another():
    board = """rpms kernel-rpi5=6.6.51 kernel-rpi5-core=6.6.51; rpm -i --replacefiles /srv/repo/noarch/kernel-rpi5*
        rpms kernel-rpi5=6.18.1 kernel-rpi5-core=6.18.1; createrepo_c /srv/repo
        echo 6.6.51-1.rpi5.fc43.aarch64 >/srv/standin/kernel"""
    with dressed("ultramarine", board) as container:
        assert re.search(r"6\.12 is not offered.*looked at kernel-rpi5\)", refusal(container, "kernel"))
        apply(container, "kernel", kernel_series="6.6")
        assert container.sh("dnf -q repoquery --upgrades --queryformat '%{name}'") == "pending"


def test_pacman_goes_back_to_an_older_series():
    with dressed("manjaro", "alpm linux-rpi4 6.6.51; pacman -Syy") as container:
        # The stand-in would boot the newest kernel that it has ever run.
        container.sh("echo 6.1.1 >/srv/standin/kernel")
        apply(container, "kernel", kernel_series="6.6")
        assert container.sh("pacman -Q linux-rpi4") == "linux-rpi4 6.6.51-1"


def test_a_lock_that_pacman_left_behind_stops_only_a_change_of_series():
    with dressed("manjaro", "touch /var/lib/pacman/db.lck") as container:
        assert UNCHANGED in apply(container, "kernel", kernel_series="keep")
        assert "pi: runs kernel 6.12.9-1, held" in apply(container, "kernel")
        assert "interrupted pacman left" in refusal(container, "kernel", kernel_series="6.18")


def test_a_busy_apt_is_waited_for_only_to_change_the_hold():
    # The holder ends once it has been seen, so that a wait shows in the output and is short.
    seen = """program find '[ ! -e /run/seen ] || kill $(cat /run/holder)
        /usr/bin/find "$@" | grep . && touch /run/seen'"""
    with dressed("raspios", f"apt-mark hold linux-image-rpi-v8; {seen}") as container:
        container.sh(f"{holding('/var/lib/dpkg/lock')} >/run/holder")
        assert "waiting for" not in apply(container, "kernel")
        assert "waiting for" in apply(container, "kernel", kernel_hold=False)
        assert container.sh("apt-mark showhold") == ""
