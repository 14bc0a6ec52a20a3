#!/bin/sh
# Comes before each of the role's scripts.
# $STORE/made lists the files and folders that were made here, so that a removal takes those and no others.
# shellcheck disable=SC2034 # the other scripts use them

STORE=/var/lib/edgelab-harden
PROGRAMS=/usr/local/lib/edgelab-harden
UNIT=edgelab-heal.service
WANTS=/etc/systemd/system/multi-user.target.wants
NIX_CONF=/etc/nix/nix.conf
NIX_LINE='fsync-store-paths = true # edgelab.testbed.harden'
SIGNATURE='Written by edgelab.testbed.harden'

# If the list is lost, the files are found by their names and their signature.
list_made() {
    if [ -f "$STORE/made" ]; then
        cat "$STORE/made"
    elif [ -e "$PROGRAMS/heal" ]; then
        find "$PROGRAMS" -maxdepth 1
        grep -rlsF --include='*edgelab[-_]*' "$SIGNATURE" /etc /usr/lib/python3*/*-packages/dnf-plugins || true
        [ ! -L "$WANTS/$UNIT" ] || echo "$WANTS/$UNIT"
    fi
}

made() {
    mkdir -p "$STORE"
    [ -f "$STORE/made" ] || { list_made >"$STORE/made.new" && mv "$STORE/made.new" "$STORE/made"; }
    grep -qsxF "$1" "$STORE/made" || echo "$1" >>"$STORE/made"
}

# The list is in $STORE, so that folder is not on it.
folder() { mkdir -p "$STORE" && { [ -d "$1" ] || { folder "${1%/*}" && made "$1" && mkdir "$1"; }; }; }

# Prints each of these paths at which the owner has put a file or a link, such as the mask of a unit.
list_owners_paths() {
    for path; do
        if [ -L "$path" ] || { [ -e "$path" ] && [ ! -f "$path" ]; }; then
            echo "$path"
        elif [ -e "$path" ] && ! list_made | grep -qxF "$path" && ! grep -qF "$SIGNATURE" "$path"; then
            case $path in "$STORE"/* | "$PROGRAMS"/*) ;; *) echo "$path" ;; esac
        fi
    done
}

# An owner may move the store to another disk, which then holds other files too.
is_store_shared() { [ -L "$STORE" ] || mountpoint -q "$STORE"; }
