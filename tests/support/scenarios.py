"""Runs a molecule scenario."""

import os
import subprocess
import sys
import uuid
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
SLOW = ["debian", "managers", "measure"]
QUICK = sorted({path.parent.name for path in CHECKOUT.glob("molecule/*/molecule.yml")} - set(SLOW))


def run_scenario(scenario, tmp_path):
    # An installed copy that cannot work, so that a pass proves that the checkout was used.
    stale = tmp_path / "collections/ansible_collections/edgelab/testbed/plugins"
    stale.mkdir(parents=True)
    (stale / "__init__.py").write_text("raise ImportError('a stale copy of the collection was used')")
    environment = {name: value for name, value in os.environ.items() if not name.startswith(("ANSIBLE_", "PYTEST_"))}
    environment |= {
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        "NO_COLOR": "1",
        "ANSIBLE_HOME": str(tmp_path),
        "TESTBED_CONTAINER_SUFFIX": f"-{uuid.uuid4().hex[:8]}",
    }
    # Outside a git clone molecule does not find the shared settings by itself.
    command = ["molecule", "--base-config", ".config/molecule/config.yml", "test", "--scenario-name", scenario]
    result = subprocess.run(
        command, cwd=CHECKOUT, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=1800
    )
    assert result.returncode == 0, result.stdout + result.stderr
    # Molecule passes when it finds no tests to verify with.
    assert " passed" in result.stdout, result.stdout + result.stderr
