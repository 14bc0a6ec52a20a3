"""What provisioning refuses, spares and takes back, with the real apt, pacman, dnf and zypper on stand-ins."""

from contextlib import contextmanager

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError, RigError
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.managers.apt import Apt
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.options import KernelOptions
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.packaged import PackagedSystem
from support.containers import IMAGES, Container
from support.provision import DRESS, device_of, needs_podman

pytestmark = needs_podman
NO_MIRROR = "rm /etc/apt/sources.list"


@contextmanager
def dressed(name, more=""):
    with Container(IMAGES["debian-13" if name == "dietpi" else "debian-13-managers"]) as container:
        container.sh(f"{DRESS}\n{NO_MIRROR}; as_{name}\n{more}")
        yield container, PackagedSystem(device_of(container), _distros.load(name))


def test_apt_takes_the_headers_that_fit_the_installed_library():
    library = 'for v in 1 2; do deb lib $v; deb lib-dev $v "lib (= $v)"; done; dpkg -i /srv/repo/lib_1.deb'
    with dressed("dietpi", f"{library}; apt-get update") as (container, system):
        Apt(system.device).install(["lib-dev"])
        assert container.sh("cd /opt/standin; cat lib lib-dev pending").split() == ["1", "1", "1"]


def test_a_series_that_is_not_offered_or_does_not_boot_is_never_claimed():
    with dressed("dietpi") as (container, system):
        with pytest.raises(InputError, match=r'6\.1 is not offered.*stays on 6\.6\.51.*kernel_series: "6\.6"'):
            system.kernel(KernelOptions("6.1", True))
        assert system.device.changes == []
        container.sh("touch /opt/kernels/6.18.1")
        with pytest.raises(RigError, match=r"after a reboot it runs 6\.18\.1"):
            system.kernel(KernelOptions("6.12", True))


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("dietpi", "apt-mark showhold"),
        ("ultramarine", "cat /etc/dnf/dnf.conf"),
        ("microos", "grep -s name /etc/zypp/locks || true"),
    ],
)
def test_a_held_kernel_changes_series_and_is_released(name, holds):
    with dressed(name) as (container, system):
        before = container.sh(holds)
        system.kernel(KernelOptions("6.6", True))
        assert container.sh(holds) != before
        system.kernel(KernelOptions("6.12", True))
        assert container.sh("uname -r; cat /opt/standin/pending").replace("+rpt-rpi-v8", "-1") == "6.12.25-1\n1"
        system.kernel(KernelOptions(None, False))
        assert container.sh(holds) == before


def test_pacman_refuses_a_partial_upgrade_and_a_mirror_that_moved_on():
    with dressed("manjaro", "rm /srv/repo/tmux-*") as (container, system):
        before = container.sh("pacman -Q")
        with pytest.raises(RigError, match=r"mirror has moved on.*pacman -Syu"):
            system.stack(True)
        container.sh(f"{DRESS}\nalpm tmux 1; alpm glibc 2; pacman -Syy")
        with pytest.raises(InputError, match=r"depend on glibc.*partial upgrade"):
            system.stack(True)
        assert container.sh("pacman -Q") == before
