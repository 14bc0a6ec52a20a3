"""A trial's later examinations read only what has changed, and find what a whole one would."""

import pytest
from support import dnf
from support.containers import MISSING_TOOLS, Container
from support.updater import Updater
from support.updaters import APT_QUICK, PACMAN_IMAGE

pytestmark = pytest.mark.skipif(MISSING_TOOLS != [], reason=f"needs {', '.join(MISSING_TOOLS)}")

IMAGES = {"apt": APT_QUICK, "pacman": PACMAN_IMAGE, "dnf": dnf.IMAGE}
FILES = {name: f"/usr/lib/{name}/code" for name in ("foo", "bar", "other")}
REBOOT = "rm -r /run/edgelab-memory"
LOG_CALL = """echo "$0 $*" >>/run/calls
[ "${0##*/} $2" != "sha256sum -c" ] || cat "$3" >>/run/calls"""


@pytest.fixture(params=IMAGES)
def device(request):
    with Container(IMAGES[request.param]) as container:
        updater = Updater(container, request.param)
        # An overlay gives a file another inode when it is first written.
        updater.sh(f"touch {' '.join(FILES.values())}")
        updater.begin_trial()
        updater.settings["MEMORY_NAME"] = "first"
        for tool in ("dpkg", "sha256sum"):
            updater.stand_in(tool, f'{LOG_CALL}\nexec /usr/bin/{tool} "$@"')
        yield updater


def examine(device, **settings):
    """Returns the damaged files, and the test packages whose files were read."""
    device.sh(": >/run/calls")
    findings = device.run("examine", **settings).last.findings
    calls = device.sh("cat /run/calls").splitlines()
    verified = {name for line in calls if " --verify" in line for name in line.split()[2:] or FILES}
    read = {name for name, path in FILES.items() if any(path in line for line in calls) or name in verified}
    return sorted(finding.detail for finding in findings), read


def test_only_what_is_touched_or_damaged_is_read_again(device):
    assert examine(device) == ([], {"foo", "bar", "other"})
    assert examine(device) == ([], set())

    # The size and the time of modification stay as they were.
    device.sh(f"cp -p {FILES['foo']} /run/foo && printf X 1<>{FILES['foo']} && touch -r /run/foo {FILES['foo']}")
    device.sh(f"mv {FILES['bar']} /run/bar")
    for _ in range(2):
        assert examine(device)[0] == [FILES["bar"], FILES["foo"]]

    device.sh(f"cp /run/foo {FILES['foo']} && cp /run/bar {FILES['bar']}")
    assert examine(device) == ([], {"foo", "bar"})
    assert examine(device) == ([], set())

    # What has been written since the update was frozen may so far have been read from memory alone.
    device.sh(REBOOT)
    assert examine(device) == ([], {"foo", "bar"})
    assert examine(device, MEMORY_NAME="after-a-cut") == ([], {"foo", "bar", "other"})
    device.sh(REBOOT)
    assert examine(device, MEMORY_NAME="after-a-cut") == ([], {"foo", "bar"})


def garble(device, *names):
    """Changes a byte as a failing card does. No program can keep a ctime, so find is made to report the old one."""
    for path in map(FILES.get, names):
        device.sh(f"""ctime() {{ /usr/bin/find {path} -printf %C@; }}; old=$(ctime); cp -p {path} /run/sound
            printf X 1<>{path}; touch -r /run/sound {path}
            echo "\\|{path}|{{s/$(ctime)/$old/; s/^+//}}" >>/run/ctimes""")
    device.stand_in("find", '/usr/bin/find "$@" | sed -f /run/ctimes')


@pytest.fixture
def honest(device):
    """After the baseline's examination, on an honest disk, with an update that leaves the package "other" alone."""
    lines = device.settings["BASELINE"].splitlines(keepends=True)
    device.settings["BASELINE"] = "".join(line for line in lines if not line.startswith("pending other"))
    device.settings["HONEST_DISK"] = "1"
    assert examine(device) == ([], {"foo", "bar", "other"})
    return device


def test_after_a_cut_a_garbled_file_is_found_though_the_update_never_touched_it(device):
    examine(device)
    garble(device, "other")
    device.sh(REBOOT)
    assert examine(device)[0] == []
    assert examine(device, MEMORY_NAME="after-a-cut")[0] == [FILES["other"]]


def test_an_honest_disk_has_only_the_updates_packages_and_touched_files_read(honest):
    garble(honest, "foo", "other")
    honest.sh(REBOOT)
    assert examine(honest) == ([FILES["foo"]], {"foo", "bar"})
    honest.sh(f"touch {FILES['other']}; {REBOOT}")
    assert examine(honest)[0] == [FILES["foo"], FILES["other"]]


@pytest.mark.parametrize("damage", ["truncate -s -3 contents.files", ": >contents.files", "rm .sums"])
def test_a_torn_memory_has_everything_read(honest, damage):
    garble(honest, "other")
    honest.sh(f"{REBOOT}; cd /var/lib/edgelab-testbed/scratch/memory/first; {damage}")
    assert examine(honest) == ([FILES["other"]], {"foo", "bar", "other"})


def test_an_honest_disk_is_trusted_until_the_kernel_reports_an_error(honest):
    honest.sh(f"{REBOOT}; mkdir -p /boot && : >/boot/cmdline.txt")
    assert examine(honest)[0] == ["/boot/cmdline.txt is empty"]
    honest.sh("rm /boot/cmdline.txt")
    honest.stand_in("dmesg", "echo EXT4-fs error")
    assert examine(honest) == (["EXT4-fs error"], set())
    assert examine(honest)[1] == {"foo", "bar", "other"}


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_on_an_honest_disk_one_touched_file_does_not_have_its_whole_package_read(honest):
    garble(honest, "other")
    honest.sh(f"{REBOOT}; echo noise >/etc/other.conf; rm '/usr/lib/other/data file'")
    assert examine(honest)[0] == ["/etc/other.conf", "/usr/lib/other/data file"]
    honest.sh("touch /var/lib/dpkg/info/other.md5sums")
    assert FILES["other"] in examine(honest)[0]


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_on_an_honest_disk_only_the_probes_of_fat_run_again_after_a_boot(device):
    device.sh("mkdir -p /boot/firmware; echo kernel >/boot/kernel.img; echo root= >/boot/firmware/cmdline.txt")
    # The container has no FAT partition, so a folder plays the part.
    device.stand_in(
        "find",
        """for word; do
            shift
            case $word in -fstype) word=-path ;; vfat) word='/boot/firmware/*' ;; esac
            set -- "$@" "$word"
        done; exec /usr/bin/find "$@" """,
    )
    device.stand_in("cksum", 'echo "$* $(readlink /proc/self/fd/0)" >>/run/calls; exec /usr/bin/cksum "$@"')
    signs = {"FAT": "/boot/firmware/cmdline.txt", "ext4": "/boot/kernel.img", "metadata": "./foo.list"}
    for expected in (set(signs), {"FAT"}):
        examine(device, HONEST_DISK="1")
        calls = device.sh(f"cat /run/calls; {REBOOT}")
        assert {name for name, sign in signs.items() if sign in calls} == expected


@pytest.mark.parametrize("device", ["apt"], indirect=True)
@pytest.mark.parametrize("is_honest", ["", "1"])
def test_the_updates_scripts_are_compared_with_those_in_its_package_files(device, is_honest):
    device.settings["HONEST_DISK"] = is_honest
    device.run("record", "examine", "update")
    device.stand_in("dpkg-deb", f'{LOG_CALL}\nexec /usr/bin/dpkg-deb "$@"')
    scripts = ["/var/lib/dpkg/info/bar.prerm", "/var/lib/dpkg/info/foo.postinst"]
    device.sh(f"rm {scripts[0]}; truncate -s 10 {scripts[1]}")
    assert examine(device)[0] == scripts
    assert ("foo_2" in device.sh("cat /run/calls")) != bool(is_honest)


@pytest.mark.parametrize("device", ["apt"], indirect=True)
def test_on_an_honest_disk_apt_reads_its_lists_only_when_they_have_changed(honest):
    honest.stand_in("apt-get", f'{LOG_CALL}\nexec /usr/bin/apt-get "$@"')
    honest.sh(f"{REBOOT}; sed -i 's/^Package: foo$/&\\nDepends: absent/' /var/lib/dpkg/status")
    assert examine(honest)[0] == ["apt reports unmet dependencies"]
    assert "SourceList=/dev/null" in honest.sh("grep apt-get /run/calls")
    honest.sh("echo nonsense >>/etc/apt/sources.list")
    assert "/etc/apt/sources.list" in examine(honest)[0]


def test_a_finding_that_no_interrupted_update_explains_wipes_the_memory(device):
    examine(device)
    device.sh("mkdir -p /boot && : >/boot/cmdline.txt")
    assert examine(device) == (["/boot/cmdline.txt is empty"], set())
    device.sh("rm /boot/cmdline.txt")
    assert examine(device) == ([], {"foo", "bar", "other"})
