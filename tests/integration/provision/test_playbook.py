"""The playbook and its roles through Ansible, on a container that has no Python."""

import pytest
from cryptography.hazmat.primitives.asymmetric import ed25519
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat
from support.containers import IMAGES, Container, Image, podman
from support.playbooks import play
from support.provision import DRESS, dressed, host_of, needs_podman, play_tasks, role, ssh_host_of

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
    assert "check mode cannot tell which files would change" in result.stdout
    for change in (
        "pause automatic",
        "first install python3",
        "install python3",
        "install linux-image-rpi-v8=1:6.12.25",
        "reboot",
    ):
        assert f"pi: would {change}" in result.stdout
    assert set(changed_files(dietpi)) - set(before) <= {"C /root", "C /tmp"}


def test_bad_input_on_one_host_stops_all_of_them(dietpi, tmp_path):
    result = play(tmp_path, "provision", {"good": host_of(dietpi), "bad": host_of(dietpi, kernel_series=6.10)})
    assert result.returncode != 0
    assert "kernel_series is the number 6.1, which is how YAML reads 6.10 too. Put it in quotes." in result.stdout
    assert "good:" not in result.stdout


def test_a_role_works_alone_under_su_which_takes_no_input_and_installs_python(tmp_path):
    with Container(IMAGES["debian-13-no-python"]) as pi:
        pi.sh(f"{DRESS}\nas_dietpi; sed -i '1i auth sufficient pam_permit.so' /etc/pam.d/su")
        host = host_of(pi, ansible_user="nobody", ansible_become_method="su", ansible_remote_tmp="/tmp/nobody")
        result = play_tasks(tmp_path, {"pi": host}, [role("kernel", kernel_series="6.6")])
        assert "pi: runs kernel 6.6.51+rpt-rpi-v8, held" in result.stdout
        assert pi.sh("apt-mark showhold; ls /srv/standin/synced").split()[0] == "linux-image-rpi-v8"


def test_a_tag_runs_one_role(tmp_path):
    with dressed("dietpi") as pi:
        result = play(tmp_path, "provision", {"pi": ssh_host_of(pi, tmp_path, stack_packages=[])}, "--tags", "stack")
        assert result.returncode == 0, result.stdout
        assert pi.sh("uname -r; apt-mark showhold; grep -c =0 /boot/dietpi.txt") == "6.6.51+rpt-rpi-v8\n1"


def test_the_keyword_check_mode_claims_nothing(tmp_path):
    with dressed(
        "dietpi", "for name in docker.io busybox; do deb $name 1; dpkg -i /srv/repo/${name}_1.deb; done"
    ) as pi:
        tasks = [{"block": [role("stack", stack_packages=["docker"])], "check_mode": True}]
        result = play_tasks(tmp_path, {"pi": ssh_host_of(pi, tmp_path)}, tasks)
    assert result.returncode == 0, result.stdout
    assert "has the stack" not in result.stdout
    assert "pi: would write the background container's service" in result.stdout


def test_a_series_that_is_not_offered_stops_the_playbook_before_the_stack(dietpi, tmp_path):
    result = play(tmp_path, "provision", {"pi": host_of(dietpi, kernel_series="6.1")})
    assert result.returncode != 0
    assert "They offer 6.6, 6.12, 6.18." in result.stdout
    assert "pi: will" not in result.stdout


def test_every_role_refuses_a_device_that_is_not_ready(dietpi, tmp_path):
    dietpi.sh("echo 1 >/boot/dietpi/.install_stage")
    key = ed25519.Ed25519PrivateKey.generate().public_key()
    (tmp_path / "key").write_bytes(key.public_bytes(Encoding.PEM, PublicFormat.SubjectPublicKeyInfo))
    suit = {"suit_public_key": str(tmp_path / "key"), "suit_vendor": "site.example", "suit_device_class": "pi"}
    hosts = {name: host_of(dietpi, **suit) for name in ("stack", "kernel", "harden", "suit")}
    result = play_tasks(tmp_path, hosts, [role("{{ inventory_hostname }}")])
    refusals = [line for line in result.stdout.splitlines() if "DietPi's first run has not finished" in line]
    assert {line.partition(":")[0] for line in refusals} == set(hosts), result.stdout
    assert ": will " not in result.stdout


def test_a_missing_or_wrong_sudo_password_is_named_with_its_fix(tmp_path):
    with Container(Image("trixie", "sudo passwd")) as container:
        container.sh("useradd -m -G sudo pi; echo pi:right | chpasswd")
        login = ssh_host_of(container, tmp_path, "pi")
        hosts = {"none": login, "wrong": {**login, "ansible_become_password": "wrong"}}
        result = play_tasks(tmp_path, hosts, [role("stack")])
    for fault in ("Missing", "Incorrect"):
        assert f"{fault} sudo password. Set ansible_become_password, or run with --ask-become-pass." in result.stdout
