"""A fleet of containers with the real dpkg and apt, and no Python, for rollouts."""

import os
import shlex
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

from support.containers import Container, Image, podman
from support.playbooks import start
from support.plugs import wait_until
from support.provision import ssh_host_of
from support.rollouts import roll_out
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_QUICK

VERSIONS = "dpkg-query -W -f '${Version} ' bar foo other"
STATE = "/var/lib/edgelab-testbed"
WITH_SYSTEMD = replace(Image("trixie", "systemd dbus openssh-server iproute2 libcap2-bin"), script=APT_QUICK.script)

# Usage: add_to NAME_VERSION SCRIPT LINE; it makes the package anew. /tmp/NAME_VERSION is its tree.
ADD_TO = r"""add_to() {
    [ -d /tmp/$1 ] || dpkg-deb -R /srv/pool/$1.deb /tmp/$1
    [ -e /tmp/$1/DEBIAN/$2 ] || echo '#!/bin/sh' >/tmp/$1/DEBIAN/$2
    echo "$3" >>/tmp/$1/DEBIAN/$2; chmod 755 /tmp/$1/DEBIAN/$2; dpkg-deb -b /tmp/$1 /srv/pool/$1.deb
}"""
# Usage: unit FILE SETTING...
UNIT = r"""unit() {
    file=$1; shift; mkdir -p "${file%/*}"
    printf '%s\n' '[Service]' "$@" '[Install]' WantedBy=multi-user.target >"$file"
}"""
TOOLS = f"{APT_FIXTURES}\n{ADD_TO}\n{UNIT}\n"


def files_of(container):
    """Changes when any file does, but for the folders in which temporary files come and go."""
    return {it for it in Updater(container, "apt").fingerprint() if not it.startswith(("/tmp ", "/var ", "/var/tmp "))}


class Fleet(dict):
    """The containers by name, and their inventory in `hosts`."""

    def __init__(self, folder, stack, systemd=False):
        self.folder, self.stack, self.hosts, self.systemd = folder, stack, {}, systemd

    def add(self, name, script=":", image=None, **variables):
        image = image or (WITH_SYSTEMD if self.systemd else APT_QUICK)
        self[name] = self.stack.enter_context(Container(image, systemd=self.systemd))
        self[name].sh(TOOLS + script)
        self.hosts[name] = ssh_host_of(self[name], self.folder, **variables)
        return self[name]

    def use_real_ssh(self, name):
        """The real ssh and sshd, joined by a pipe. The owner's own settings share one connection among all logins."""
        key, config = self.folder / "key", self.folder / "ssh-config"
        subprocess.run(["ssh-keygen", "-q", "-N", "", "-t", "ed25519", "-f", key], check=True)
        public = key.with_suffix(".pub").read_text().strip()
        self[name].sh(f"mkdir -p /run/sshd /root/.ssh; echo '{public}' >/root/.ssh/authorized_keys")
        config.write_text(
            f"ProxyCommand {shlex.join(self[name].entrance())} /usr/sbin/sshd -i\nIdentityFile {key}\nUser root\n"
            f"UserKnownHostsFile {self.folder}/known\nStrictHostKeyChecking accept-new\nControlMaster auto\n"
        )
        self.hosts[name] = {"ansible_host": f"{name}.site.example", "ansible_ssh_common_args": f"-F {config}"}
        return ["ssh", "-n", "-F", config, "-oBatchMode=yes", f"{name}.site.example"]

    def use_jump_host(self, name, bytes_a_second, drop_after_bytes):
        """A second sshd in the container is the jump host, behind a bad link. Returns the file that lists the drops."""
        self.use_real_ssh(name)
        config, drops = self.folder / "ssh-config", self.folder / "drops"
        link = [sys.executable, "-I", Path(__file__).with_name("bad_link.py"), bytes_a_second, drop_after_bytes, drops]
        command, rest = config.read_text().removeprefix("ProxyCommand ").split("\n", 1)
        config.write_text(
            f"Host jump.site.example\nProxyCommand {shlex.join(map(str, link))} {command}\n"
            f"Host {name}.site.example\nHostName 127.0.0.1\nProxyJump jump.site.example\nHost *\n{rest}"
        )
        self[name].sh("/usr/sbin/sshd >/dev/null 2>&1")
        return drops

    def boot_anew(self, name):
        """A new container on what this one has written, as after a power cut."""
        old = self[name]
        image = podman("commit", "--quiet", old.name).stdout.strip()
        self.stack.callback(podman, "rmi", "--force", image, check=False)
        variables = {key: value for key, value in self.hosts[name].items() if not key.startswith("ansible_")}
        old.__exit__()
        self[name] = self.stack.enter_context(Container(image, systemd=True))
        self.hosts[name] = ssh_host_of(self[name], self.folder, **variables)
        return self[name]

    def roll_out(self, *arguments, **options):
        return roll_out(self.folder, self.hosts, *arguments, **options)

    def await_step(self, name, step):
        try:
            wait_until(lambda: self[name].pipe(f"test -e {STATE}/rollout/at-{step}").returncode == 0, 300)
        finally:
            print(self[name].pipe(f"cd {STATE}/rollout; ls; tail -n 40 log /run/edgelab-rollout/l*").stdout)

    def kill_controller_when(self, name, condition, how=signal.SIGTERM):
        with start(self.folder, "update", self.hosts, "-e", "update_from=tested update_soak=0") as process:
            wait_until(lambda: self[name].pipe(condition).returncode == 0, 300)
            os.killpg(process.pid, how)
        wait_until(
            lambda: how == signal.SIGTERM or self[name].pipe("test ! -e /run/edgelab-claim").returncode == 0, 100
        )
