"""The rescue, with the real package managers and BusyBox in containers. Killing a package manager stands for a cut."""

from contextlib import contextmanager
from dataclasses import replace

import pytest
from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.script import HARDEN_FOLDER
from support import dnf, rpm
from support.containers import IMAGES, Container, execute
from support.playbooks import CHECKOUT
from support.provision import NO_SYSTEMD, apply, needs_podman, refusal
from support.recovery import harden_directly
from support.updater import Updater
from support.updaters import APT_FIXTURES, APT_QUICK, PACMAN_FIXTURES, PACMAN_IMAGE, WIPE

pytestmark = needs_podman
PROGRAMS = "/usr/local/lib/edgelab-harden"
SPARES, BOOT = f"{PROGRAMS}/unfinished", f"sh {PROGRAMS}/heal boot"
FILES = CHECKOUT / "roles/harden/files"
WITH_BUSYBOX = replace(IMAGES["debian-13"], offered="busybox-static")
UPDATERS = {
    "apt": (APT_QUICK, APT_FIXTURES, "cut_in foo-postinst apt-get -y upgrade"),
    "pacman": (PACMAN_IMAGE, PACMAN_FIXTURES, "cut_in other -Syu"),
    "dnf": (dnf.IMAGE, rpm.FIXTURES, "cut_in foo-post dnf -y upgrade"),
    "dnf5": (dnf.IMAGE_5, rpm.FIXTURES, "cut_in foo-post dnf -y upgrade"),
}


@pytest.fixture(scope="module")
def busybox(tmp_path_factory):
    """As harden fetches it, which installs no package."""
    file = tmp_path_factory.mktemp("busybox") / "busybox"
    with Container(WITH_BUSYBOX) as container:
        scripts = [(FILES / name).read_text() for name in ("made.sh", "fetch_busybox.sh")]
        container.sh("\n".join([*scripts, "fetch_busybox apt", "test ! -e /usr/bin/busybox"]))
        execute("podman", "cp", f"{container.name}:{PROGRAMS}/busybox", str(file))
    return file


@contextmanager
def interrupted(name, busybox):
    """Hardened, and cut once the update has replaced /usr/lib/foo/code."""
    (image, fixtures, cut), updater = UPDATERS[name], name.rstrip("5")
    with Container(image) as container:
        container.sh("for tool in systemctl mountpoint; do ln -sf /bin/true /usr/local/bin/$tool; done")
        harden_directly(container, updater, "rescue")
        execute("podman", "cp", str(busybox), f"{container.name}:{PROGRAMS}/busybox")
        container.sh(f"{fixtures}\n{cut}; rm -r /srv/mirror /srv/pool")
        # A container's sync would flush the whole host.
        container.sh(f"sed -i 's/bb sync/true/' {PROGRAMS}/rescue")
        assert container.sh(f"cat /usr/lib/foo/code {SPARES}/files/usr/lib/foo/code") == "foo 2\nfoo 1"
        yield container


def rescue(container):
    return execute(*container.entrance(), f"{PROGRAMS}/busybox", "sh", f"{PROGRAMS}/rescue").stdout


@pytest.mark.parametrize("name", UPDATERS)
def test_the_old_files_go_back_only_when_needed_and_the_repair_then_finishes_the_update(name, busybox):
    with interrupted(name, busybox) as device:
        assert rescue(device) == ""
        device.sh(f"{WIPE}; wipe /usr/lib/foo/code")
        assert "/usr/lib/foo/code is empty" in rescue(device)
        assert device.sh("cat /usr/lib/foo/code /usr/lib/bar/code") == "foo 1\nbar 1"
        said = device.pipe(BOOT).stdout
        assert "repairs: rescue," in said.rpartition("\nsound after")[2], device.sh(f"cat {HARDEN_FOLDER}/log")
        assert device.sh(f"cat /usr/lib/foo/code /usr/lib/bar/code; test ! -e {SPARES}") == "foo 2\nbar 2"
        assert Updater(device, name.rstrip("5")).run("examine").last.findings == []


@pytest.mark.parametrize(
    ("package", "damage", "reason"),
    [
        ("libc6", "rm /usr/lib/*/libc.so.6", "/bin/sh does not run"),
        ("dash", "rm /usr/bin/dash", "/usr/bin/dash is missing"),
        ("dpkg", "head -c 65536 /usr/bin/dpkg >/half; chmod 755 /half; mv /half /usr/bin/dpkg", "dpkg does not load"),
        ("libapt-pkg7.0", "rm /usr/lib/*/libapt-pkg.so.7.0.0", "apt-get does not load"),
        ("dash", f"printf xx >{SPARES}/boots", "the last boot did not reach the self-repair"),
        ("dash", f": >{SPARES}/begun; rm /usr/bin/sh", "the last rescue was cut short"),
    ],
)
def test_it_needs_nothing_of_the_system(busybox, package, damage, reason):
    with interrupted("apt", busybox) as device:
        device.sh(f"printf 'VERSION 2\\n\\n{package} 1 < 2 new.deb\\n' | {PROGRAMS}/spares apt; {damage}")
        assert reason in rescue(device)
        assert device.sh("dpkg --version >/dev/null; apt-get --version >/dev/null; cat /usr/lib/foo/code") == "foo 1"


def test_a_file_that_had_rightly_gone_goes_again_and_a_link_gets_its_new_target_back(busybox):
    with interrupted("apt", busybox) as device:
        device.sh(f"""cd {SPARES}/files/usr/lib/foo; echo old >libfoo.1; ln -s libfoo.1 libfoo
            cd /usr/lib/foo; echo new >libfoo.2; ln -s libfoo.2 libfoo; printf xx >{SPARES}/boots""")
        rescue(device)
        assert device.sh("cat /usr/lib/foo/libfoo") == "old"
        assert device.sh(f"{BOOT} >/dev/null; cat /usr/lib/foo/libfoo; test ! -e /usr/lib/foo/libfoo.1") == "new"


def test_what_the_owner_wrote_after_the_package_manager_died_stays(busybox):
    with interrupted("apt", busybox) as device:
        device.sh("""until [ -e /var/lib/edgelab-harden/transaction/ended ]; do sleep 0.1; done; sleep 1
            : >/usr/lib/foo/code; echo mine >/usr/lib/bar/code""")
        assert rescue(device) == ""
        device.sh(f"printf xx >{SPARES}/boots")
        assert "put back" in rescue(device)
        assert "\nsound after" in device.sh(BOOT)
        assert device.sh("cat /usr/lib/foo/code /usr/lib/bar/code; tail -n 1 /usr/lib/foo/program") == "mine\nfoo 2"


def test_a_missing_busybox_is_found(busybox):
    with interrupted("apt", busybox) as device:
        device.sh(f"rm {PROGRAMS}/busybox; mkdir -p /boot; echo root=a init={PROGRAMS}/init >/boot/cmdline.txt")
        details = Updater(device, "apt").run("examine").last.details("boot_file")
        assert [detail.split()[0] for detail in details] == [f"{PROGRAMS}/busybox"]


@pytest.mark.parametrize(
    ("updater", "reason"), [("apt", "No FAT partition"), ("dnf", "GRUB"), ("nix", "serves apt, pacman and dnf")]
)
def test_a_layout_that_is_not_understood_is_refused_before_any_change(updater, reason):
    with Container(IMAGES["debian-13-managers"]) as device:
        device.sh("mkdir -p /run/systemd/system")
        assert reason in " ".join(refusal(device, "harden", testbed_updater=updater, harden_boot=True).split())
        device.sh(f"test ! -e {HARDEN_FOLDER} -a ! -e {PROGRAMS}")


def test_harden_keeps_the_boot_hardening_until_it_is_set_to_false(busybox):
    with Container(APT_QUICK) as device:
        device.sh(NO_SYSTEMD)
        harden_directly(device, "apt", "rescue", "boot_files")
        execute("podman", "cp", str(busybox), f"{device.name}:{PROGRAMS}/busybox")
        device.sh(f"echo an older release >{PROGRAMS}/rescue")
        assert "keeps what harden_boot has installed" in apply(device, "harden")
        assert device.sh(f"cd {PROGRAMS}; test -s boot -a -s busybox; cat rescue") != "an older release"
        # The removal begins, and then finds that a container has no FAT partition.
        assert "will go back to the stock boot files" in refusal(device, "harden", harden_boot=False)
