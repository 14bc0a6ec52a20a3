"""What harden_boot refuses. The scripts are real, and run on a folder; findmnt and df are stand-ins."""

import subprocess

import pytest
from support.playbooks import CHECKOUT

FILES = CHECKOUT / "roles/harden/files"
STAND_INS = """
findmnt() {
    case $* in *FSTYPE*firmware) echo vfat ;; *PASSNO*) echo 2 ;; *TARGET*) echo / ;; esac
    case $* in *fstab*OPTIONS*) cat options 2>/dev/null ;; *OPTIONS*) echo rw ;; esac
}
df() { cat free; }
"""
PI_OS = """
mkdir -p boot/firmware etc/kernel/postinst.d bin; : >etc/kernel/postinst.d/z50-raspi-firmware; echo 400000 >free
ln -s /bin/true bin/fsck.fat; cd boot/firmware; head -c 9M /dev/urandom >kernel8.img
echo root=PARTUUID=4e-02 rootwait >cmdline.txt; printf 'auto_initramfs=1\\r\\n' >config.txt
"""


def said(folder, change):
    subprocess.run(["sh", "-ec", f"{PI_OS}{change}"], cwd=folder, check=True)
    card = "".join((FILES / "boot/usr/local/lib/edgelab-harden" / name).read_text() for name in ("card.sh", "try.sh"))
    output = ""
    for script in (card + (FILES / "boot_layout.sh").read_text(), (FILES / "rescue_layout.sh").read_text()):
        moved = script.replace("/boot/firmware", f"{folder}/boot/firmware").replace("/etc/k", f"{folder}/etc/k")
        command = ["sh", "-c", f"PATH={folder}/bin:$PATH{STAND_INS}{moved}"]
        output += subprocess.run(command, cwd=folder, check=True, capture_output=True, text=True).stdout
    return output.replace(str(folder), "").splitlines()


def test_pi_os_fits(tmp_path):
    assert said(tmp_path, "") == ["copy cmdline.txt", "copy kernel8.img", "card /boot/firmware"]


def test_a_root_may_need_an_initramfs_that_config_txt_names(tmp_path):
    named = "echo root=LABEL=system >cmdline.txt; echo initramfs initramfs8 followkernel >>config.txt"
    assert not [line for line in said(tmp_path, named) if line.startswith("unfit")]


def test_ubuntus_own_scheme_is_known(tmp_path):
    assert said(tmp_path, "mkdir current; echo os_prefix=current/ >config.txt")[0] == "ubuntu"


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        ("echo 20000 >../../free", "has 19 MB free, and needs 26 MB"),
        (": >boot.scr", "boot.scr is part of another way to boot"),
        ("echo kernel=old.img >tryboot.txt", "tryboot.txt is not ours"),
        ("printf 'os_prefix=mine/\\r\\n' >>config.txt", "has the line os_prefix=mine/,"),
        ("echo kernel=u-boot.bin >>config.txt", "boots u-boot.bin"),
        ("echo include more.txt >>config.txt; echo kernel=a.img >more.txt", "more.txt chooses boot files"),
        ("echo noatime,ro >../../options", "root is read-only"),
        ("echo root=LABEL=system >cmdline.txt", "root needs the initramfs"),
        ("sed -i 's/$/ overlayroot=tmpfs/' cmdline.txt", "root needs the initramfs"),
        ("rm kernel8.img", "has no kernel"),
        ("rm ../../etc/kernel/postinst.d/*", "not copied by raspi-firmware's hooks"),
        ("sed -i 's|$| init=/sbin/overlayRoot.sh|' cmdline.txt", "has init=/sbin/overlayRoot.sh,"),
        ("sed -i '1i # mine' cmdline.txt", "names no root"),
    ],
)
def test_a_layout_is_refused_with_its_reason(tmp_path, change, reason):
    assert [line for line in said(tmp_path, change) if line.startswith("unfit") and reason in line]
