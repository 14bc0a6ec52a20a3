"""The check of a first Pi, on the apt guest. The guest is rewound between trials, as a real Pi is."""

import json

from support.lab import needs_lab
from support.playbooks import CHECKOUT, play, valid_records

pytestmark = needs_lab


def test_one_command_tries_the_boot_files_cuts_the_power_and_leaves_a_shareable_folder(tmp_path):
    host = {
        "testbed_lab": {"updater": "apt", "update": "quick"},
        "testbed_allow_power_cut": True,
        "testbed_restore": "rewind",
        "testbed_run": "kitchen-run",
    }
    playbook = CHECKOUT / "examples/check_first_pi.yml"
    result = play(tmp_path, playbook, {"kitchen-pi": host}, "-e", "resilience_trials=1", seconds=3600)
    assert result.returncode == 0, result.stdout
    assert "after a power cycle" in result.stdout
    assert "so that harden_boot has its try" in result.stdout

    (folder,) = (tmp_path / "results/shareable").iterdir()
    plan, control, *trials, health = records = valid_records(folder)
    assert [word for word in ("kitchen", str(tmp_path), "127.0.0.1") if word in json.dumps(records)] == []
    assert plan["prepare"] == ["edgelab.testbed.harden"]
    assert control["outcome"] == "clean"
    assert control["conditions"]["hardened"]
    assert trials[-1]["cut"]["actual"]
    assert health["condition"]["kept_boot_files"] == "selected"

    report = play(tmp_path, "report", {}, "-e", f"report_inputs={folder}", "-e", f"report_dir={tmp_path / 'report'}")
    assert report.returncode == 0, report.stdout
    assert json.loads((tmp_path / "report/summary.json").read_text())["resilience"]["pi-1"]["trials"] == 1
