#!/bin/sh
# Works out how much room a rollout's update needs with apt. $ROOM_FOR is "update", or "rollback" for both.

# Usage: require_room PENDING_FILE [APT_OPTION...]
require_room() {
    [ -z "$ROOM_FOR" ] || [ ! -s "$1" ] || { room_needed "$@" >"$WORK/room" && __require_room <"$WORK/room"; }
}

# Takes the arguments of require_room, and prints "KB FOLDER" for each need.
room_needed() {
    plan=$1
    shift
    # shellcheck disable=SC2046 # one word for each package
    apt-cache ${ROOT:+-o "Dir=$ROOT"} "$@" show $(awk '$4 != "-" { print $2 "=" $4 }' "$plan") | new_sizes >"$WORK/new-sizes"
    read -r download_kb new_kb <"$WORK/new-sizes"
    old_kb=0 largest_kb=0
    # shellcheck disable=SC2013 # one word for each package
    [ "$ROOM_FOR" != rollback ] || for package in $(awk '$3 != "-" { print $2 }' "$plan"); do
        kb=$(installed_kb "$package")
        old_kb=$((old_kb + kb)) largest_kb=$((kb > largest_kb ? kb : largest_kb))
    done
    say $((download_kb + old_kb)) "$STATE"
    # apt copies the download to its cache. Before that, each old version is packed from a copy of its files.
    say $((download_kb > largest_kb ? download_kb : largest_kb)) "$ROOT/var/cache/apt"
    # dpkg unpacks beside the files that it replaces, in the installation and in the rollback.
    say $((new_kb > old_kb ? new_kb : old_kb)) "$ROOT/usr"
    # Each new kernel comes with an initramfs, and on a Pi with a copy for the firmware. No package counts those.
    grep '^pending linux-image-[0-9][^ ]* - ' "$plan" | while read -r _; do
        for kind in vmlinu initrd; do
            kb=$(du -k "$ROOT/boot/$kind"* 2>/dev/null | sort -n | tail -n 1 | cut -f 1)
            say "${kb:-0}" "$ROOT/boot"
            ! mountpoint -q "$ROOT$__FIRMWARE" || say "${kb:-0}" "$ROOT$__FIRMWARE"
        done
    done
}

# Reads the output of apt-cache show, and prints the KB of the downloads and of their files. A package that is built by hand
# may not give its installed size, and one that two sources offer is shown twice.
new_sizes() {
    awk -v RS= -F '\n' '
        { split("", of); for (i = 1; i <= NF; i++) { split($i, pair, ": "); of[pair[1]] = pair[2] } }
        seen[of["Package"], of["Architecture"]]++ { next }
        { kb = of["Size"] / 1024; download += kb; files += of["Installed-Size"] + 0 > kb ? of["Installed-Size"] : kb }
        END { printf "%.0f %.0f\n", download, files }
    '
}

installed_kb() {
    query -L "$1" | while IFS= read -r path; do [ ! -f "$ROOT$path" ] || printf '%s\0' "$ROOT$path"; done |
        du -kc --files0-from=- | tail -n 1 | cut -f 1
}
