"""What was written against a release goes on working, and its results still open."""

import json
import re
import subprocess

import pytest
import yaml
from ansible_collections.edgelab.testbed.plugins.plugin_utils._variables import DECLARATIONS
from support.containers import IMAGES, Container
from support.playbooks import CHECKOUT, TOOLS, environment, play
from support.provision import host_of, needs_podman
from support.records import SAMPLE
from support.simulated import SimulatedDevice

RELEASED = CHECKOUT / "tests/data/released"
NAMES = yaml.safe_load((RELEASED / "names.yml").read_text())
PATHS = {
    "playbooks": "playbooks/{}.yml",
    "roles": "roles/{}/tasks/main.yml",
    "callbacks": "plugins/callback/{}.py",
    "inventories": "inventories/{}/hosts.yml",
}


def test_every_public_name_is_still_there():
    paths = [CHECKOUT / pattern.format(name) for kind, pattern in PATHS.items() for name in NAMES[kind]]
    assert [path for path in paths if not path.exists()] == []
    assert set(NAMES["variables"]) <= set(DECLARATIONS)
    assert set(NAMES["make_targets"]) <= set(re.findall(r"(?m)^([\w-]+):", (CHECKOUT / "Makefile").read_text()))


@pytest.mark.parametrize("module", NAMES["modules"])
def test_a_module_keeps_its_options_and_return_values(module):
    command = [TOOLS / "ansible-doc", "--json", f"edgelab.testbed.{module}"]
    done = subprocess.run(command, env=environment(), stdin=subprocess.DEVNULL, capture_output=True, check=True)
    (described,) = json.loads(done.stdout).values()
    assert set(NAMES["modules"][module]["options"]) <= set(described["doc"]["options"])
    assert set(NAMES["modules"][module]["returns"]) <= set(described["return"])


def test_a_users_playbook_cuts_the_power_reads_the_facts_and_reports_on_old_results(tmp_path):
    inventory = {
        "testbed_label": "gateway",
        "testbed_site": "harbour",
        "testbed_distro": "debian",
        "testbed_updater": "apt",
        "testbed_checks": ["true"],
        "testbed_results_dir": str(tmp_path / "kept"),
        "testbed_run": "nightly",
        "resilience_phase": "install",
        "resilience_seed": 7,
        "resilience_boot_attempts": 1,
        "resilience_min_clean_rate": 0,
        "report_inputs": [str(tmp_path / "kept/nightly"), str(SAMPLE)],
        "report_dir": str(tmp_path / "report"),
    }
    with SimulatedDevice(tmp_path / "pi", damage=["finding dpkg_interrupted cut"], retry="fails") as device:
        result = play(tmp_path, RELEASED / "trials.yml", {"pi": device.variables}, "-e", json.dumps(inventory))
    assert result.returncode == 0, result.stdout
    summary = json.loads((tmp_path / "report/summary.json").read_text())
    assert [summary["resilience"][label]["trials"] for label in ("gateway", "lab-apt")] == [1, 3]
    assert summary["resilience"]["gateway"]["gate"] == {"min_clean_rate": 0, "passed": True}


@needs_podman
def test_a_users_playbook_checks_the_roles_on_a_device_without_python(tmp_path):
    with Container(IMAGES["debian-13"]) as container:
        result = play(tmp_path, RELEASED / "roles.yml", {"pi": host_of(container)}, "--check")
        assert (result.returncode, container.sh("command -v python3 || echo none")) == (0, "none"), result.stdout
