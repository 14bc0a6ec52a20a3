"""The real guest, started by the role, and reached only through the variables that the role sets."""

import asyncio
import io
import os
import select
import shlex
import shutil
import signal
import socket
from contextlib import closing

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _paths
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.ssh import Link, Login
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.sudo import NoRootError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import accelerator, arch, image
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import Hardware
from kasa import KasaException
from support.lab import BOOT_ID, Run, needs_lab, wait_until

pytestmark = needs_lab


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    started = Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})
    yield started
    started.close()


@pytest.fixture
def site(run):
    device = run.site("one")
    device.restore()
    return device


@pytest.fixture
def other_run(tmp_path):
    started = Run(tmp_path, {"two": {"testbed_lab": {"update": "quick"}, "testbed_restore": "rewind"}})
    yield started
    started.close()


def test_guest_is_healthy_with_an_update_pending(run, site):
    assert site.ssh("systemctl is-system-running && systemctl is-active edge-app").stdout == "running\nactive\n"
    assert "password is required" in site.ssh("sudo -n true").stderr
    pending = site.sudo("apt-get --simulate full-upgrade").stdout
    assert "Inst libc6 " in pending
    assert "Inst openssh-server " in pending
    assert site.vars["ansible_become_password"] not in run.log.read_text()
    assert len(run.device_folders()) == 1


def test_guest_never_uses_the_instruction_that_qemu_gets_wrong(site):
    flags = site.ssh("cat /proc/cpuinfo").stdout.split()
    assert ("processor" in flags, "cx16" in flags) == (True, False)


def test_guest_has_no_route_out(run, site):
    assert [route.split()[0] for route in site.ssh("ip route").stdout.splitlines()] == ["10.0.2.0/24"]
    assert ["restrict=on" in command for command in run.qemus()] == [True]


def test_plug_kills_and_boots_the_guest_and_restore_undoes_it(run, site):
    first_boot = site.ssh(BOOT_ID).stdout
    assert site.ssh("echo kept >synced && sync").returncode == 0
    with site.console() as shows:
        assert not site.plug("turn_off")
        wait_until(lambda: not run.qemus())
        # A dying process loses its name before its sockets.
        wait_until(lambda: "refused" in site.ssh("true").stderr)
        with socket.socket() as rival, pytest.raises(OSError, match="in use"):
            rival.bind(("127.0.0.1", site.vars["ansible_port"]))
        assert site.plug("turn_on")
        assert shows("recovering journal")
        assert shows("multi-user.target")
    wait_until(lambda: site.ssh("true").returncode == 0)
    assert site.ssh(BOOT_ID).stdout != first_boot
    assert site.ssh("cat synced").stdout == "kept\n"

    site.plug("turn_off")
    site.restore()
    assert site.plug()
    assert site.ssh(f"test ! -e synced && {BOOT_ID}").stdout == first_boot


def test_reboot_reads_the_guests_own_boot_partition(site):
    with site.console() as shows:
        site.sudo(": >/boot/firmware/vmlinuz && systemctl reboot")
        assert shows("no boot: vmlinuz is empty")
    site.restore()
    assert site.ssh("test -s /boot/firmware/vmlinuz").returncode == 0


def test_runs_coexist_and_nothing_outlives_a_killed_owner(site, other_run):
    other = other_run.site("two")
    assert other.vars["testbed_restore"] == "rewind"
    assert other.ssh("touch mine").returncode == 0
    assert site.ssh("test -e mine").returncode == 1

    processes = [os.pidfd_open(pid) for pid in other_run.device_processes()]
    assert len(processes) == 2
    other_run.process.kill()
    assert all(select.select([process], [], [], 60)[0] for process in processes)
    assert not other_run.device_folders()
    assert site.ssh("true").returncode == 0


def test_a_playbook_ends_only_after_its_kept_device_has_been_saved(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    with closing(Run(tmp_path, {"kept": {"testbed_lab": {"keep": True}}})) as run:
        run.site("kept")
        (folder,) = tmp_path.glob("state/*/lab/kept.device/edgelab-lab-*")
        processes = [os.pidfd_open(pid) for pid in run.device_processes([folder])]
        assert len(processes) == 2
        (tmp_path / "finish").touch()
        assert run.process.wait(300) == 0
        assert len(select.select(processes, [], [], 0)[0]) == 2
        assert not folder.exists()


def test_kvm_proof_accepts_an_accelerator_that_works(site):
    kernel = _paths.cache_root() / "base" / image.base_key(arch.host_arch()) / "kernel"
    assert asyncio.run(accelerator.runs_a_kernel(Hardware(arch.host_arch(), "tcg"), kernel, timeout=180))


def test_qemu_dies_with_a_killed_supervisor(other_run):
    other_run.site("two")
    processes = other_run.device_processes()
    (supervisor,) = (pid for pid, command in processes.items() if not command.startswith("qemu"))
    (guest,) = (os.pidfd_open(pid) for pid in processes if pid != supervisor)
    os.kill(supervisor, signal.SIGKILL)
    assert select.select([guest], [], [], 60)[0]
    shutil.rmtree(*other_run.device_folders())


def test_a_crash_of_qemu_takes_the_plug_along_and_so_is_not_blamed_on_the_device(other_run):
    other = other_run.site("two")
    (pid,) = [pid for pid, command in other_run.device_processes().items() if command.startswith("qemu")]
    os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not other_run.device_folders())
    with pytest.raises(KasaException):
        other.plug()


@pytest.mark.parametrize(("password", "message"), [(None, "sudo asks for a password"), ("wrong", "sudo refused")])
def test_a_trial_says_what_is_wrong_with_sudo(site, password, message):
    arguments = [*shlex.split(site.vars["ansible_ssh_common_args"]), "-i", site.vars["ansible_ssh_private_key_file"]]
    arguments += ["-p", str(site.vars["ansible_port"]), f"lab@{site.vars['ansible_host']}"]
    link = Link(Login("ssh", tuple(arguments), connect_seconds=60, sudo=("sudo",), sudo_password=password))
    with pytest.raises(NoRootError, match=message):
        link.start("true", io.BytesIO())
