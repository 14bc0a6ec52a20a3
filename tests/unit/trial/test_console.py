import os
from unittest import mock

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.shell import UnreachableError
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.boot import BootWatch
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.console import Transcript, recording
from ansible_collections.edgelab.testbed.plugins.plugin_utils._trial.recovery import Recovery
from support.plugs import wait_until

EARLIER = "[  OK  ] Reached target multi-user.target\npi login: \n"


@pytest.mark.parametrize(
    ("shown", "code"),
    [
        ("", "no_boot"),
        ("Read start4.elf bytes 0\r\nFirmware not found\r\n", "no_boot"),
        ("[    2.1] Kernel panic - not syncing: VFS: Unable to mount root fs\r\n", "kernel_panic"),
        ("You are in emergency mode. After logging in, type\n", "emergency_mode"),
        ("fsck exited with status code 4\n(initramfs) \x1b[6n", "emergency_mode"),
        ("[  OK  ] Reached target \x1b[0;1;39mMulti-User System\x1b[0m.\r\n", "booted_unreachable"),
        ("\0\0pi login: ", "booted_unreachable"),
        ("[    3.4] mmc0: Timeout waiting for hardware interrupt.\n", "boot_stalled"),
        ("pi login: \n[   99.1] reboot: Restarting system\n", "no_boot"),
    ],
)
def test_a_failed_boot_is_told_from_its_own_output_alone(tmp_path, shown, code):
    (tmp_path / "log").write_text(EARLIER + shown, newline="")
    assert Transcript(tmp_path / "log").diagnose(len(EARLIER)).code == code


def test_a_panic_that_ends_a_connection_is_named_though_the_console_is_silent_afterwards(tmp_path):
    def panic():
        (tmp_path / "log").write_text(EARLIER + "Kernel panic - not syncing: Fatal exception\n")
        raise UnreachableError("Connection timed out")

    (tmp_path / "log").write_text(EARLIER)
    link = mock.Mock(boot_id=lambda _: None)
    watch = BootWatch(link, None, 0, 1, 0, 1, print, Transcript(tmp_path / "log"))
    recovery = Recovery(mock.Mock(examine=panic), watch, 0, 0, print, mock.Mock())
    recovery.after_control("old boot")
    assert [finding.code for finding in recovery.evidence.other] == ["kernel_panic", "unreachable"]


def test_a_missing_adapter_is_not_taken_for_a_silent_device(tmp_path):
    with recording("/no/such/tty", tmp_path / "log") as transcript:
        wait_until(lambda: transcript.length)
        assert transcript.diagnose(transcript.length).code == "console_lost"


def test_a_serial_device_is_recorded(tmp_path):
    device, port = os.openpty()
    with recording(os.ttyname(port), tmp_path / "console.log") as transcript:
        wait_until(lambda: os.write(device, b"Kernel panic - not syncing\n") and transcript.length > 60)
        assert transcript.diagnose(0).code == "kernel_panic"


def test_a_dead_end_is_named_with_its_line_and_its_log(tmp_path):
    (tmp_path / "log").write_text(EARLIER + "You are in emergency mode.\n")
    transcript = Transcript(tmp_path / "log")
    assert transcript.dead_end(len(EARLIER)) == (
        f'the boot has stopped in emergency mode: "You are in emergency mode."; see {tmp_path}/log'
    )
    assert transcript.dead_end(transcript.length) is None


@pytest.mark.parametrize(
    ("shown", "has_halted"),
    [("[lab] no boot: vmlinuz is empty\n", True), ("[lab] halted\n[lab] power on\n", False), ("Kernel panic\n", False)],
)
def test_only_a_guest_that_is_not_running_has_halted(tmp_path, shown, has_halted):
    (tmp_path / "log").write_text(shown)
    assert Transcript(tmp_path / "log").has_halted(0) == has_halted
