"""What stands in an update's way on other people's systems: locks, mirrors, first boots and unusual mounts."""

import pytest
from support.containers import MISSING_TOOLS, Container
from support.updater import Updater, causes
from support.updaters import APT_QUICK

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

# Nothing listens there, and the container has no other network.
NO_MIRROR = "echo 'deb [trusted=yes] http://127.0.0.1:9/ ./' >/etc/apt/sources.list"
LISTS = "/var/lib/apt/lists"


@pytest.fixture
def apt():
    with Container(APT_QUICK) as container:
        yield Updater(container, "apt")


def plant_mounts(device, table):
    """A container may mount nothing, so awk is given another table."""
    device.sh(f"cat >/tmp/mounts <<'END'\n{table}\nEND")
    swap = 'for word; do shift; [ "$word" != /proc/mounts ] || word=/tmp/mounts; set -- "$@" "$word"; done'
    device.stand_in("awk", f'{swap}; exec /usr/bin/awk "$@"')


def hold_lists_lock(device):
    """By a real apt-get update, until /run/release exists."""
    device.sh("""hook='touch /run/holding; until [ -e /run/release ]; do sleep 0.1; done'
        apt-get -o "APT::Update::Pre-Invoke::=$hook" update >/dev/null 2>&1 &
        timeout 60 sh -c 'until [ -e /run/holding ]; do sleep 0.1; done'""")


def test_an_unreachable_mirror_is_not_taken_for_no_update(apt):
    apt.sh(NO_MIRROR)
    reply = apt.run("stage")
    assert (reply.status, "check the device's network" in reply.after("error")[0]) == (1, True)
    assert reply.stderr.splitlines()[-1].startswith("E: Failed to fetch http://127.0.0.1:9/")


def test_a_repair_whose_update_failed_does_not_end_sound(apt):
    apt.sh(f"{NO_MIRROR}; touch /var/lib/dpkg/updates/0000")
    ((code, detail),) = apt.run("repair", UPGRADE="1", RETRY_FAILED="1").last.findings
    assert (code, detail.startswith("E: Failed to fetch")) == ("update_failed", True)


def test_a_held_lock_is_waited_for_and_then_named(apt):
    hold_lists_lock(apt)
    reply = apt.run("stage", WAIT_SECONDS="1")
    assert (reply.status, f"(apt-get) has held {LISTS}/lock for 1 s" in reply.after("error")[0]) == (1, True)
    apt.sh("(sleep 3; touch /run/release) >/dev/null 2>&1 &")
    assert len(apt.run("stage").after("pending")) == 3


def test_a_trial_waits_for_a_daily_job_that_holds_dpkgs_lock(apt):
    apt.begin_trial()
    apt.sh("""apt-get -y -o 'DPkg::Pre-Invoke::=touch /run/holding; sleep 4; false' upgrade >/dev/null 2>&1 &
        timeout 60 sh -c 'until [ -e /run/holding ]; do sleep 0.1; done'""")
    assert "busy" not in dict(apt.run("examine").last.findings)


@pytest.mark.parametrize("damage", ["truncate -s -9", ": >", "shred -n 0 -z -x"])
def test_compressed_lists_are_read(apt, damage):
    apt.sh(f"""sed -i s/file:/copy:/ /etc/apt/sources.list; rm {LISTS}/*_*
        echo 'Acquire::GzipIndexes "true"; Acquire::IndexTargets::deb::Packages::KeepCompressedAs "xz";' \
            >/etc/apt/apt.conf.d/97xz; apt-get -qq update""")
    assert apt.run("examine").last.findings == []
    apt.sh(f"{damage} $(echo {LISTS}/*Packages.xz)")
    reply = apt.run("repair")
    assert ([code for code, _ in causes(reply.first)], reply.last.findings) == (["cache_damaged"], [])
    assert "Candidate: 2" in apt.sh("apt-cache policy foo")


def test_files_that_image_builders_delete_are_notes_unless_their_package_was_cut(apt):
    paths = ["/usr/share/icons/a.png", "/usr/src/a/Makefile", "/usr/lib/systemd/system/systemd-firstboot.service"]
    apt.sh(f"""mkdir -p /tmp/p/DEBIAN; cd /tmp/p; for path in {" ".join(paths)}; do install -D /etc/issue .$path; done
        printf 'Package: p\\nVersion: 1\\nArchitecture: all\\nMaintainer: x\\nDescription: x\\n' >DEBIAN/control
        dpkg-deb -b . /tmp/p.deb; dpkg -i /tmp/p.deb; rm -r /usr/share/icons /usr/src/* {paths[2]}""")
    seen = apt.run("examine").last
    assert (seen.findings, set(paths) <= {path for _, path in seen.notes}) == ([], True)
    apt.sh(f"dpkg --unpack /tmp/p.deb; rm {paths[0]}")
    assert ("file_missing", paths[0]) in apt.run("examine").last.notes
    # A cut leaves the folder's time as dpkg had it.
    apt.sh("touch -r /var/lib/dpkg/info/p.list /usr/share/icons")
    assert apt.run("examine").last.details("file_missing") == [paths[0]]


def test_logs_in_memory_are_said(apt):
    assert ("history" in apt.run("examine").last.skipped, apt.run("cautions").stdout) == (False, "")
    apt.sh("rm -r /var/log/apt; ln -s /dev/shm /var/log/apt")
    assert "history" in apt.run("examine").last.skipped
    assert "logs are in memory" in apt.run("cautions").stdout


def test_live_automatic_updates_and_the_boot_loaders_flashing_are_warned_of(apt):
    apt.sh("mkdir -p /run/systemd/system; echo CONFIG_CHECK_APT_UPDATES=1 >/boot/dietpi.txt")
    apt.stand_in("systemctl", 'if [ "$2" = apt-daily.timer ]; then echo disabled; else echo enabled; fi')
    eeprom, timers, dietpi = apt.run("cautions").after("caution")
    assert eeprom.endswith("systemctl mask rpi-eeprom-update")
    assert timers.endswith("systemctl disable --now apt-daily-upgrade.timer")
    assert "CONFIG_CHECK_APT_UPDATES=0" in dietpi
    drop_ins = "/etc/systemd/system/apt-daily-upgrade.service.d"
    apt.sh(f"mkdir -p {drop_ins}; touch {drop_ins}/edgelab-paused.conf")
    assert apt.run("cautions").after("caution") == [eeprom, dietpi]


@pytest.mark.parametrize(("stage", "is_refused"), [(0, True), (1, True), (2, False)])
def test_dietpi_must_have_finished_its_first_run(apt, stage, is_refused):
    apt.sh(f"mkdir /boot/dietpi; echo {stage} >/boot/dietpi/.install_stage")
    assert ("first run has not finished" in apt.run("obstacles").stdout) == is_refused


def test_cloud_init_is_waited_for_within_a_bound(apt):
    apt.sh("mkdir /run/cloud-init; touch /run/cloud-init/enabled")
    apt.stand_in("cloud-init", '[ "$*" = "status --wait" ] && sleep 2 && touch /run/cloud-init/result.json; exit 2')
    assert "cloud-init is still" in apt.run("obstacles", WAIT_SECONDS="1").stdout
    assert apt.run("obstacles").stdout == ""
    apt.sh("test -e /run/cloud-init/result.json")


def test_an_overlay_root_is_refused_unless_it_is_a_containers(apt, monkeypatch):
    plant_mounts(apt, "/dev/mmcblk0p2 /media/root-ro ext4 ro 0 0\noverlayroot / overlay rw,lowerdir=/media/root-ro 0 0")
    assert apt.run("obstacles").stdout == ""
    apt.sh("touch /var/lib/dpkg/updates/0000")
    # podman's marker is a mount, which cannot be removed.
    pipe = apt.container.pipe
    monkeypatch.setattr(apt.container, "pipe", lambda text, **how: pipe(text.replace(".containerenv", "absent"), **how))
    before = apt.fingerprint()
    assert "raspi-config nonint disable_overlayfs" in apt.run("obstacles", container="").stdout
    reply = apt.run("repair", container="")
    assert (reply.after("step"), "root is an overlay" in reply.after("refused")[0]) == ([], True)
    assert apt.fingerprint() == before


MICROOS = "/dev/sda2 / btrfs ro,subvol=/@/.snapshots/1/snapshot 0 0\n/dev/sda2 /var btrfs {var},subvol=/@/var 0 0"
APPLIED = "\n/dev/sda2 /usr btrfs ro,subvol=/@/.snapshots/2/snapshot 0 0\n/dev/sda2 /boot btrfs ro 0 0"


@pytest.mark.parametrize(
    ("root", "mounts", "read_only"),
    [
        ("ro", MICROOS.format(var="rw"), []),
        ("ro=vfs", MICROOS.format(var="rw"), []),
        ("ro=vfs", MICROOS.format(var="rw") + APPLIED, []),
        ("ro=vfs", MICROOS.format(var="ro") + APPLIED, ["/var"]),
        ("errors=remount-ro", MICROOS.format(var="rw"), ["/"]),
    ],
)
def test_a_root_that_is_read_only_by_design_is_sound(apt, root, mounts, read_only):
    apt.sh(f"printf '%s\\n' 'UUID=1 / btrfs {root} 0 0' 'UUID=1 /var btrfs subvol=/@/var 0 0' >/etc/fstab")
    plant_mounts(apt, mounts)
    assert apt.run("examine").last.details("read_only") == read_only
