import pytest
from ansible_collections.edgelab.testbed.plugins.module_utils._errors import InputError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import BY_NAME
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.hardware import BOARDS
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.layout import find_layout
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.root_filesystem import find_root
from support.cards import PI_OS, PLAIN, amd64_kernel, cpio, make_card, needs_disk_tools

pytestmark = needs_disk_tools
MODULES = "lib/modules/6.12.1-v8"
VIRTIO = {f"{MODULES}/modules.dep": "kernel/drivers/net/virtio_net.ko.xz:\n"}
ANYWHERE = PI_OS | {"initramfs8": cpio("usr/lib/virtio_pci.ko.xz", "usr/lib/virtio_blk.ko")}
ARMHF = PI_OS | {"config.txt": b"", "kernel7.img": bytes(0x24) + b"\x18\x28\x6f\x01"}
AMD64_ROOT = {"bin/dash": b"\x7fELF".ljust(18, b"\0") + b"\x3e\0"}
ARM64_ROOT = {"bin/dash": b"\x7fELF".ljust(18, b"\0") + b"\xb7\0"}
NO_INITRAMFS = PLAIN | {"vmlinuz": amd64_kernel(), "initrd.img": None, "config.txt": b"kernel=vmlinuz\n"}
PARTED = b"\xfa\xb8\x00\x10\x8e\xd0\xbc\x00\xb0\xb8"


def layout(folder, arch=None, board=None, **card):
    disk = make_card(folder, **card)
    return find_layout(disk, disk, find_root(disk), BY_NAME.get(arch), BOARDS.get(board))


@pytest.mark.parametrize(
    ("card", "expected", "why"),
    [
        ({"boot": {"EFI/BOOT/bootx64.efi": b"MZ"}, "label": "gpt", "boot_code": b"\xeb"}, "amd64 uefi generic", "UEFI"),
        ({"boot": {"EFI/BOOT/BOOTAA64.EFI": b"MZ", "config.txt": b"#"}}, "arm64 uefi generic", "UEFI"),
        ({"boot_code": b"\xeb"}, "amd64 bios generic", "BIOS"),
        ({"boot": {"config.txt": b"debug=1"}, "boot_code": b"\xeb"}, "amd64 bios generic", "BIOS"),
        ({"boot": {"bootcode.bin": b"code"}, "root": AMD64_ROOT, "boot_code": b"\xeb"}, "amd64 bios generic", "BIOS"),
        ({"boot": PLAIN | {"vmlinuz": amd64_kernel()}}, "amd64 fat generic", "vmlinuz"),
        ({"boot": PI_OS | PLAIN, "root": {}}, "arm64 fat generic", "vmlinuz"),
        ({"boot": PI_OS, "root": {}, "boot_code": b"\xfa"}, "arm64 pi pi3", "kernel has no drivers"),
        ({"boot": PI_OS, "root": VIRTIO}, "arm64 pi pi3", "initramfs has no driver"),
        ({"boot": ANYWHERE, "root": VIRTIO}, "arm64 pi generic", "faster"),
        ({"boot": ANYWHERE, "root": VIRTIO, "board": "pi3"}, "arm64 pi pi3", "testbed_lab.board"),
        ({"boot": ANYWHERE, "root": VIRTIO | {"etc/fstab": "/dev/mmcblk0p1 /boot vfat"}}, "arm64 pi pi3", "SD card"),
    ],
)
def test_the_image_chooses_and_the_lab_says_why(card, expected, why, tmp_path):
    found = layout(tmp_path, **card)
    assert f"{found.arch.name} {found.firmware} {found.board.name}" == expected
    assert why in found.why


@pytest.mark.parametrize(
    ("card", "message"),
    [
        ({"boot": PLAIN, "arch": "amd64"}, r"for arm64, not amd64\. Remove testbed_lab\.arch"),
        ({"boot": {"EFI/BOOT/BOOTX64.EFI": b"MZ"}, "arch": "arm64"}, "for amd64, not arm64"),
        ({"boot": PLAIN, "board": "pi3"}, "no 64-bit Raspberry Pi's"),
        ({"boot": ARMHF}, r"32-bit kernel, kernel7\.img.*arm_64bit=1"),
        ({"boot": ARMHF | {"kernel8.img": None}}, r"32-bit kernel.*\. Use the 64-bit edition"),
        ({"boot": PI_OS | {"start.elf": None}, "boot_code": b"\xfa"}, r"Pi 3.*start\.elf is missing"),
        ({"boot": NO_INITRAMFS}, r"is for amd64.*initrd\.img is missing.*BOOTX64"),
        ({"boot": NO_INITRAMFS | {"bootcode.bin": b"code"}, "boot_code": PARTED}, r"for amd64.*initrd\.img is missing"),
        ({"boot": {"config.txt": b"#", "EFI/debian/grubx64.efi": b"MZ"}, "root": AMD64_ROOT}, "for amd64.*BOOTX64"),
        ({"boot": {"config.txt": b"#", "EFI/BOOT/BOOTX64.EFI": b"MZ"}, "board": "pi3"}, "Remove testbed_lab.board"),
        ({"boot": {"config.txt": b"#"}, "root": ARM64_ROOT}, "Pi 3.*all 64-bit models"),
        ({"root": ARM64_ROOT, "boot_code": b"\xeb"}, "for arm64.*BOOTAA64"),
        ({}, "no boot loader.*vmlinuz is missing"),
    ],
)
def test_image_that_cannot_boot_is_refused(card, message, tmp_path):
    with pytest.raises(InputError, match=message):
        layout(tmp_path, **card)
