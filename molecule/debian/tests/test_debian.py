"""Runs the installed tools, and asks apt and systemd what provisioning did."""

import pytest

TOOLS = ["docker", "dockerd", "git", "wget", "file", "cmake", "php", "stress-ng"]


@pytest.mark.parametrize("command", [*(f"{tool} --version" for tool in TOOLS), "unzip -v", "tmux -V", "which sh"])
def test_the_tool_runs(host, command):
    assert host.check_output(command)


def test_python_can_drive_apt(host):
    assert host.check_output("python3 -c 'import apt; print(1)'") == "1"


def test_gcc_finds_the_glibc_headers(host):
    source = '#include <stdio.h>\nint main() { puts("built"); }'
    assert host.check_output("echo %s | gcc -xc -o /tmp/program - && /tmp/program", source) == "built"


def test_docker_and_the_background_container_start_at_boot(host):
    assert host.check_output("systemctl is-enabled docker edgelab-background").split() == ["enabled", "enabled"]
    assert host.run("systemd-analyze verify edgelab-background.service").succeeded


def test_the_update_is_still_pending_without_the_kernel(host):
    pending = [line.split()[1] for line in host.check_output("apt-get -s dist-upgrade").splitlines() if "Inst " in line]
    assert "pending" in pending
    assert "linux-image-rpi-v8" not in pending


def test_only_a_device_on_another_series_gets_a_new_kernel(host):
    expected = ("6.12.25", 1) if host.file("/boot/dietpi").exists else ("6.12.9", 0)
    assert (host.check_output("uname -r").partition("+")[0], host.file("/srv/standin/boots").size) == expected


def test_automatic_updates_are_paused(host):
    conditions = host.check_output("grep -h ^Condition /etc/systemd/system/apt-daily-upgrade.service.d/*")
    assert "Conditions failed" in host.run("systemd-analyze condition %s", conditions).stderr
    if host.file("/boot/dietpi").exists:
        assert host.check_output(". /boot/dietpi.txt; echo $CONFIG_CHECK_APT_UPDATES") == "0"
