"""What the tests of the two rpm-based updaters share."""

from support.containers import Image
from support.playbooks import CHECKOUT
from support.updater import Updater

FIXTURES = (CHECKOUT / "tests/integration/updaters/rpm_fixtures.sh").read_text()
CODE = "/usr/lib/foo/code"
OLD = ["bar-1", "foo-1", "other-1"]
NEW = ["bar-2", "foo-2", "other-2"]


def image(script):
    return Image("trixie", "dnf rpm createrepo-c zypper cpio gpg gpg-agent", f"{FIXTURES}\n{script}")


def codes(examination):
    return {finding.code for finding in examination.findings}


class RpmUpdater(Updater):
    def do(self, script):
        return self.sh(f"{FIXTURES}\n{script}")

    def installed(self, root="/"):
        listing = self.sh(f"rpm --root {root} -qa --qf '%{{NAME}}-%{{VERSION}}\\n'").split()
        return sorted(package for package in listing if not package.startswith("gpg-pubkey"))

    def aside(self, path):
        return self.sh(f"cat /var/lib/edgelab-testbed/aside/*{path}")
