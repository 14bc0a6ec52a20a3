"""The weekly routine, by the commands of the example CI files, from a lab bench to the rehearsal fleet."""

import json
import subprocess

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import cache_root
from support.ci_files import FOLDER, GITLAB_SCRIPTS
from support.lab import needs_lab
from support.playbooks import CHECKOUT, environment, only_run, play, valid_records

pytestmark = needs_lab


def job(folder, script, **variables):
    """Runs a job's script as both services do."""
    settings = {"BENCH": "bench.json", "FLEET": str(CHECKOUT / "inventories/lab-fleet"), "PARTS": "2", "WEEK": "1"}
    settings |= {
        "HOME": str(folder),
        "XDG_STATE_HOME": str(folder / "state"),
        "XDG_CACHE_HOME": str(cache_root().parent),
    }
    command, env = ["bash", "-eo", "pipefail", "-c", script], environment(**settings | variables)
    return subprocess.run(command, cwd=folder, env=env, stdin=subprocess.DEVNULL, timeout=3600).returncode


@pytest.fixture(scope="module")
def week(tmp_path_factory):
    """The folder in which both parts of the test have run."""
    folder = tmp_path_factory.mktemp("week")
    bench = yaml.safe_load((FOLDER / "bench.yml").read_text())
    lab = bench["testbed"]["hosts"]["product"]["testbed_lab"]
    del lab["image"], lab["capture_update"]
    bench["testbed"]["vars"] |= {"resilience_trials": 1, "resilience_phase": "install"}
    (folder / "bench.json").write_text(json.dumps(bench))
    assert job(folder, GITLAB_SCRIPTS["last-week"]) == 0
    assert job(folder, GITLAB_SCRIPTS["test"], PART="1") == 0
    assert job(folder, GITLAB_SCRIPTS["gate"]) != 0
    assert job(folder, GITLAB_SCRIPTS["test"], PART="2") == 0
    return folder


def test_the_fleet_is_hardened_and_updated_and_the_next_week_starts_from_there(week, capfd):
    assert job(week, GITLAB_SCRIPTS["gate"]) == 0
    assert job(week, 'ansible-playbook edgelab.testbed.harden -i "$FLEET"') == 0
    assert job(week, GITLAB_SCRIPTS["roll-out"]) == 0
    assert json.loads((week / "rollout/summary.json").read_text())["update"]["updated"] == 3
    assert "with 2 of 2 trials clean" in capfd.readouterr().out
    assert job(week, GITLAB_SCRIPTS["status"]) == 0
    seen = [(it["condition"]["hardened"], it["patch_level"]["tested_run"]) for it in valid_records(week / "status")]
    assert seen == [(True, "week-1")] * 3

    # The built-in guest has only that one update.
    assert job(week, GITLAB_SCRIPTS["last-week"]) == 0
    assert job(week, GITLAB_SCRIPTS["test"], PART="1", WEEK="2") != 0
    assert "No update is pending" in capfd.readouterr().out
    kept = [sorted(it.name for it in (week / name / "part-1/packages").iterdir()) for name in ("week-1", "week-2")]
    assert kept[0] == kept[1]

    reset = 'rm -r state/edgelab-testbed/lab/fleet-2*; ansible-playbook edgelab.testbed.status -i "$FLEET" -l fleet-2'
    assert job(week, reset) == 0
    (fresh,) = valid_records(only_run(week))
    assert (fresh["condition"]["hardened"], fresh["patch_level"]["tested_run"]) == (False, None)


def test_an_earlier_runs_packages_are_tested_again_whatever_the_sources_offer(week, tmp_path):
    (tmp_path / "no_sources/tasks").mkdir(parents=True)
    task = {"ansible.builtin.raw": "rm -rf /etc/apt/sources.list /etc/apt/sources.list.d/*", "become": True}
    (tmp_path / "no_sources/tasks/main.yml").write_text(json.dumps([task]))
    host = {"testbed_lab": {"update_source": str(week / "week-1/part-1/packages")}, "testbed_allow_power_cut": True}
    host |= {"testbed_prepare": [str(tmp_path / "no_sources")], "resilience_trials": 1, "resilience_phase": "download"}
    result = play(tmp_path, "resilience", {"again": host})
    print(result.stdout)
    first, again = (
        next(it for it in valid_records(run) if it["kind"] == "control")
        for run in (week / "week-1/part-1", only_run(tmp_path))
    )
    assert (again["outcome"], again["conditions"]["update"]) == ("clean", first["conditions"]["update"])
