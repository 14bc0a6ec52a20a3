"""Boot files as Raspberry Pi OS, Ubuntu and sdbootutil arrange them, with the real dpkg and made-up kernels."""

from dataclasses import replace

import pytest
from support.containers import IMAGES, MISSING_TOOLS, Container
from support.playbooks import CHECKOUT
from support.updater import Updater
from support.updaters import APT_FIXTURES, FEW_CHECKSUMS, NO_SYNC

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

FIXTURES = APT_FIXTURES + (CHECKOUT / "tests/integration/updaters/pi_fixtures.sh").read_text()
IMAGE = replace(
    IMAGES["debian-13"],
    script=f"""{FIXTURES}
    set +e; offer_kernels || exit
    {NO_SYNC}; {FEW_CHECKSUMS}""",
)
FAT = "/boot/firmware"
SUMS = "find /boot /usr/lib/modules -type f -exec cksum {} + | sort"
OLD, NEW = "6.12.9+rpt-rpi-v8", "6.12.10+rpt-rpi-v8"


@pytest.fixture
def pi():
    with Container(IMAGE) as container:
        yield Updater(container, "apt")


def test_rewind_puts_the_old_kernel_of_each_flavour_back_for_the_firmware(pi):
    before = pi.sh(SUMS)
    pi.begin_trial()
    pi.rehearse_rewind()
    for _ in range(2):
        assert pi.run("update", "examine").last.is_sound
        assert pi.sh(f"zcat {FAT}/kernel8.img | head -n 1") == f"Linux version {NEW} (tests)"
        pi.rehearse_rewind()
        assert pi.sh(SUMS) == before


def test_rewind_finds_a_kernel_whose_package_only_copies_it_to_boot(pi):
    """As Debian's do since Linux 7.3."""
    pi.sh(f"""cd /var/lib/dpkg/info; for release in {OLD} 6.12.9+rpt-rpi-2712; do
        cp /boot/vmlinuz-$release /usr/lib/modules/$release/vmlinuz.unsigned
        sed -i '/vmlinuz/d' linux-image-$release.list linux-image-$release.md5sums
    done""")
    before = pi.sh(SUMS)
    pi.begin_trial()
    pi.run("update")
    assert (pi.run("rewind").status, pi.sh(SUMS)) == (0, before)


def test_rewind_fails_where_a_reboot_would_start_a_kernel_without_its_modules(pi):
    pi.begin_trial()
    pi.run("update")
    pi.sh("touch /run/no-copy")
    reply = pi.run("rewind")
    assert (reply.status, "not rebooted" in reply.after("error")[0]) == (1, True)
    assert "differs from its original" in reply.stderr.splitlines()[-1]
    pi.sh("rm /run/no-copy")
    assert Updater(pi.container, "apt").run("repair").last.findings == []
    assert pi.sh(f"zcat {FAT}/kernel8.img | head -n 1") == f"Linux version {OLD} (tests)"


@pytest.mark.parametrize("name", ["bcm2711-rpi-4-b.dtb", "overlays/dwc2.dtbo", "fixup4.dat", "bootcode.bin"])
def test_each_copy_is_compared_with_its_packaged_original(pi, name):
    pi.sh(f"echo dtoverlay=dwc2 >{FAT}/config.txt")
    sound, path = pi.sh(SUMS), f"{FAT}/{name}"
    for damage, fault in [
        (": >", "is empty"),
        ("truncate -s 9", "differs from its original"),
        ("rm", "is missing"),
    ]:
        pi.sh(f"{damage} {path}")
        reply = pi.run("repair")
        assert reply.first.findings == [("boot_file", f"{path} {fault}")]
        assert (reply.last.findings, pi.sh(SUMS)) == ([], sound)


def test_an_owners_device_trees_are_no_damage(pi):
    pi.sh(f"{FIXTURES}\ndevice_tree mine | tee {FAT}/overlays/mine.dtbo >{FAT}/overlays/dwc2.dtbo")
    reply = pi.run("repair")
    assert (reply.after("step"), reply.last.findings) == ([], [])
    assert reply.last.notes == [("boot_file", f"{FAT}/overlays/dwc2.dtbo is not its package's")]


def test_an_owners_boot_files_outlast_the_repair_of_another(pi):
    pi.sh(f"echo mine >{FAT}/kernel_2712.img; rm {FAT}/overlays/dwc2.dtbo")
    sound = pi.sh(SUMS)
    pi.sh(f": >{FAT}/kernel8.img")
    assert (pi.run("repair").last.findings, pi.sh(SUMS)) == ([], sound)


def test_an_owner_who_has_turned_the_copying_off_is_left_alone(pi):
    pi.sh(f"echo KERNEL=no >/etc/default/raspi-firmware; echo mine >{FAT}/kernel8.img; rm {FAT}/overlays/*")
    assert pi.run("examine").last.findings == []


def test_ubuntu_may_rotate_its_sets_but_a_failed_try_is_reported(pi):
    pi.sh(f"""cd {FAT}; mkdir current; mv overlays *.dtb current; rm kernel* initramfs*
        cp /boot/vmlinuz-{OLD} current/vmlinuz; cp /boot/initrd.img-{OLD} current/initrd.img; echo good >current/state
        cp -R current old; touch /run/no-copy""")
    pi.begin_trial()
    pi.run("update")
    fill = f"cp -R current new; cp /boot/vmlinuz-{NEW} new/vmlinuz; cp /boot/initrd.img-{NEW} new/initrd.img"
    for step, faults in [
        (f"rm -r old; {fill}; rm new/state; : >new/initrd.img", []),
        ("echo unknown >new/state", [f"{FAT}/new/initrd.img is empty"]),
        (f"cp /boot/initrd.img-{NEW} new/initrd.img", []),
        ("echo bad >new/state", [f"{FAT}/new/state is bad: the new boot files failed their try, and the old ones run"]),
        ("echo good >new/state; mv current old; mv new current", []),
        ("rm current/vmlinuz", [f"{FAT}/current/vmlinuz is missing"]),
    ]:
        pi.sh(f"cd {FAT}; {step}")
        assert pi.run("examine").last.details("boot_file") == faults, step


@pytest.mark.parametrize(
    ("damage", "fault"),
    [("true", None), ("rm", "is missing"), (": >", "is empty"), ("truncate -s 5000", "differs from its original")],
)
def test_what_a_loader_entry_names_is_examined(pi, damage, fault):
    kernel = pi.sh("""mkdir -p /boot/efi/loader/entries /boot/efi/microos/6.17.1-1-default; cd /boot/efi
        for kind in linux initrd; do
            file=microos/6.17.1-1-default/$kind-$(seq 9000 | sha1sum | cut -c -40); seq 9000 >$file
            echo "$kind    /$file" >>loader/entries/microos-6.17.1-1-default-1.conf
        done; echo /boot/efi/microos/*/linux-*""")
    pi.sh(f"{damage} {kernel}")
    assert pi.run("examine").last.details("boot_file") == ([f"{kernel} {fault}"] if fault else [])
