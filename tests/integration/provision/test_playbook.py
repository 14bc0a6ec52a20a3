"""The playbook and its roles through Ansible, on a container that has no Python."""

import pytest
from support.containers import IMAGES, Container, podman
from support.playbooks import play
from support.provision import DRESS, host_of, needs_podman, play_tasks, role

pytestmark = needs_podman


@pytest.fixture
def dietpi():
    with Container(IMAGES["debian-13"]) as container:
        container.sh(f"{DRESS}\nrm /etc/apt/sources.list; as_dietpi; apt-get update; ! command -v python3")
        yield container


def changed_files(container):
    return sorted(line for line in podman("diff", container.name).stdout.splitlines() if "/.ansible" not in line)


def test_check_mode_tells_all_and_changes_nothing(dietpi, tmp_path):
    before = changed_files(dietpi)
    result = play(tmp_path, "provision", {"pi": host_of(dietpi)}, "--check")
    assert result.returncode == 0, result.stdout
    for change in ("pause automatic", "install python3", "install linux-image-rpi-v8=1:6.12.25", "reboot"):
        assert f"pi: would {change}" in result.stdout
    assert set(changed_files(dietpi)) - set(before) <= {"C /root", "C /tmp"}


def test_bad_input_on_one_host_stops_all_of_them(dietpi, tmp_path):
    result = play(tmp_path, "provision", {"good": host_of(dietpi), "bad": host_of(dietpi, kernel_series=6.10)})
    assert result.returncode != 0
    assert 'kernel_series is 6.1. Set it to "6.1" or "6.10"' in result.stdout
    assert "good:" not in result.stdout


def test_a_role_works_alone_under_su_which_takes_no_input(dietpi, tmp_path):
    dietpi.sh("sed -i '1i auth sufficient pam_permit.so' /etc/pam.d/su")
    host = host_of(dietpi, ansible_user="nobody", ansible_become_method="su")
    result = play_tasks(tmp_path, {"pi": host}, [role("kernel", kernel_series="6.6")])
    assert "pi: runs kernel 6.6.51+rpt-rpi-v8, held" in result.stdout
    assert dietpi.sh("apt-mark showhold; ls /srv/standin/synced").split()[0] == "linux-image-rpi-v8"
