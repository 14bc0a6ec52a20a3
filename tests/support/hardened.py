"""A lab guest to which harden_boot is applied."""

from contextlib import closing, contextmanager

from ansible_collections.edgelab.testbed.plugins.plugin_utils._lab.firmware import boot_partition
from support.fat_sweep import what_boots
from support.lab import BOOT_ID, Run, wait_until
from support.playbooks import play

LOG = "cat /var/lib/edgelab-harden/log 2>/dev/null || true"


class Device:
    def __init__(self, run, folder, updater):
        self.site, self.folder = run.site("pi"), folder
        self.site.vars["testbed_updater"] = updater
        (self.guest,) = run.device_folders()

    def sh(self, script):
        done = self.site.sudo(script)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def harden(self, *arguments, succeeds=True):
        result = play(self.folder, "harden", {"pi": self.site.vars}, "-e", "harden_boot=true", *arguments)
        assert (result.returncode == 0) == succeeds, result.stdout
        return " ".join(result.stdout.split())

    def harden_and_prove(self):
        assert "pending until its next reboot" in self.harden()
        assert "passed their first try" in self.reboot()

    def boots(self):
        return what_boots(boot_partition(self.guest / "disk"))

    def wait_for_boot_after(self, boot, seconds=900):
        """Waits through any reboot and repair of its own."""
        settled = "systemctl is-system-running --wait >/dev/null; sleep 1; [ ! -d /run/edgelab-try ]"
        script = f"{settled} && [ -e /run/edgelab-heal/done ] && {BOOT_ID}"
        wait_until(lambda: self.site.ssh(script).stdout not in ("", boot), seconds)

    def cut(self):
        self.site.plug("turn_off")
        self.site.plug("turn_on")

    def reboot(self):
        """Returns what it logged."""
        before, boot = self.sh(LOG), self.site.ssh(BOOT_ID).stdout
        self.site.sudo("systemctl --no-block reboot")
        self.wait_for_boot_after(boot)
        return self.sh(LOG).removeprefix(before)


@contextmanager
def device_of(folder, **options):
    (folder / "lab").mkdir()
    with closing(Run(folder / "lab", {"pi": {"testbed_lab": options}})) as run:
        yield Device(run, folder, options.get("updater", "apt"))
