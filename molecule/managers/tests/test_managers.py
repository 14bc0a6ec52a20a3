"""Asks pacman, dnf and zypper themselves what provisioning did."""

import pytest

UPGRADE = {
    "manjaro": "pacman -Sup --print-format %n",
    "ultramarine": "dnf -q repoquery --upgrades --queryformat '%{name}\\n'",
    "microos": "zypper -n -q list-updates | awk -F ' *[|] *' '$1 == \"v\" {print $3}'",
}


@pytest.fixture
def distro(host):
    return host.backend.hostname.split("-")[1]


def test_the_tools_are_installed(host, distro):
    query = "pacman -Q" if distro == "manjaro" else "rpm -q --whatprovides"
    own = {"manjaro": "python docker git php", "ultramarine": "python3 moby-engine docker-cli git php-cli glibc-devel"}
    names = own.get(distro, "python3 docker git-core php8 glibc-devel")
    assert host.run(f"{query} wget unzip file which gcc cmake tmux stress-ng {names}").succeeded


def test_docker_and_the_background_container_start_at_boot(host):
    assert host.check_output("systemctl is-enabled docker edgelab-background").split() == ["enabled", "enabled"]


def test_the_update_is_still_pending_without_the_kernel(host, distro):
    pending = host.check_output(UPGRADE[distro]).split()
    assert not [name for name in pending if name.startswith(("linux-rpi", "kernel-default")) or name == "kernel"]
    if host.file("/srv/repo").exists:
        assert pending == ["pending"]


def test_the_series_runs_after_no_more_than_one_transaction_and_reboot(host, distro):
    assert host.check_output("uname -r").startswith("6.12.")
    assert host.file("/srv/standin/boots").size <= (distro != "manjaro")
    if distro == "microos":
        assert host.file("/srv/standin/transactions").content_string.count("\n") == 1
