"""A container in which the real dnf 4 manages tiny packages."""

from support.rpm import RpmUpdater, image

DB = "/usr/lib/sysimage/rpm"
IMAGE = image("offer_update / /etc/yum.repos.d; mkdir -p /etc/dnf/vars; echo 1 >/etc/dnf/vars/releasever")


class Dnf(RpmUpdater):
    def repaired(self, **settings):
        """Repairs, and has dnf confirm that it worked."""
        reply = self.run("repair", **settings)
        assert reply.last.findings == []
        self.sh("dnf -q check")
        return reply
