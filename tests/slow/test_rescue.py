"""The rescue ahead of init, and the bound on reboots, on guests."""

import pytest
from support.hardened import LOG, device_of
from support.lab import BOOT_ID, needs_lab
from support.playbooks import play

pytestmark = needs_lab
PROGRAMS = "/usr/local/lib/edgelab-harden"
UPDATES = {"apt": "apt-get -y upgrade", "pacman": "pacman -Syu --noconfirm", "dnf": "dnf -y upgrade"}
# Freezes the update once it has replaced libc, and then loses that.
LOSE_LIBC = """
libc=$(realpath /usr/lib/*/libc.so.6) busybox={programs}/busybox spare={programs}/unfinished/files
setsid {update} >/dev/null 2>&1 &
until [ -e $spare$libc ] && [ -e $libc ] && ! [ $libc -ef $spare$libc ]; do $busybox sleep 0.1; done
kill -STOP -$!; $busybox rm $libc; $busybox sync
"""


@pytest.mark.parametrize("updater", UPDATES)
def test_a_guest_that_has_lost_libc_repairs_itself(tmp_path, updater):
    with device_of(tmp_path, updater=updater, update="quick" if updater == "apt" else "full") as device:
        assert "has a rescue" in device.harden()
        device.reboot()
        boot = device.site.ssh(BOOT_ID).stdout
        device.sh(LOSE_LIBC.format(programs=PROGRAMS, update=UPDATES[updater]))
        with device.site.console() as shows:
            device.cut()
            assert shows("edgelab rescue: put back", "Kernel panic") == "edgelab rescue: put back"
        device.wait_for_boot_after(boot)
        log = device.sh(LOG)
        print(log)
        assert ("does not run" in log, "repairs: rescue," in log, "NOT sound" in log) == (True, True, False)
        device.sh(f"{UPDATES[updater]} && test ! -e {PROGRAMS}/unfinished")
        assert "rescue" not in device.reboot()
        assert play(tmp_path, "recover", {"pi": device.site.vars}, "--check").returncode == 0


def test_a_panic_reboots_it_until_ten_boots_in_a_row_have_ended_early(tmp_path):
    armed = "cat /proc/sys/kernel/panic; systemctl show -p RuntimeWatchdogUSec --value"
    with device_of(tmp_path) as device:
        device.harden()
        assert device.sh(armed).split() == ["10", "1min"]
        device.reboot()
        boot = device.site.ssh(BOOT_ID).stdout
        device.sh("printf xxxxxxxxxx >/var/lib/edgelab-harden/short-boots; sync")
        with device.site.console() as shows:
            device.sh("systemd-run --on-active=1 --timer-property=AccuracySec=1 sh -c 'echo c >/proc/sysrq-trigger'")
            assert shows("Rebooting in 10 seconds", "[lab] reboot") == "Rebooting in 10 seconds"
        device.wait_for_boot_after(boot)
        assert (device.sh(armed).split(), "10 boots in a row ended early" in device.sh(LOG)) == (["0", "0"], True)
        device.reboot()
        assert device.sh(armed).split() == ["10", "1min"]
