"""What the tests of the two rpm-based updaters share."""

from ansible_collections.edgelab.testbed.plugins.plugin_utils._updaters.progress import progress_for
from support.containers import Image
from support.playbooks import CHECKOUT
from support.updater import Updater

FIXTURES = (CHECKOUT / "tests/integration/updaters/rpm_fixtures.sh").read_text()
CODE, PROGRAM = "/usr/lib/foo/code", "/usr/lib/foo/program"
OLD = ["bar-1", "foo-1", "other-1"]
NEW = ["bar-2", "foo-2", "other-2"]
DEAD_MIRROR = (
    "printf '%s\\n' '[gone]' name=gone baseurl=http://127.0.0.1:9 gpgcheck=0 skip_if_unavailable=1 autorefresh=1"
)
# Ways to make the update of foo fail, each with what the tool says of it.
FAILURES = {
    "conflict": (
        "INSTALL='mkdir usr/lib/bar; echo x >usr/lib/bar/code' FILES=/usr/lib/bar/code package foo 3; publish foo-3",
        "conflicts with file from package bar-1",
    ),
    "scriptlet": (
        """FILES="$(printf '%%pretrans -p <lua>\\nerror("no room")')" package foo 3; publish foo-3""",
        "no room",
    ),
    "download": ("publish foo-2; : >/srv/mirror/foo-2.rpm", "foo-2.rpm|incorrect checksum"),
}


def image(script, suite="trixie", packages="dnf"):
    return Image(suite, f"{packages} rpm createrepo-c zypper cpio gpg gpg-agent", f"{FIXTURES}\n{script}")


def codes(examination):
    return {finding.code for finding in examination.findings}


class RpmUpdater(Updater):
    def do(self, script):
        return self.sh(f"{FIXTURES}\n{script}")

    def installed(self, root="/"):
        listing = self.sh(f"rpm --root {root} -qa --qf '%{{NAME}}-%{{VERSION}}\\n'").split()
        return sorted(package for package in listing if not package.startswith("gpg-pubkey"))

    def follow(self, output):
        """Returns the parser that has read an update's output, and its events."""
        progress = progress_for(self.name)
        return progress, [event for line in output.splitlines() if (event := progress.feed(line))]

    def failed_update(self, **settings):
        """Returns the reason that a trial would record."""
        reply = self.run("update", **settings)
        assert reply.status != 0
        return self.follow(reply.stdout)[0].error

    def aside(self, path):
        return self.sh(f"cat /var/lib/edgelab-testbed/aside/*{path}")
