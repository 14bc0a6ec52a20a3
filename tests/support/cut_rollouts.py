"""Cuts the power of a hardened guest in a rollout whose controller has died, and sees how that ends."""

import os
import signal
import time
from itertools import pairwise

from support.fleet import STATE
from support.lab import wait_until
from support.playbooks import start
from support.rollouts import kept_run

CONFIRM_SECONDS = 20
#: The step of each phase.
PHASES = {"installation": "installing", "wait": "installed", "rollback": "rolling_back"}
# By Debian's own tools, and none of the collection's scripts.
PACKAGES = """dpkg-query -W -f '${db:Status-Abbrev} ${Package} ${Version}\\n'; dpkg --audit; ls /var/lib/dpkg/updates
dpkg --verify libc6 libc-bin openssh-client openssh-server openssh-sftp-server | grep -v ' /usr/share/'
systemctl is-active ssh edge-app"""


def kill_controller_at(words, folder, hosts, options=""):
    """Starts a rollout of the run "tested", and kills it when it prints the words."""
    options = f"update_from=tested update_soak=5 update_confirm={CONFIRM_SECONDS} {options}"
    with start(folder, "update", hosts, "-e", options) as process:
        said = []
        for line in process.stdout:
            said.append(line)
            if words in line:
                os.killpg(process.pid, signal.SIGKILL)
                return
    raise AssertionError("".join(said))


def await_end(site, seconds=1200):
    """Returns the step at which the device has stopped by itself."""
    ask = f"cd {STATE}/rollout && test ! -e job && ls -d at-*"
    deadline = time.monotonic() + seconds
    while not (step := site.sudo(ask).stdout.strip()):
        assert time.monotonic() < deadline, site.sudo(f"ls {STATE}/rollout; tail -n 60 {STATE}/rollout/log")
        time.sleep(5)
    return step.removeprefix("at-")


def prepare(device):
    """Hardens the guest, and makes up a run that has tested its update. Returns its packages."""
    device.harden_and_prove()
    kept_run(device.folder, lambda script: device.site.as_root(script).stdout)
    return device.sh(PACKAGES)


def await_step(site, step):
    wait_until(lambda: site.sudo(f"until [ -e {STATE}/rollout/at-{step} ]; do sleep 0.5; done").returncode == 0)
    return time.monotonic()


def time_phases(device):
    """Returns the seconds that each phase takes with no cut."""
    kill_controller_at("pi: updating", device.folder, {"pi": device.site.vars})
    starts = [await_step(device.site, step) for step in (*PHASES.values(), "rewound")]
    assert await_end(device.site) == "rolled_back"
    return {phase: end - start for phase, (start, end) in zip(PHASES, pairwise(starts), strict=True)}


def cut_in(device, phase, seconds):
    """Cuts that long after the phase's start. Returns the step at which the device ended, and its packages then."""
    kill_controller_at("pi: updating", device.folder, {"pi": device.site.vars})
    await_step(device.site, PHASES[phase])
    time.sleep(seconds)
    device.cut()
    return await_end(device.site), device.site.sudo(PACKAGES).stdout
