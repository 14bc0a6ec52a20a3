"""Containers that are dressed as a distro, and provisioned directly or through Ansible."""

import json
import shlex
import subprocess
import tempfile
from contextlib import contextmanager
from itertools import takewhile
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils import _distros
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.shell import Result
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import ManagedDevice
from support.containers import IMAGES, MISSING_TOOLS, Container
from support.playbooks import CHECKOUT, TOOLS, environment

needs_podman = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")
NO_SYSTEMD = "mkdir -p /run/systemd/system; ln -sf /bin/true /usr/local/bin/systemctl"
GONE = {"ansible_host": "127.0.0.1", "ansible_ssh_executable": "/bin/false"}
UNCHANGED = "changed=0 "
END = "-- end of part --"
DRESS = (CHECKOUT / "molecule/shared/dress.sh").read_text()


def device_of(container):
    """One shell serves all its scripts, since podman is slow to start. It ends with the container."""
    command = ["podman", "exec", "-i", container.name, "sh"]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)

    def part():
        return "".join(takewhile(lambda line: line != f"{END}\n", process.stdout)).removesuffix("\n")

    def shell(script):
        process.stdin.write(
            # An updater's script is too long to be an argument.
            f"printf %s {shlex.quote(script)} >/tmp/script; timeout 600 sh /tmp/script </dev/null 2>/tmp/errors\n"
            f"printf '\\n{END}\\n%s' $? \"$(cat /tmp/errors)\" ''\n"
        )
        process.stdin.flush()
        output, status, stderr = part(), part(), part()
        return Result(int(status), output.splitlines(), stderr)

    return ManagedDevice(shell, disconnect=lambda: None, tell=print)


def holding(lock):
    """A script that starts a process which holds the lock as a package manager would, and prints its id."""
    take = f"echo $$ >{lock}" if lock.endswith(".pid") else ":"
    return (
        f"mkdir -p $(dirname {lock}); ready=$(mktemp -u); mkfifo $ready\n"
        f"flock --no-fork {lock} sh -c '{take}; echo $$ >$0; exec sleep 999' $ready >/dev/null 2>&1 &\n"
        "timeout 60 cat $ready"
    )


def host_of(container, **variables):
    connection = {"ansible_connection": "containers.podman.podman", "ansible_user": "root"}
    return {**connection, "ansible_host": container.name, **variables}


def play_tasks(folder, hosts, tasks, *arguments):
    """As in a user's own playbook, with no facts and no become."""
    (folder / "play.json").write_text(json.dumps([{"hosts": "all", "gather_facts": False, "tasks": tasks}]))
    (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts}}))
    command = [TOOLS / "ansible-playbook", "-i", "hosts.json", "play.json", *arguments]
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    return subprocess.run(command, cwd=folder, env=environment(), text=True, timeout=3600, **streams)


def role(name, **variables):
    return {"include_role": {"name": f"edgelab.testbed.{name}"}, "vars": variables}


def ssh_host_of(container, folder, user="root", **variables):
    """Ansible's own ssh plugin, which runs a module in one step. Only the ssh program is a stand-in."""
    ssh = folder / f"ssh-{container.name}-{user}"
    ssh.write_text(f'#!/bin/sh\nfor last; do :; done; exec {shlex.join(container.entrance(user))} sh -c "$last"\n')
    ssh.chmod(0o755)
    settings = {"executable": str(ssh), "args": "-C", "transfer_method": "piped", "pipelining": True}
    ssh_settings = {f"ansible_ssh_{name}": value for name, value in settings.items()}
    return {"ansible_host": "127.0.0.1", "ansible_user": user, **ssh_settings, **variables}


def apply(container, name, *arguments, succeeds=True, **variables):
    """Applies a role, and returns the output."""
    with tempfile.TemporaryDirectory() as folder:
        hosts = {"pi": ssh_host_of(container, Path(folder))}
        result = play_tasks(Path(folder), hosts, [role(name, **variables)], *arguments)
    assert (result.returncode == 0) == succeeds, result.stdout
    return result.stdout


def refusal(container, name, **variables):
    return apply(container, name, succeeds=False, **variables)


@contextmanager
def dressed(name, more=""):
    """A container that has Python, the distro's package manager and tiny packages for it."""
    image = "debian-13-python" if _distros.load(name)["updater"] == "apt" else "debian-13-managers"
    with Container(IMAGES[image]) as container:
        container.sh(f"{DRESS}\nrm /etc/apt/sources.list; as_{name}\n{more}")
        yield container
