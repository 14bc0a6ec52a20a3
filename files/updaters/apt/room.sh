#!/bin/sh
# Works out how much room a rollout's update needs with apt.

# Usage: require_room PENDING_FILE
# Reads the output of apt-cache show for the new versions.
# shellcheck disable=SC2046 # one word for each package or size
require_room() {
    new_sizes >"$WORK/new-sizes"
    room_for_kernels <"$1" >"$WORK/kernel-room"
    __require_room_for $(cat "$WORK/new-sizes") "$ROOT/var/cache/apt" $(awk '$3 != "-" { print $2 }' "$1") <"$WORK/kernel-room"
}

# Reads the "pending" lines, and prints "KB FOLDER" for what no package counts: each new kernel comes with an initramfs,
# and on a Pi with a copy for the firmware.
room_for_kernels() {
    grep '^pending linux-image-[0-9][^ ]* - ' | while read -r _; do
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
