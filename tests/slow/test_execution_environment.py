"""The example execution environment, built on a Debian 13 that is made here, runs a job from ansible-runner."""

import json
import shutil
import subprocess
import uuid

import pytest
from support.containers import IMAGES, MISSING_TOOLS, RUN, podman
from support.playbooks import CHECKOUT, environment
from support.plugs import EmulatedPlug

pytestmark = pytest.mark.skipif(bool(MISSING_TOOLS), reason=f"missing: {MISSING_TOOLS}")
# pip is to trust whom this machine trusts.
TRUST = "--volume=/etc/ssl/certs/ca-certificates.crt:/run/trusted.crt:ro --volume={}:/etc/pip.conf:ro"


def shell(folder, command):
    done = subprocess.run(command, shell=True, cwd=folder, env=environment(False), capture_output=True, text=True)
    assert done.returncode == 0, (done.stdout + done.stderr)[-3000:]
    return done.stdout


@pytest.fixture
def image(tmp_path):
    name, base = f"localhost/edgelab-ee:{uuid.uuid4().hex}", IMAGES["debian-13"].build()
    shutil.copy(CHECKOUT / "examples/execution-environment.yml", tmp_path)
    shell(CHECKOUT, f"ansible-galaxy collection build --output-path {tmp_path}")
    (tmp_path / "pip.conf").write_text("[global]\ncert = /run/trusted.crt\n")
    options = " ".join([*RUN[1:], "--network=host", "--layers=false", TRUST.format(tmp_path / "pip.conf")])
    shell(
        tmp_path,
        f"ansible-builder build -v3 -t {name} --build-arg EE_BASE_IMAGE={base} --extra-build-cli-args='{options}'",
    )
    yield name
    podman("rmi", "--force", name)


def test_a_worker_in_the_image_switches_a_plug_and_writes_a_report(image, tmp_path):
    project = tmp_path / "job/project"
    project.mkdir(parents=True)
    shutil.copy(CHECKOUT / "examples/guihard-2025.csv", project)
    with EmulatedPlug() as plug:
        cycle = {"edgelab.testbed.smart_plug": plug.options | {"state": "cycled", "off_seconds": 1}}
        report = {"import_playbook": "edgelab.testbed.report", "vars": {"report_inputs": "guihard-2025.csv"}}
        (project / "job.yml").write_text(json.dumps([{"hosts": "localhost", "tasks": [cycle]}, report]))
        worker = f"podman {' '.join(RUN)} --rm -i --network=host {image} ansible-runner worker"
        output = shell(tmp_path, f"ansible-runner transmit job -p job.yml | {worker} | ansible-runner process job")
        assert plug.switched == [False, True], output
    assert next((tmp_path / "job/artifacts").glob("**/status")).read_text() == "successful", output
    assert "NixOS" in next((tmp_path / "job/artifacts").glob("**/report.html")).read_text()
