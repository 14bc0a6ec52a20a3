"""The built-in guest for arm64. On any other host it is built and run under emulation."""

import asyncio
import shutil
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import cache, image, qemu
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.arch import BY_NAME
from support.lab import needs_lab
from support.playbooks import only_run, play, valid_records

ARM64 = BY_NAME["arm64"]
HOSTS = {"arm": {"testbed_lab": {"arch": "arm64"}, "testbed_allow_power_cut": True, "resilience_trials": 1}}


def runs_arm64_programs():
    if ARM64.is_native:
        return True
    return shutil.which("arch-test") and not subprocess.run(["arch-test", "arm64"], check=False).returncode


pytestmark = [
    needs_lab,
    pytest.mark.skipif(not shutil.which(ARM64.qemu), reason=f"{ARM64.qemu} is missing"),
    pytest.mark.skipif(not runs_arm64_programs(), reason="qemu-user-static is not registered with binfmt_misc"),
]


def test_a_control_and_a_trial(tmp_path):
    result = play(tmp_path, "resilience", HOSTS)
    assert result.returncode == 0, result.stdout
    records = [record for record in valid_records(only_run(tmp_path)) if record["kind"] in ("control", "trial")]
    assert (records[0]["outcome"], records[-1]["kind"]) == ("clean", "trial")
    assert records[-1]["outcome"] in ("clean", "needs_repair", "silent_damage")
    base = cache.cache_root() / ("base" if ARM64.is_native else "base-arm64") / image.base_key(ARM64)
    assert asyncio.run(qemu.runs_a_kernel(qemu.Hardware(ARM64, "tcg"), base / "kernel", timeout=180))
