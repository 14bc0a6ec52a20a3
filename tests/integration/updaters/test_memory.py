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


def test_a_finding_that_no_interrupted_update_explains_wipes_the_memory(device):
    examine(device)
    device.sh("mkdir -p /boot && : >/boot/cmdline.txt")
    assert examine(device) == (["/boot/cmdline.txt is empty"], set())
    device.sh("rm /boot/cmdline.txt")
    assert examine(device) == ([], {"foo", "bar", "other"})
