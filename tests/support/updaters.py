"""Containers in which the real apt and pacman manage tiny packages."""

from dataclasses import replace

from support.containers import IMAGES, Image
from support.playbooks import CHECKOUT

APT_FIXTURES, PACMAN_FIXTURES = (
    (CHECKOUT / f"tests/integration/updaters/{name}_fixtures.sh").read_text() for name in ("apt", "pacman")
)
# A container's sync would flush the whole host.
_NO_SYNC = "ln -s /bin/true /usr/local/bin/sync"
APT_WHOLE = replace(IMAGES["debian-13"], script=f"{APT_FIXTURES}\noffer_update; {_NO_SYNC}")
# With no checksums for Debian's own packages, an examination has little to read.
APT_QUICK = replace(
    APT_WHOLE, script=APT_WHOLE.script + r"; find /var/lib/dpkg/info -name '*.md5sums' -size +1 -delete"
)
PACMAN_IMAGE = Image(
    "trixie",
    "pacman-package-manager makepkg gpg gpg-agent libarchive-tools",
    f"{PACMAN_FIXTURES}\noffer_update; gpgconf --homedir /srv/signer --kill all; {_NO_SYNC}",
)
