"""harden_boot on the apt guest, whose hooks are like Pi OS's, and on Debian for the Pi with its own."""

import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import boot_partition
from support.fat_sweep import boots_after_any_cut
from support.hardened import device_of
from support.lab import BOOT_ID, needs_lab, wait_until
from support.pi_debian import needs_arm64, pi_debian
from support.playbooks import CHECKOUT, play

pytestmark = needs_lab
CARD = "/boot/firmware"
LISTING = f"cd {CARD} && find . -type f -exec md5sum {{}} + | sort -k 2; cat /etc/fstab; ls /usr/local/lib"
COMPARE_FIRMWARE = f"cd /usr/lib/raspi-firmware && for file in *; do cmp $file {CARD}/$file || exit; done"
# A whole initramfs, whose first step is this.
PLANT = """
mkdir -p /etc/initramfs-tools/scripts/init-top && cd /etc/initramfs-tools/scripts/init-top
printf '#!/bin/sh\\n[ "$1" = prereqs ] || {{ {}; }}\\n' >planted && chmod 755 planted && update-initramfs -u
"""


def test_no_cut_is_fatal_while_it_is_installed_or_removed(tmp_path):
    with device_of(tmp_path) as device:
        before, (_, stock) = device.sh(LISTING), device.boots()
        shown = device.harden("--check", "--diff")
        assert ("+os_prefix=edgelab/" in shown, "copies vmlinuz to" in shown) == (True, True)
        assert device.sh(LISTING) == before
        with boots_after_any_cut(device.guest, tmp_path) as installing:
            assert "pending until its next reboot" in device.harden()
            assert "will " not in device.harden()
        # The rescue has joined the stock command line.
        _, with_rescue = device.boots()
        assert set(installing) == {("vmlinuz", stock), ("vmlinuz", with_rescue)}
        status = play(tmp_path, "recover", {"pi": device.site.vars}, "--check")
        assert (status.returncode, "harden_boot is pending" in " ".join(status.stdout.split())) == (0, True)

        assert "passed their first try" in device.reboot()
        assert device.boots() == ("edgelab/vmlinuz", with_rescue)
        assert "boots from a kept set" in device.harden()
        with boots_after_any_cut(device.guest, tmp_path) as removing:
            device.harden("-e", "harden_state=absent")
        assert set(removing) == {("vmlinuz", stock), ("vmlinuz", with_rescue), ("edgelab/vmlinuz", with_rescue)}
        assert device.sh(LISTING) == before


def test_firmware_that_loses_the_initramfs_under_a_prefix_leaves_the_device_on_its_stock_files(tmp_path):
    with device_of(tmp_path) as device:
        device.sh(f"echo lab_prefix_loses_initramfs=1 >>{CARD}/config.txt; sed -i 's/$/ rootwait/' {CARD}/cmdline.txt")
        device.harden()
        assert "failed their first try" in device.reboot()
        assert device.boots()[0] == "vmlinuz"
        assert "the kept set failed its try" in device.harden()
        status = play(tmp_path, "recover", {"pi": device.site.vars}, "--check").stdout
        assert "failed their first try" in " ".join(status.split())
        assert device.reboot() == ""


def test_a_device_with_a_tryboot_of_its_own_gets_the_rescue_alone(tmp_path):
    with device_of(tmp_path) as device:
        device.sh(f"cp {CARD}/config.txt {CARD}/tryboot.txt")
        assert "tryboot.txt" in device.harden()
        assert device.reboot() == ""
        device.sh(
            f"cd {CARD}; cmp config.txt tryboot.txt && test ! -e edgelab && grep edgelab-harden/init /proc/cmdline"
        )


def test_it_takes_over_and_removes_what_the_first_release_left(tmp_path):
    listing = f"find /etc /usr/local /var/lib -iname '*edgelab*' ! -name edgelab-testbed | sort; {LISTING}"
    with device_of(tmp_path) as device:
        before = device.sh(listing)
        device.sh((CHECKOUT / "tests/data/released/harden-d225f08.sh").read_text())
        assert device.sh(listing) != before
        device.harden_and_prove()
        device.sh("grep edgelab-harden/init /proc/cmdline")
        assert play(tmp_path, "recover", {"pi": device.site.vars}, "--check").returncode == 0
        device.harden("-e", "harden_state=absent")
        assert device.sh(listing) == before


def test_no_cut_is_fatal_in_an_update_of_the_kernel_and_the_firmware(tmp_path):
    with device_of(tmp_path, update="full") as device:
        device.harden_and_prove()
        old, release = device.boots(), device.sh("uname -r").strip()
        with boots_after_any_cut(device.guest, tmp_path) as boots:
            device.sh("apt-get -y install linux-image-lab lab-firmware")
        print(f"{len(boots) // 2} states")
        assert set(boots) == {old}
        device.sh(COMPARE_FIRMWARE)
        removal = device.site.sudo(f"ln -s /bin/true /usr/local/bin/linux-check-removal; dpkg -r linux-image-{release}")
        assert "until a newer kernel has proved itself" in removal.stderr
        assert "kept a new set" in device.reboot()
        assert device.sh("uname -r").strip() != release
        assert device.boots()[0] == old[0]
        assert device.boots() != old
        assert device.reboot() == ""


def test_firmware_that_a_cut_has_kept_from_the_card_is_copied_at_the_next_boot(tmp_path):
    with device_of(tmp_path) as device:
        device.harden_and_prove()
        # The cut falls after the package is set up, and before dpkg's hook ends the guard.
        device.sh(f"""set -e; sh /usr/local/lib/edgelab-harden/boot before install
            echo new >>/usr/lib/raspi-firmware/fixup.dat; cp /usr/lib/raspi-firmware/* {CARD}; sync""")
        boot = device.site.ssh(BOOT_ID).stdout
        device.cut()
        device.wait_for_boot_after(boot)
        device.sh(COMPARE_FIRMWARE)


@pytest.mark.parametrize(
    "fault",
    [
        PLANT.format("echo c >/proc/sysrq-trigger"),
        PLANT.format("while :; do sleep 999; done"),
        f"sed -i 's/$/ systemd.unit=emergency.target/' {CARD}/cmdline.txt",
    ],
    ids=["panic", "hang", "emergency"],
)
def test_the_old_files_return_when_the_new_ones_fail(tmp_path, fault):
    with device_of(tmp_path) as device:
        device.harden_and_prove()
        old = device.boots()
        device.sh(fault)
        said = device.reboot()
        assert ("rebooting to try" in said, "failed their try" in said, device.boots()) == (True, True, old)
        assert device.reboot() == ""
        assert "failed their try" in device.harden("-e", "harden_state=absent", succeeds=False)
        assert "failed their try" in play(tmp_path, "recover", {"pi": device.site.vars}, "--check").stdout


def test_the_watchdog_resets_a_hung_guest_and_a_damaged_copy_is_made_again(tmp_path):
    with device_of(tmp_path) as device:
        assert "has a watchdog" in device.harden()
        device.reboot()
        boot = device.site.ssh(BOOT_ID).stdout
        device.sh(f"echo damage >{CARD}/edgelab/overlays/dwc2.dtbo && sync")
        assert "keep_boot_files" in play(tmp_path, "recover", {"pi": device.site.vars}).stdout
        device.sh(f"cmp {CARD}/edgelab/overlays/dwc2.dtbo {CARD}/overlays/dwc2.dtbo")
        device.sh("echo 0 >/proc/sys/kernel/panic")
        crash = device.site.ssh_command("sudo -S sh -c 'echo c >/proc/sysrq-trigger'")
        with subprocess.Popen(crash, stdin=subprocess.PIPE, text=True) as hanging:
            print(device.site.vars["ansible_become_password"], file=hanging.stdin, flush=True)
            wait_until(lambda: device.site.ssh(BOOT_ID).stdout not in ("", boot), 300)
            hanging.kill()


@needs_arm64
def test_it_follows_debians_own_hooks_and_boots_without_the_fat_partition(tmp_path):
    image = tmp_path / "pi.img"
    subprocess.run(["cp", "--sparse=always", pi_debian(), image], check=True)
    fat = boot_partition(image)
    fat.write("cmdline.txt", fat.read("cmdline.txt").replace(b"/dev/mmcblk0p2", b"LABEL=RASPIROOT"))
    with device_of(tmp_path, image=str(image), capture_update=True) as device:
        device.sh("sed -i s,/dev/mmcblk0p2,LABEL=RASPIROOT, /etc/default/raspi-firmware")
        # Debian's kernel has no tryboot.
        assert "boots from a kept set" in device.harden()
        kept = device.boots()
        device.sh("echo dtparam=audio=on >/etc/default/raspi-firmware-custom")
        with boots_after_any_cut(device.guest, tmp_path) as boots:
            device.sh("apt-get -y install --reinstall raspi-firmware")
        print(f"{len(boots) // 2} states")
        assert (kept[0].startswith("edgelab/"), set(boots)) == (True, {kept})
        assert "kept a new set" in device.reboot()
        device.sh(f"grep -x dtparam=audio=on {CARD}/config.txt && grep edgelab-harden/init /proc/cmdline")
        device.sh("sed -i 's/vfat rw/vfat unknown/' /etc/fstab")
        device.reboot()
        assert "boot_unmounted" in play(tmp_path, "recover", {"pi": device.site.vars}, "--check").stdout
        device.harden("-e", "harden_state=absent", succeeds=False)
        device.sh(f"sed -i 's/vfat unknown/vfat rw/' /etc/fstab && systemctl daemon-reload && mount {CARD}")
        device.harden("-e", "harden_state=absent")
        assert device.sh(f"grep -rl edgelab {CARD}/*.txt /etc/default /etc/fstab; ls {CARD} | grep edgelab; true") == ""
        assert device.boots()[0].startswith("vmlinuz-")
