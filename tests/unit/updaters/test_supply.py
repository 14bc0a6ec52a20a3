"""Under-voltage, as the examination and the benchmarks' sensors read it from planted files."""

import subprocess

import pytest
from support.playbooks import CHECKOUT

STAND_INS = """
have() { command -v "$1" >/dev/null; }; __have() { have "$1"; }; __note() { echo "$1"; }
vcgencmd() { echo "throttled=$BITS"; }; dmesg() { echo "$LOG"; }
"""


@pytest.mark.parametrize(
    ("alarm", "bits", "log", "since_boot", "now"),
    [
        (0, "0x0", "", False, "0"),
        (0, "0xe000e", "", False, "0"),
        (1, "0x0", "", True, "1"),
        (0, "0x50005", "", True, "1"),
        (0, "0x50000", "", True, "0"),
        (0, "error", "hwmon hwmon1: Undervoltage detected!", True, "0"),
        (0, "0x0", "Under-voltage detected! (0x00050005)", True, "0"),
    ],
)
def test_each_source_counts(tmp_path, alarm, bits, log, since_boot, now):
    for sensor, name, value in (("hwmon0", "ina219", 1), ("hwmon1", "rpi_volt", alarm)):
        (folder := tmp_path / "class/hwmon" / sensor).mkdir(parents=True)
        (folder / "name").write_text(f"{name}\n")
        (folder / "in0_lcrit_alarm").write_text(f"{value}\n")
    sources = [
        (CHECKOUT / "files" / name).read_text() for name in ("updaters/common/supply.sh", "measure/conditions.sh")
    ]
    command = ["env", f"SYS={tmp_path}", f"BITS={bits}", f"LOG={log}", "sh", "-c"]
    said = subprocess.check_output(
        [*command, "".join([STAND_INS, *sources, "__examine_supply; sensors"])], text=True
    ).split()
    assert ("under_voltage" in said, said[-1]) == (since_boot, now)
