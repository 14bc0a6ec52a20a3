import asyncio
import re
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import failed_boot
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.console import Console

REBOOT = "\r\n[lab] reboot\r\n"
SYSTEMD = "\x1b[0;1;39mWelcome to \x1b[0mDebian!\r\n"
PANIC = "[    2.1] Kernel panic - not syncing: Attempted to kill init!\r\n"
NO_ROOT = "Gave up waiting for root file system device.\r\nALERT!  LABEL=x does not exist.\r\n(initramfs) \x1b[6n"
EMERGENCY = (
    f"{SYSTEMD}[\x1b[0;1;31m TIME \x1b[0m] Timed out waiting for device dev-sda1.device.\r\n"
    + "".join(f"[  OK  ] Stopped unit {number}.\r\n" for number in range(50))
    + "You are in emergency mode.\r\nPress Enter to continue.\r\n"
)


@pytest.fixture(autouse=True)
def _quick_and_private(monkeypatch, tmp_path):
    monkeypatch.setattr(failed_boot, "DEAD_END_SECONDS", 0.02)
    monkeypatch.setattr(failed_boot, "_POLL_SECONDS", 0.01)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))


def diagnosis(shown, earlier=""):
    async def watch():
        console = Console()
        console.write(earlier.encode())
        watching = asyncio.create_task(failed_boot.await_dead_end(console))
        await asyncio.sleep(0)
        console.write(shown.encode())
        for _ in range(30):
            await asyncio.sleep(0.01)
        return watching.result() if watching.done() else None

    return asyncio.run(watch())


@pytest.mark.parametrize(
    ("shown", "cause"),
    [
        (PANIC, "the kernel has panicked"),
        (NO_ROOT, "the root filesystem was not found"),
        ("Kernel panic - not syncing: VFS: Unable to mount root fs\n", "the root filesystem was not found"),
        (EMERGENCY, "the boot has stopped in emergency mode"),
        (REBOOT * 3, "it has reset 3 times in a row"),
        ((PANIC + REBOOT) * 3, "it has reset 3 times in a row, and the kernel has panicked"),
        ((SYSTEMD + REBOOT) * 6, "it has reset 6 times in a row"),
    ],
)
def test_a_boot_that_cannot_succeed_is_named(shown, cause):
    assert diagnosis(shown) == cause


@pytest.mark.parametrize("shown", [SYSTEMD, PANIC + REBOOT + SYSTEMD, REBOOT + (SYSTEMD + REBOOT) * 3])
def test_a_slow_boot_a_fallback_and_a_first_boots_own_restarts_are_waited_for(shown):
    assert diagnosis(shown) is None


def test_earlier_boots_do_not_count():
    assert diagnosis(SYSTEMD, earlier=REBOOT * 9) is None
    assert diagnosis(SYSTEMD, earlier=f"{PANIC}\r\n[lab] power on\r\n") is None


def test_the_error_has_the_first_failure_the_last_lines_and_the_whole_log():
    console = Console()
    console.write(EMERGENCY.encode())
    message = str(failed_boot.failed_boot_error(console, "No boot."))
    assert message.splitlines()[1] == "[ TIME ] Timed out waiting for device dev-sda1.device."
    assert message.endswith("You are in emergency mode.\nPress Enter to continue.")
    assert Path(re.search(r"is in (\S+\.log)", message)[1]).read_bytes() == EMERGENCY.encode()
