"""The probes that every updater shares: boot files, host keys, the clock and mounts."""

import time
from dataclasses import replace

import pytest
from support.containers import IMAGES, MISSING_TOOLS, Container
from support.updater import Updater
from support.updaters import FEW_CHECKSUMS, NO_SYNC

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

# A kernel package in the manner of a Pi's: its script builds the initramfs and copies both for the firmware.
IMAGE = replace(
    IMAGES["debian-13"],
    packages="openssh-client",
    script=rf"""
{NO_SYNC}; {FEW_CHECKSUMS}
mkdir -p /k/DEBIAN /k/boot /k/usr/lib/modules/6.12.1-v8 /boot/firmware
(echo 'Linux version 6.12.1-v8 (tests)'; seq 9000) | gzip -n >/k/boot/vmlinuz-6.12.1-v8
echo module >/k/usr/lib/modules/6.12.1-v8/net.ko
printf 'Package: kernel\nVersion: 1\nArchitecture: all\nMaintainer: Tests\nDescription: x\n' >/k/DEBIAN/control
cat >/k/DEBIAN/postinst <<'END'
#!/bin/sh
seq 9000 | gzip -n >/boot/initrd.img-6.12.1-v8
cp /boot/vmlinuz-6.12.1-v8 /boot/firmware/kernel8.img; cp /boot/initrd.img-6.12.1-v8 /boot/firmware/initramfs8
END
chmod 755 /k/DEBIAN/postinst; dpkg-deb -b /k /var/cache/apt/archives/kernel_1_all.deb
dpkg -i /var/cache/apt/archives/kernel_1_all.deb; echo root=/dev/mmcblk0p2 >/boot/firmware/cmdline.txt
ssh-keygen -q -N '' -t ed25519 -f /etc/ssh/ssh_host_ed25519_key
""",
)
KERNEL, INITRAMFS = "/boot/firmware/kernel8.img", "/boot/firmware/initramfs8"
KEY = "/etc/ssh/ssh_host_ed25519_key"
BOOT = "cksum /boot/firmware/* /boot/*-v8 /usr/lib/modules/*/*"


@pytest.fixture
def pi():
    with Container(IMAGE) as container:
        yield Updater(container, "apt")


@pytest.mark.parametrize(
    ("damage", "finding"),
    [
        pytest.param(f"truncate -s 1 {KERNEL}", f"{KERNEL} differs from its original", id="case_16_wrong_kernel"),
        pytest.param(f": >{KERNEL}", f"{KERNEL} is empty", id="case_16_empty_kernel"),
        pytest.param(f"head -c 9000 /dev/zero >{KERNEL}", f"{KERNEL} is filled with NULs", id="case_16_nul_kernel"),
        pytest.param(f"truncate -s 999 {INITRAMFS}", f"{INITRAMFS} is cut short", id="case_17_copy"),
        pytest.param(f"truncate -s 999 {INITRAMFS} /boot/initrd*", f"{INITRAMFS} is cut short", id="case_17_both"),
        pytest.param("rm -r /usr/lib/modules/*", "6.12.1-v8", id="case_20_no_modules"),
        pytest.param(f"echo Linux version 6.6.9-v8 | gzip >{KERNEL}", "6.6.9-v8", id="case_20_old_kernel"),
    ],
)
def test_boot_files_are_diagnosed_and_rebuilt(pi, damage, finding):
    sound = pi.sh(BOOT)
    pi.sh(damage)
    reply = pi.run("repair")
    assert finding in reply.first.details("boot_file") + reply.first.details("modules_missing")
    assert (reply.last.findings, pi.sh(BOOT)) == ([], sound)


def test_case_17_a_boot_loader_file_with_no_source_is_reported_and_left(pi):
    pi.sh(": >/boot/firmware/cmdline.txt")
    assert pi.run("repair").last.findings == [("boot_file", "/boot/firmware/cmdline.txt is empty")]


def test_a_kernel_put_there_on_purpose_is_only_noted(pi):
    pi.sh(f"echo other | tee {KERNEL} /boot/firmware/kernel-mine.img")
    reply = pi.run("repair")
    assert (reply.after("step"), [note.code for note in reply.last.notes]) == ([], ["boot_file"])


@pytest.mark.parametrize(
    ("message", "findings", "notes"),
    [
        ("FAT-fs (mmcblk0p1): Volume was not properly unmounted. Some data may be corrupt.", [], ["boot_dirty"]),
        ("I/O error, dev mmcblk0, sector 8192 op 0x0:(READ)", ["kernel_error"], []),
        ("EXT4-fs error (device mmcblk0p2): ext4_lookup", ["kernel_error"], []),
        ("I/O error, dev fd0, sector 0", [], []),
    ],
)
def test_case_16_a_dirty_flag_is_harmless_and_a_failing_card_is_not(pi, message, findings, notes):
    pi.stand_in("dmesg", f"echo '[    2.500000] {message}'")
    seen = pi.run("examine").last
    assert ([finding.code for finding in seen.findings], [note.code for note in seen.notes]) == (findings, notes)


@pytest.mark.parametrize("damage", [f": >{KEY}", f"head -c 400 /dev/zero >{KEY}", f"truncate -s 100 {KEY}"])
def test_case_18_a_damaged_host_key_is_replaced(pi, damage):
    pi.sh(damage)
    reply = pi.run("repair")
    assert (reply.first.findings, reply.last.findings) == ([("host_key", KEY)], [])
    assert pi.sh(f"ssh-keygen -y -f {KEY}").split()[:2] == pi.sh(f"cat {KEY}.pub").split()[:2]


@pytest.mark.parametrize(
    ("change", "notes"),
    [
        (f"echo >>{KEY}; chmod 644 {KEY}", []),
        (f"ssh-keygen -q -p -N secret -f {KEY} >/dev/null", []),
        (f"ssh-keygen -q -N '' -t ecdsa -f /etc/ssh/ssh_host_ecdsa_key; : >{KEY}", ["host_key"]),
        (f": >{KEY}; ln -s /bin/false /usr/local/bin/ssh-keygen", []),
    ],
    ids=["odd but valid", "with a passphrase", "beside a usable one", "with no working ssh-keygen"],
)
def test_a_host_key_stays_unless_none_is_usable(pi, change, notes):
    before = pi.sh(f"{change}; cksum /etc/ssh/*key*")
    reply = pi.run("repair")
    assert pi.sh("cksum /etc/ssh/*key*") == before
    assert (reply.after("step"), [note.code for note in reply.last.notes]) == ([], notes)


def test_apts_keyring_is_proven_on_the_signatures_of_debians_own_lists(pi):
    keyrings = pi.sh("cd /etc/apt/trusted.gpg.d; cp -a . /tmp/keyrings; truncate -s 0 *; ls $PWD/*").split()
    assert sorted(pi.run("examine").last.details("keyring_damaged")) == keyrings
    pi.sh("cp /tmp/keyrings/* /etc/apt/trusted.gpg.d; : >/usr/bin/sqv")
    assert pi.run("examine").last.evidence == {"/usr/bin/sqv": "needed"}


def test_case_19_a_late_clock_is_no_damage_and_is_set_only_for_a_repair(pi):
    # A container shares the machine's clock, which a test must not move.
    pi.stand_in("date", '[ "$1" = -s ] && echo "${2#@}" >/tmp/set-to || exec /usr/bin/date "$@"')
    now = int(time.time()) + 3 * 86400
    reply = pi.run("repair", NOW=str(now))
    assert (reply.after("step"), [note.code for note in reply.last.notes]) == ([], ["clock_behind"])
    pi.sh(f": >{KEY}")
    assert pi.run("repair", NOW=str(now)).after("step") == ["set_clock", "replace_host_keys"]
    assert int(pi.sh("cat /tmp/set-to")) >= now


@pytest.mark.parametrize(
    ("entry", "findings"),
    [
        ("UUID=0000-0000 /data ext4 defaults 0 2", [("mount_missing", "/data needs UUID=0000-0000")]),
        ("/dev/absent /data ext4 defaults 0 2", [("mount_missing", "/data needs /dev/absent")]),
        ("/dev/absent /data ext4 defaults,nofail 0 2", []),
    ],
)
def test_case_20_a_required_device_that_is_absent_would_stop_the_next_boot(pi, entry, findings):
    pi.sh(f"echo '{entry}' >/etc/fstab")
    assert pi.run("repair").last.findings == findings
