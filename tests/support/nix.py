"""A container with the real Nix, and the lab's stand-ins for nixos-rebuild and nixpkgs."""

import shlex

from support.containers import Image
from support.playbooks import CHECKOUT
from support.updater import Updater

GUEST = CHECKOUT / "files/lab/guests/nix"
SYSTEM = "/nix/var/nix/profiles/system"
MENU = "/boot/extlinux/extlinux.conf"
_FILES = "".join(
    f"mkdir -p /lab/{path.parent.relative_to(GUEST)}\n"
    f"printf %s {shlex.quote(path.read_text())} >/lab/{path.relative_to(GUEST)}\n"
    for path in sorted(GUEST.rglob("*"))
    if path.is_file()
)
# A container's sync would flush the whole host.
_INSTALL = (
    "ln -s /bin/true /usr/local/bin/sync; sh /lab/publish.sh 1 3\n"
    "echo 'fsync-metadata = false' >>/etc/nix/nix.conf; nixos-boot"
)
IMAGE = Image("trixie", "nix-bin openssl xz-utils", _FILES + _INSTALL)


class Nix(Updater):
    def __init__(self, container):
        super().__init__(container, "nix")
        self.boot()

    def boot(self):
        """Returns the release that edge-app runs after a boot, or None."""
        self.container.pipe("rm -f /run/current-system /run/booted-system; nixos-boot")
        return self.running()

    def running(self):
        return self.container.pipe("/run/current-system/sw/bin/edge-app once").stdout.partition(":")[0] or None

    def path(self, name):
        return self.sh(f"ls -d /nix/store/*-{name}")

    def repaired(self, **settings):
        """Repairs, and has Nix confirm that it worked."""
        reply = self.run("repair", **settings)
        assert reply.last.findings == []
        self.sh("nix-store --verify --check-contents")
        return reply

    def use_flake(self):
        self.sh("""
            cat >/etc/nixos/flake.nix <<EOF
            {
              inputs.nixpkgs.url = "tarball+file:///srv/nix/channel/nixexprs.tar.xz";
              outputs = { nixpkgs, ... }: {
                nixosConfigurations."$(uname -n)" = nixpkgs.lib.nixosSystem (import ./configuration.nix);
              };
            }\nEOF
            ln -sfn release-1 /srv/nix/channel; nixos-rebuild switch; ln -sfn release-2 /srv/nix/channel
        """)


def codes(examination):
    return {finding.code for finding in examination.findings}
