"""A user's own image: a real trial on it, its network, and each way that it can boot."""

import hashlib
import os
import select
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import host_arch
from support.images import SFDISK, debian_12, fill_repository, partition
from support.lab import Run, needs_lab, wait_until
from support.playbooks import only_run, play, valid_records

pytestmark = needs_lab
SYSLINUX_MBR = Path("/usr/lib/syslinux/mbr/mbr.bin")
SYSTEMD_BOOT = Path("/usr/lib/systemd/boot/efi")
FETCH = """
import concurrent.futures, hashlib, urllib.request
fetch = lambda _: hashlib.sha256(urllib.request.urlopen("http://10.0.2.100/large", timeout=120).read()).hexdigest()
print(*concurrent.futures.ThreadPoolExecutor(6).map(fetch, range(12)))
"""


@pytest.fixture(scope="module")
def image():
    return debian_12()


def digest(file):
    with file.open("rb") as opened:
        return hashlib.file_digest(opened, "sha256").hexdigest()


def test_a_trial_runs_on_the_image_and_leaves_the_original_alone(image, tmp_path):
    before = digest(image.path)
    fill_repository(tmp_path / "updates", image.installed, newer=("dosfstools", "iproute2", "procps", "zstd"))
    hosts = {"own": image.host(update_source="updates") | {"resilience_trials": 1, "resilience_phase": "install"}}
    result = play(tmp_path, "resilience", hosts)
    assert result.returncode == 0, result.stdout
    records = [record for record in valid_records(only_run(tmp_path)) if record["kind"] in ("control", "trial")]
    assert {(record["label"], record["updater"]) for record in records} == {("debian", "apt")}
    assert records[0]["outcome"] == "clean"
    assert records[-1]["kind"] == "trial"
    assert records[-1]["outcome"] in ("clean", "needs_repair", "silent_damage")
    assert image.password not in result.stdout
    assert digest(image.path) == before


def test_the_guest_reaches_its_updates_and_nothing_else(image, tmp_path):
    updates = tmp_path / "updates"
    updates.mkdir()
    (updates / "large").write_bytes(os.urandom(4 << 20))
    with socket.create_server(("127.0.0.1", 0)) as ours:
        with closing(Run(tmp_path, {"own": image.host(update_source=updates)})) as run:
            site = run.site("own")
            assert site.ssh("uname -r").stdout.startswith("6.1.")
            assert site.ssh("python3 -", FETCH).stdout.split() == [digest(updates / "large")] * 12
            # Unrestricted, QEMU would pass this address on to the controller's loopback.
            knock = f"import socket; socket.create_connection(('10.0.2.2', {ours.getsockname()[1]}), 5)"
            assert "Error" in site.ssh("python3 -", knock).stderr
            assert site.ssh("ip -4 route show default").stdout == ""
        assert not select.select([ours], [], [], 0)[0]


def test_a_password_will_do_and_stays_secret(image, tmp_path):
    host = image.host() | {"ansible_ssh_private_key_file": "", "ansible_password": image.password}
    with closing(Run(tmp_path, {"own": host})) as run:
        assert "StrictHostKeyChecking=yes" in run.site("own").vars["ansible_ssh_common_args"]
        assert image.password not in "".join([run.log.read_text(), *run.device_processes().values()])


def test_a_login_that_is_not_in_the_image_is_refused(image, tmp_path):
    result = play(tmp_path, "resilience", {"own": image.host() | {"ansible_user": "stranger"}})
    assert result.returncode != 0
    assert "refused the login" in result.stdout
    assert "The console's last output" in result.stdout


def put(disk, name, content):
    subprocess.run(["mcopy", "-i", f"{disk}@@1M", "-", f"::{name}"], input=content, check=True)


def add_syslinux(disk, cmdline):
    partition(disk, "1MiB,127MiB,c,*\n128MiB,1920MiB\n")
    subprocess.run(["syslinux", "--offset", str(1 << 20), "--install", disk], check=True)
    put(disk, "syslinux.cfg", b"DEFAULT vmlinuz initrd=initrd.img " + cmdline)
    with disk.open("r+b") as file:
        file.write(SYSLINUX_MBR.read_bytes())


def add_systemd_boot(disk, cmdline):
    partition(disk, "label: gpt\n1MiB,127MiB,uefi\n128MiB,1920MiB\n")
    subprocess.run(["mmd", "-i", f"{disk}@@1M", "::EFI", "::EFI/BOOT", "::loader", "::loader/entries"], check=True)
    put(disk, host_arch().uefi.loader, next(SYSTEMD_BOOT.glob("systemd-boot*.efi")).read_bytes())
    put(disk, "loader/entries/own.conf", b"linux /vmlinuz\ninitrd /initrd.img\noptions " + cmdline)


@pytest.mark.parametrize("add_loader", [add_systemd_boot, *([add_syslinux] if host_arch().has_bios else [])])
def test_a_boot_loader_starts_what_is_on_the_disk(add_loader, image, tmp_path, monkeypatch):
    if not (SFDISK and (SYSLINUX_MBR if add_loader is add_syslinux else SYSTEMD_BOOT).exists()):
        pytest.skip("sfdisk or the boot loader is missing")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    disk = tmp_path / "own.img"
    subprocess.run(["qemu-img", "convert", "-O", "raw", image.path, disk], check=True)
    os.truncate(disk, disk.stat().st_size + (1 << 20))
    add_loader(disk, subprocess.check_output(["mtype", "-i", f"{disk}@@1M", "::cmdline.txt"]))
    subprocess.run(["mdel", "-i", f"{disk}@@1M", "::cmdline.txt"], check=True)
    with closing(Run(tmp_path, {"own": image.host(image=disk)})) as run:
        site = run.site("own")
        assert (site.ssh("test -d /sys/firmware/efi").returncode == 0) == (add_loader is add_systemd_boot)
        config = "syslinux.cfg" if add_loader is add_syslinux else "loader/entries/own.conf"
        assert site.sudo(f"sed -i 's/ quiet / quiet edited /' /boot/firmware/{config} && sync").returncode == 0
        site.plug("turn_off")
        site.plug("turn_on")
        wait_until(lambda: "edited" in site.ssh("cat /proc/cmdline").stdout, 600)
        site.restore()
        assert "quiet systemd" in site.ssh("cat /proc/cmdline").stdout
