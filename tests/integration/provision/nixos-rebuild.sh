#!/bin/sh
# Stands in for nixos-rebuild and NixOS's module system. The real Nix evaluates the configuration.
set -e
entry=/etc/nixos/configuration.nix
[ ! -e /etc/nixos/flake.nix ] || entry=/etc/nixos/flake.nix
built=$(mktemp -d)
nix-instantiate --eval --strict --raw --arg entry $entry /srv/system.nix >"$built/build"
(cd "$built" && sh -e build)
if [ "$1" = build ]; then ln -s "$built" result; else ln -sfn "$built" /run/current-system; fi
