import asyncio
import gzip
import lzma
import shutil
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import BY_NAME
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.disk import copy_image, find_firmware
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import partition_offsets
from support.images import SFDISK, partition

pytestmark = pytest.mark.skipif(
    not (SFDISK and shutil.which("mcopy") and shutil.which("qemu-img")), reason="sfdisk, mtools or qemu-img is missing"
)

MIB = 1 << 20
PI_STYLE = {"vmlinuz": bytes(0x38) + b"ARM\x64", "initrd.img": b"initramfs", "cmdline.txt": b"quiet"}


def make_image(folder, files=(), label="dos", on=1, boot_code=b""):
    image = folder / "image"
    image.write_bytes(bytes(4 * MIB))
    partition(image, f"label: {label}\n1MiB,1MiB\n2MiB,1MiB\n")
    with image.open("r+b") as file:
        file.write(boot_code)
    fat = ["-i", f"{image}@@{on}M"]
    subprocess.run(["mformat", *fat, "-T", "2048", "-h", "64", "-s", "32", "::"], check=True)
    subprocess.run(["mmd", *fat, "::EFI", "::EFI/BOOT"], check=True)
    for name, content in dict(files).items():
        subprocess.run(["mcopy", *fat, "-", f"::{name}"], input=content, check=True)
    return image


def qcow2(image, *options):
    subprocess.run(["qemu-img", "convert", "-O", "qcow2", *options, image, image.with_name("qcow2")], check=True)
    return image.with_name("qcow2").read_bytes()


def copy(folder, content):
    (folder / "given").write_bytes(content)
    asyncio.run(copy_image(folder / "given", folder / "disk"))
    assert (folder / "given").read_bytes() == content
    with (folder / "disk").open("rb") as disk:
        return disk.read(4 * MIB)


@pytest.mark.parametrize(
    "pack",
    [
        lambda image: image.read_bytes(),
        qcow2,
        lambda image: lzma.compress(image.read_bytes(), preset=0),
        lambda image: gzip.compress(qcow2(image)),
        lambda image: subprocess.check_output(["zstd", "-c", image]),
    ],
    ids=["raw", "qcow2", "xz", "qcow2.gz", "zst"],
)
def test_each_format_gives_the_same_disk(pack, tmp_path):
    image = make_image(tmp_path)
    assert copy(tmp_path, pack(image)) == image.read_bytes()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "unknown format"),
        (b"PK\3\4" * 500, "unknown format.*raw or qcow2"),
        (bytes(450) + b"\xee" + bytes(59) + b"\x55\xaa" + b"\xff" * 512, "unknown format"),
        (lzma.compress(bytes(MIB))[:-20], "could not be copied.*whole"),
    ],
    ids=["empty", "zip", "garbled GPT", "cut short"],
)
def test_what_is_no_disk_is_refused(content, message, tmp_path):
    with pytest.raises(InputError, match=message):
        copy(tmp_path, content)


def test_image_with_a_backing_file_is_refused(tmp_path):
    image = make_image(tmp_path)
    with pytest.raises(InputError, match="depends on another file"):
        copy(tmp_path, qcow2(image, "-B", image, "-F", "raw"))


@pytest.mark.parametrize("label", ["dos", "gpt"])
def test_both_tables_are_read(label, tmp_path):
    assert partition_offsets(make_image(tmp_path, label=label)) == [MIB, 2 * MIB]


def firmware(folder, arch, **layout):
    image = make_image(folder, **layout)
    return asyncio.run(find_firmware(image, image, BY_NAME[arch]))


@pytest.mark.parametrize(
    ("arch", "layout", "expected"),
    [
        ("amd64", {"files": {"EFI/BOOT/bootx64.efi": b"MZ"}, "label": "gpt", "on": 2, "boot_code": b"\xeb"}, "uefi"),
        ("arm64", {"files": {"EFI/BOOT/BOOTAA64.EFI": b"MZ", "config.txt": b"#"}}, "uefi"),
        ("arm64", {"files": PI_STYLE | {"config.txt": b"#"}, "label": "gpt"}, "fat"),
        ("amd64", {"boot_code": b"\xeb"}, "bios"),
    ],
)
def test_the_image_chooses_its_firmware(arch, layout, expected, tmp_path):
    assert firmware(tmp_path, arch, **layout) == expected


@pytest.mark.parametrize(
    ("arch", "layout", "message"),
    [
        ("amd64", {"files": PI_STYLE}, r"Set testbed_lab\.arch: arm64"),
        ("arm64", {"files": {"EFI/BOOT/BOOTX64.EFI": b"MZ"}}, r"Set testbed_lab\.arch: amd64"),
        ("amd64", {"files": {"config.txt": b"#", "kernel8.img": b"k"}, "boot_code": b"\xfa"}, "Raspberry Pi.*generic"),
        ("arm64", {"boot_code": b"\xeb"}, "no boot loader for arm64"),
        ("amd64", {}, "no boot loader.*cannot read vmlinuz"),
    ],
)
def test_image_that_cannot_boot_is_refused(arch, layout, message, tmp_path):
    with pytest.raises(InputError, match=message):
        firmware(tmp_path, arch, **layout)
