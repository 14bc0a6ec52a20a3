#!/bin/sh
# Comes before each of the role's scripts.
# $STORE/made lists the files and folders that were made here, so that a removal takes those and no others.
# shellcheck disable=SC2034 # the other scripts use them

STORE=/var/lib/edgelab-harden
UNIT=edgelab-heal.service
WANTS=/etc/systemd/system/multi-user.target.wants
NIX_CONF=/etc/nix/nix.conf
NIX_LINE='fsync-store-paths = true # edgelab.testbed.harden'

made() { mkdir -p "$STORE" && { grep -qsxF "$1" "$STORE/made" || echo "$1" >>"$STORE/made"; }; }

# The list is in $STORE, so that folder is not on it.
folder() { mkdir -p "$STORE" && { [ -d "$1" ] || { folder "${1%/*}" && made "$1" && mkdir "$1"; }; }; }
