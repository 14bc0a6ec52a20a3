"""Containers that are dressed as a distro, and provisioned directly or through Ansible."""

import json
import subprocess

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import Device
from support.containers import MISSING_TOOLS
from support.playbooks import CHECKOUT, TOOLS, environment

needs_podman = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
DRESS = (CHECKOUT / "molecule/shared/dress.sh").read_text()


def device_of(container, check_mode=False):
    """What it would tell the user is in its attribute `told`."""

    def shell(script):
        result = container.pipe(f"{{\n{script}\n}} </dev/null")
        return result.returncode, result.stdout.splitlines(), result.stderr

    told = []
    device = Device(shell, lambda: None, told.append, check_mode)
    device.told = told
    return device


def host_of(container, **variables):
    connection = {"ansible_connection": "containers.podman.podman", "ansible_user": "root"}
    return {**connection, "ansible_host": container.name, **variables}


def play_tasks(folder, hosts, tasks):
    """As in a user's own playbook, with no facts and no become."""
    (folder / "play.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    command = [TOOLS / "ansible-playbook", "-i", "hosts.json", "play.json"]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=folder, env=environment(), text=True, timeout=3600, **streams)


def role(name, **variables):
    return {"include_role": {"name": f"edgelab.testbed.{name}"}, "vars": variables}
