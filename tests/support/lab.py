"""Starts lab devices through the role, and reaches them only through the variables that it sets."""

import asyncio
import json
import os
import shlex
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab import arch
from kasa import Device, DeviceConfig

ROOT = Path(__file__).parents[2]
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
VARIABLES = [
    *("ansible_host", "ansible_port", "ansible_user", "ansible_ssh_private_key_file", "ansible_ssh_common_args"),
    *("ansible_become_password", "testbed_power", "testbed_console", "testbed_restore"),
]
PLAYBOOK = """
- hosts: all
  strategy: free
  gather_facts: false
  tasks:
    - include_role: {name: edgelab.testbed._lab}
    - include_role: {name: edgelab.testbed._lab}
    - copy:
        content: "{{ dict(names | zip(query('vars', *names))) | to_json }}"
        dest: "{{ playbook_dir }}/{{ inventory_hostname }}.json"
      delegate_to: localhost
      no_log: true
    - wait_for: {path: "{{ playbook_dir }}/finish", timeout: 14400}
      delegate_to: localhost
"""

needs_lab = pytest.mark.skipif(
    not (shutil.which("mmdebstrap") and shutil.which(arch.host_arch().qemu)), reason="mmdebstrap or QEMU is missing"
)


def wait_until(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.2)


class Site:
    def __init__(self, file):
        self.vars = json.loads(file.read_text())

    def ssh_command(self, command):
        argv = ["ssh", *shlex.split(self.vars["ansible_ssh_common_args"]), "-oBatchMode=yes", "-oConnectTimeout=5"]
        argv += ["-i", self.vars["ansible_ssh_private_key_file"], "-p", str(self.vars["ansible_port"])]
        return [*argv, "-l", self.vars["ansible_user"], self.vars["ansible_host"], command]

    def ssh(self, command, stdin=""):
        return subprocess.run(
            self.ssh_command(command), input=stdin, capture_output=True, text=True, timeout=1800, check=False
        )

    def sudo(self, command):
        if self.vars["ansible_user"] == "root":
            return self.ssh(command)
        return self.ssh(f"sudo -S sh -c {shlex.quote(command)}", self.vars["ansible_become_password"] + "\n")

    def as_root(self, script):
        """For a script that is too long for a command line."""
        return self.ssh("sudo -S sh -s", f"{self.vars['ansible_become_password']}\n{script}")

    def plug(self, method="update"):
        async def call():
            power = self.vars["testbed_power"]
            plug = await Device.connect(config=DeviceConfig(power["host"], port_override=power["port"]))
            await getattr(plug, method)()
            await plug.update()
            await plug.disconnect()
            return plug.is_on

        return asyncio.run(call())

    def restore(self):
        subprocess.run(self.vars["testbed_restore"]["command"], shell=True, check=True, timeout=180)

    def restored(self):
        self.restore()
        wait_until(lambda: self.ssh("true").returncode == 0)
        return self

    @contextmanager
    def awaiting_new_boot(self):
        old = self.ssh(BOOT_ID).stdout
        yield
        wait_until(lambda: self.ssh(BOOT_ID).stdout not in ("", old), 900)

    def reboot(self):
        with self.awaiting_new_boot():
            self.sudo("systemctl --no-block reboot")

    def power_cycle(self):
        with self.awaiting_new_boot():
            self.plug("turn_off")
            self.plug("turn_on")

    @contextmanager
    def console(self):
        host, port = self.vars["testbed_console"].split(":")
        with socket.create_connection((host, int(port)), 180) as link, link.makefile(errors="replace") as lines:
            # Returns whichever of the texts shows first.
            yield lambda *texts: next((text for line in lines for text in texts if text in line), None)


class Run:
    """An ansible-playbook that keeps its devices until it is told to finish."""

    def __init__(self, folder, hosts):
        self.folder = folder
        self.log = folder / "log"
        (folder / "tmp").mkdir()
        (folder / "play.yml").write_text(PLAYBOOK)
        (folder / "ansible.cfg").write_text("[defaults]\ninternal_poll_interval = 0.05\n")
        (folder / "hosts.json").write_text(json.dumps({"all": {"hosts": hosts, "vars": {"names": VARIABLES}}}))
        with self.log.open("w") as log:
            self.process = subprocess.Popen(
                [Path(sys.executable).with_name("ansible-playbook"), "-vvv", "-i", "hosts.json", "play.yml"],
                cwd=folder,
                env={**os.environ, "ANSIBLE_COLLECTIONS_PATH": str(ROOT / "collections"), "TMPDIR": f"{folder}/tmp"},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def site(self, host):
        file = self.folder / f"{host}.json"
        wait_until(lambda: file.exists() or self.process.poll() is not None or "fatal:" in self.log.read_text(), 1800)
        assert file.exists(), self.log.read_text()
        return Site(file)

    def device_folders(self):
        return list((self.folder / "tmp").glob("edgelab-lab-*"))

    def device_processes(self, folders=None):
        """The supervisors and their QEMUs, which work in the devices' folders, by process id."""
        found, folders = {}, folders or self.device_folders()
        for process in Path("/proc").glob("[0-9]*"):
            with suppress(OSError):
                if (process / "cwd").readlink() in folders:
                    found[int(process.name)] = (process / "cmdline").read_text()
        return found

    def qemus(self):
        return [command for command in self.device_processes().values() if command.startswith("qemu")]

    def close(self):
        (self.folder / "finish").touch()
        self.process.terminate()
        self.process.wait(60)
