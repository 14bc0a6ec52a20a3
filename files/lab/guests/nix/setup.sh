#!/bin/sh
# A stand-in for NixOS: Nix, its store and its generations are real, and they manage edge-app on a Debian system.
set -eu
here=$(dirname "$0")

apt-get -qq update
apt-get -qq install --no-install-recommends nix-bin openssl xz-utils >/dev/null
apt-get clean
rm -rf /var/lib/apt/lists/*

# Nix looks itself up in /proc, which the chroot lacks.
mkdir /proc/self
ln -s /usr/bin/nix /proc/self/exe
sh "$here/publish.sh" 8 60
rm -r /proc/self

cat >/etc/systemd/system/nixos-boot.service <<'EOF'
[Unit]
Description=Default generation
Before=edge-app.service

[Service]
Type=oneshot
RemainAfterExit=yes
Environment=HOME=/root
ExecStart=/usr/local/bin/nixos-boot

[Install]
WantedBy=multi-user.target
EOF
mkdir -p /etc/systemd/system/edge-app.service.d
cat >/etc/systemd/system/edge-app.service.d/nix.conf <<'EOF'
[Service]
ExecStartPre=
ExecStartPre=/run/current-system/sw/bin/edge-app once
ExecStart=
ExecStart=/run/current-system/sw/bin/edge-app
EOF
rm /usr/local/bin/edge-app
systemctl --quiet enable nixos-boot.service
