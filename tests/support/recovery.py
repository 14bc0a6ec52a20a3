"""Recovers and hardens a container as the playbooks do, less Ansible."""

from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.shell import Result
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision import harden
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import ManagedDevice
from ansible_collections.edgelab.testbed.plugins.plugin_utils._recover.repair import Repairer
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report import health as health_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings import read_bench

BOOT = "sh /usr/local/lib/edgelab-harden/heal boot"
_HEAD = {"kind": "health", "time": "2027-01-01T00:00:00.000Z", "site": "site", "host": "pi", "distro": "debian"}


def shell_of(container):
    def shell(script):
        done = container.pipe(script)
        return Result(done.returncode, done.stdout.splitlines(), done.stderr)

    return shell


def recover(container, updater, *, check=False, restore=(), **variables):
    """Returns the device's health, and the table that the playbook prints."""
    repairer = Repairer(read_bench("pi", variables), updater, shell_of(container), print, restore)
    health = repairer.examine()
    if health.status == "damaged" and not check:
        health = repairer.repair(upgrade=False, reboots=False, reconnect=lambda: None)
    table = "\n".join(health_report.table([health.record(_HEAD)]))
    # pytest shows this when a test fails.
    print(*repairer.log, table, sep="\n")
    return health, table


def harden_directly(container, updater, boot="off"):
    """Writes the hooks and the self-repair, which a test then starts with BOOT."""
    container.sh("[ -e /usr/bin/systemctl ] || ln -sf /bin/true /usr/local/bin/systemctl")
    device = ManagedDevice(shell_of(container), lambda: None, print)
    files = harden.wanted_files(updater, False, harden.survey(device, updater)["dnf_plugins"], boot)
    harden.write_files(device, files, {})
