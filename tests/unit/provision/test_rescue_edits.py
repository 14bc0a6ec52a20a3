import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._harden.rescue import (
    with_nofail,
    with_rescue,
    without_rescue,
)

OURS = " init=/usr/local/lib/edgelab-harden/init fsck.repair=yes"
PI_OS = "console=tty1 root=PARTUUID=4e639091-02 fsck.repair=yes rootwait"


@pytest.mark.parametrize("end", ["", "\n", "\r\n", "\n# the old one\nroot=/dev/sda2\n"])
def test_the_rescue_joins_the_first_line_once_and_leaves_without_a_trace(end):
    changed = with_rescue(PI_OS + end)
    assert (changed, with_rescue(changed), without_rescue(changed)) == (PI_OS + OURS + end, changed, PI_OS + end)


def test_it_leaves_a_command_line_that_was_edited_since():
    assert without_rescue(f"root=a{OURS} cfg80211.ieee80211_regdom=FI") == "root=a cfg80211.ieee80211_regdom=FI"
    assert without_rescue("root=a init=/usr/local/lib/edgelab-harden/init quiet") == "root=a quiet"


@pytest.mark.parametrize(
    ("line", "is_changed"),
    [
        ("PARTUUID=4e-01  /boot/firmware  vfat    defaults{}          0       2", True),
        ("\tLABEL=BOOT\t/boot/firmware/\tvfat\trw,flush{}", True),
        ("/dev/sda1 /boot/firmware vfat defaults,nofail{} 0 2", False),
        ("#/dev/sda1 /boot/firmware vfat defaults{} 0 2", False),
        ("/dev/sda1 /boot/firmware2 vfat defaults{} 0 2", False),
    ],
)
def test_only_the_boot_partition_becomes_optional(line, is_changed):
    fstab = f"/dev/sda2 / ext4 defaults 0 1\n{line}\n"
    added = ",nofail,x-systemd.before=local-fs.target" if is_changed else ""
    assert with_nofail(fstab.format(""), "/boot/firmware") == fstab.format(added)
