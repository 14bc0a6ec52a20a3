"""Recovers and hardens a container as the playbooks do, less Ansible."""

from types import SimpleNamespace

import yaml
from ansible_collections.edgelab.testbed.plugins.plugin_utils._device.shell import Result
from ansible_collections.edgelab.testbed.plugins.plugin_utils._harden.files import wanted_files, write_changed_files
from ansible_collections.edgelab.testbed.plugins.plugin_utils._harden.survey import survey_hardening
from ansible_collections.edgelab.testbed.plugins.plugin_utils._paths import ROLES
from ansible_collections.edgelab.testbed.plugins.plugin_utils._provision.device import ManagedDevice
from ansible_collections.edgelab.testbed.plugins.plugin_utils._recover.options import read_options
from ansible_collections.edgelab.testbed.plugins.plugin_utils._recover.repair import Repairer
from ansible_collections.edgelab.testbed.plugins.plugin_utils._report import health as health_report
from ansible_collections.edgelab.testbed.plugins.plugin_utils._settings.bench import read_bench

HARDEN_FILES = ROLES / "harden/files"
BOOT = "sh /usr/local/lib/edgelab-harden/heal boot"
_HEAD = {"kind": "health", "time": "2027-01-01T00:00:00.000Z", "site": "site", "host": "pi", "distro": "debian"}


def shell_of(container):
    def shell(script):
        done = container.pipe(script)
        return Result(done.returncode, done.stdout.splitlines(), done.stderr)

    return shell


def recover(container, updater, *, check=False, restore=(), **variables):
    """Returns the device's health, and the table that the playbook prints."""
    connection, log = SimpleNamespace(shell=shell_of(container), reconnect=lambda: None), []
    options = read_options({"recover_restore": list(restore)})
    repairer = Repairer(read_bench("pi", variables), options, updater, connection, print, log)
    health = repairer.examine()
    if health.status == "damaged" and not check:
        health = repairer.repair()
    table = "\n".join(health_report.table([health.record(_HEAD)]))
    # pytest shows this when a test fails.
    print(*log, table, sep="\n")
    return health, table


def harden_directly(container, updater, *more_parts):
    """Writes the hooks and the self-repair, which a test then starts with BOOT."""
    container.sh("[ -e /usr/bin/systemctl ] || ln -sf /bin/true /usr/local/bin/systemctl")
    device = ManagedDevice(shell_of(container), lambda: None, print)
    parts = yaml.safe_load((ROLES / "harden/vars/main.yml").read_text())["__harden_parts"]
    chosen = [parts[name] for name in ("self_repair", *more_parts)]
    files = wanted_files(HARDEN_FILES, chosen, survey_hardening(device, HARDEN_FILES, updater))
    write_changed_files(device, HARDEN_FILES, files, {}, [])
