#!/bin/sh
# A stand-in for Manjaro ARM: pacman is real; the system is Debian, and the packages are made here and unsigned.
# Usage: setup.sh UPDATE
set -eu

apt-get -qq update
# Debian ships vercmp, which is part of pacman elsewhere, with makepkg.
apt-get -qq install --no-install-recommends pacman-package-manager libarchive-tools >/dev/null
(cd /tmp && apt-get -qq download makepkg && dpkg-deb --fsys-tarfile makepkg_*.deb | tar -x -C / ./usr/bin/vercmp)
apt-get clean
rm -rf /tmp/makepkg_*.deb /var/lib/apt/lists/*

cat >/etc/pacman.conf <<'EOF'
[options]
Architecture = auto

[edge]
SigLevel = Never
Server = file:///srv/repository
EOF

python3 /lab/guests/pacman/payload.py 1 /srv/repository
pacman -Sy --noconfirm edge-app edge-dashboard edge-maps edge-models edge-rules >/dev/null
rm -r /srv/repository
python3 /lab/guests/pacman/payload.py 2 /srv/repository

cat >/usr/local/bin/edge-app <<'EOF'
#!/bin/sh
# Takes a reading each minute. It fails if the packages edge-app or edge-libs are damaged.
set -eu

take() {
    /usr/bin/edge-reading >/run/edge-app/reading
    # The shell runs an empty program without complaint.
    [ -s /run/edge-app/reading ]
}

if [ "${1:-}" = once ]; then
    take
else
    while sleep 60; do take; done
    exit 1
fi
EOF
