"""A real guest as a site: preflight, and a run that is killed while the power is off."""

import json
import os
import shlex
import signal
import sys
from contextlib import closing
from pathlib import Path

import pytest
from support.lab import BOOT_ID, Run, needs_lab, wait_until
from support.playbooks import only_run, play, start, valid_records

pytestmark = needs_lab
CONSENT = {"testbed_allow_power_cut": True}


@pytest.fixture
def site(tmp_path_factory):
    with closing(Run(tmp_path_factory.mktemp("lab"), {"one": {"testbed_lab": {}}})) as run:
        yield run.site("one")


def test_preflight_proves_the_wiring_and_leaves_the_update_pending(site, tmp_path):
    before = site.ssh(BOOT_ID).stdout
    result = play(tmp_path, "preflight", {"pi": site.vars | CONSENT})
    assert result.returncode == 0, result.stdout
    assert "\npi: ok:" in result.stdout
    assert all(it in result.stdout for it in ("'one'", "5 packages pending", "meter 3.", "after a power cycle"))
    assert site.ssh(BOOT_ID).stdout != before
    assert site.sudo("ls /var/lib/edgelab-testbed; apt-get -s full-upgrade | grep -c ^Inst").stdout == "5\n"


def test_a_cut_by_command_still_counts_after_the_controller_is_killed(site, tmp_path):
    plug = site.vars["testbed_power"]
    kasa = (
        f"{shlex.quote(str(Path(sys.executable).with_name('kasa')))} --host 127.0.0.1 --port {plug['port']} --type plug"
    )
    commands = {"on_command": f"{kasa} on", "off_command": f"{kasa} off", "timeout": 60}
    commands["state_command"] = f"{kasa} state | grep 'Device state'"
    hosts = {"pi": site.vars | CONSENT | {"testbed_power": commands, "testbed_run": "night", "resilience_trials": 1}}
    intent = tmp_path / "results/night/logs/pi/trial-001/intent.json"
    with start(tmp_path, "resilience", hosts, "-e", "resilience_window=0.5,0.5") as process:
        wait_until(
            lambda: process.poll() is not None or (intent.exists() and "cut" in json.loads(intent.read_text())), 1800
        )
        assert process.poll() is None, process.stdout.read()
        os.killpg(process.pid, signal.SIGKILL)
    wait_until(lambda: site.ssh("true").returncode == 0, 900)
    result = play(tmp_path, "resilience", hosts, "-e", "resilience_resume=true")
    (trial,) = (record for record in valid_records(only_run(tmp_path)) if record["kind"] == "trial")
    assert (result.returncode, trial["resumed"], trial["outcome"]) == (0, True, "needs_repair"), result.stdout
    assert "dpkg_interrupted" in [finding["code"] for finding in trial["findings"]]
