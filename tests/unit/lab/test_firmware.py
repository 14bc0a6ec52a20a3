import asyncio
import shutil
import struct
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import host_arch
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import UnbootableError, load_boot_files
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.machine import Machine
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.qemu import Hardware

pytestmark = pytest.mark.skipif(not shutil.which("mcopy"), reason="mtools is not installed")

FILES = {"vmlinuz": b"kernel", "initrd.img": b"initramfs", "cmdline.txt": b"root=/dev/vda2 quiet\n"}
START = 64


def make_disk(folder, files):
    disk = folder / "disk"
    table = struct.pack("<446x4xB3xII48xH", 12, START, 2880, 0xAA55)
    disk.write_bytes(table.ljust((START + 2880) * 512, b"\0"))
    partition = f"{disk}@@{START * 512}"
    subprocess.run(["mformat", "-i", partition, "-f", "1440", "::"], check=True)
    for name, content in files.items():
        subprocess.run(["mcopy", "-i", partition, "-", f"::{name}"], input=content, check=True)
    return disk


def load(disk):
    return asyncio.run(load_boot_files(disk, disk.parent))


def test_boot_files_come_from_the_partition(tmp_path):
    boot = load(make_disk(tmp_path, FILES))
    assert (boot.kernel.read_bytes(), boot.initramfs.read_bytes()) == (b"kernel", b"initramfs")
    assert boot.cmdline == "root=/dev/vda2 quiet"


@pytest.mark.parametrize("name", FILES)
def test_missing_file_is_not_replaced_by_the_last_boots(name, tmp_path):
    load(make_disk(tmp_path, FILES))
    with pytest.raises(UnbootableError, match=f"cannot read {name}"):
        load(make_disk(tmp_path, {other: content for other, content in FILES.items() if other != name}))


@pytest.mark.parametrize("name", FILES)
def test_empty_file_means_no_boot(name, tmp_path):
    with pytest.raises(UnbootableError, match=f"{name} is empty"):
        load(make_disk(tmp_path, {**FILES, name: b""}))


def test_garbled_cmdline_can_still_be_an_argument(tmp_path):
    assert load(make_disk(tmp_path, {**FILES, "cmdline.txt": b"ro\xff\0\0\0"})).cmdline == "ro"


@pytest.mark.parametrize(("sector", "message"), [(0, "no partition table"), (START, "cannot read vmlinuz")])
def test_wiped_sector_means_no_boot(sector, message, tmp_path):
    disk = make_disk(tmp_path, FILES)
    with disk.open("r+b") as file:
        file.seek(sector * 512)
        file.write(bytes(512))
    with pytest.raises(UnbootableError, match=message):
        load(disk)


def test_broken_kernel_is_reported_on_the_console(tmp_path):
    if not shutil.which(host_arch().qemu):
        pytest.skip("QEMU is not installed")
    make_disk(tmp_path, FILES)

    async def power_on():
        machine = Machine(Hardware(host_arch(), "tcg"), tmp_path)
        machine.switch(True)
        async with asyncio.timeout(60):
            while "no boot" not in machine.console.tail:
                await asyncio.sleep(0.02)
        await machine.close()
        return machine.console.tail

    assert "kernel" in asyncio.run(power_on())


@pytest.mark.parametrize("write_log", ["log", None])
def test_writes_are_not_merged_past_what_the_log_can_take(write_log):
    command = Hardware(host_arch(), "tcg").command(None, 22, write_log)
    assert ("virtio-blk-device.request-merging=off" in command) == bool(write_log)
