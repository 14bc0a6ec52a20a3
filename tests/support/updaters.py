"""Containers in which the real apt and pacman manage tiny packages."""

from dataclasses import replace

from support.containers import IMAGES, Image
from support.playbooks import CHECKOUT

APT_FIXTURES, PACMAN_FIXTURES = (
    (CHECKOUT / f"tests/integration/updaters/{name}_fixtures.sh").read_text() for name in ("apt", "pacman")
)
# A container's sync would flush the whole host.
NO_SYNC = "ln -s /bin/true /usr/local/bin/sync"
#: wipe FILE... empties files as a power cut does, which leaves their times as they were.
WIPE = 'wipe() { for f; do was=$(stat -c %y "$f"); : >"$f"; touch -d "$was" "$f"; done; }'
APT_WHOLE = replace(IMAGES["debian-13"], script=f"{APT_FIXTURES}\noffer_update; {NO_SYNC}")
# With one checksum for each of Debian's own packages, an examination has little to read.
FEW_CHECKSUMS = "find /var/lib/dpkg/info -name '*.md5sums' -size +1 -exec sed -i '2,$d' {} +"
APT_QUICK = replace(APT_WHOLE, script=f"{APT_WHOLE.script}; {FEW_CHECKSUMS}")
PACMAN_IMAGE = Image(
    "trixie",
    "pacman-package-manager makepkg gpg gpg-agent libarchive-tools",
    f"{PACMAN_FIXTURES}\noffer_update; gpgconf --homedir /srv/signer --kill all; {NO_SYNC}",
)
