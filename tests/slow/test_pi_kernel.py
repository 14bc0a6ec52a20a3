"""The apt guest's full update, whose kernel and boot files arrive as on Raspberry Pi OS."""

from contextlib import closing

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters import script
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.lines import read_examinations
from support.lab import BOOT_ID, Run, needs_lab, wait_until

pytestmark = needs_lab
COPIES = "cd /boot/firmware; cksum vmlinuz *.dtb *.elf *.dat *.bin overlays/*"
KERNEL = 'uname -r; test -d "/usr/lib/modules/$(uname -r)/kernel" && echo with its modules'


def call(site, *verbs, **settings):
    result = site.as_root(script.assemble("apt", settings | {"FROZEN": "1"}, *verbs))
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


def cut_and_boot(site):
    before = site.ssh(BOOT_ID).stdout
    site.plug("turn_off")
    site.plug("turn_on")
    wait_until(lambda: site.ssh(BOOT_ID).stdout not in ("", before), 900)


def test_the_new_boot_files_are_flushed_and_examined_and_rewind_brings_the_old_ones_back(tmp_path):
    with closing(Run(tmp_path, {"full": {"testbed_lab": {"update": "full"}}})) as run:
        site = run.site("full")
        old_kernel, old_copies = site.ssh(KERNEL).stdout, site.ssh(COPIES).stdout.splitlines()
        baseline = call(site, "stage rewind", "baseline")
        call(site, "update")
        cut_and_boot(site)
        new_kernel, new_copies = site.ssh(KERNEL).stdout, site.ssh(COPIES).stdout.splitlines()
        assert (new_kernel != old_kernel, new_kernel.endswith("with its modules\n")) == (True, True)
        assert (len(new_copies), set(new_copies) & set(old_copies)) == (21, set())

        site.sudo(": >/boot/firmware/overlays/dwc2.dtbo")
        seen = read_examinations(call(site, "examine", BASELINE=baseline).splitlines())[-1]
        assert seen.details("boot_file") == ["/boot/firmware/overlays/dwc2.dtbo is empty"]

        site.sudo("dpkg --configure -a")
        call(site, "rewind", BASELINE=baseline)
        cut_and_boot(site)
        assert (site.ssh(KERNEL).stdout, site.ssh(COPIES).stdout.splitlines()) == (old_kernel, old_copies)
