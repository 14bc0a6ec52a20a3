#!/bin/sh
# Protects the files that no prefix covers, while dpkg runs: the firmware's own, and on Debian config.txt.
# Packages overwrite those in place, so another file is mounted over each, and takes the writes.

PACKAGED=/usr/lib/raspi-firmware
# Takes the writes that are meant for the firmware. It is on the disk, so a copy that a cut has prevented is made at the next boot.
FIRMWARE_DUE=$NOTES/firmware-due

# Usage: cover NAME FILE
cover() {
    if [ ! -f "$CARD/$1" ] || grep -qsxF "$1" "$RUN/covered"; then return 0; fi
    mount --bind "$2" "$CARD/$1" && echo "$1" >>"$RUN/covered"
}

# Changes whenever the firmware's package is unpacked.
firmware_signature() { stat -c '%n %i %s %Y' "$PACKAGED"/* 2>/dev/null; }

# Prints the names of the firmware's files. Each start*.elf is next to the fixup*.dat that it must match.
firmware_files() {
    [ ! -f "$PACKAGED/bootcode.bin" ] || echo bootcode.bin
    for file in "$PACKAGED"/start*.elf; do
        variant=${file##*/start} && variant=${variant%.elf}
        for name in "start$variant.elf" "fixup$variant.dat"; do [ ! -f "$PACKAGED/$name" ] || echo "$name"; done
    done
}

copy_firmware() {
    for name in $(firmware_files); do replace "$name" "$PACKAGED/$name" || return; done
    firmware_signature | note firmware
}

# Usage: guard ACTION
# Only after an unpacking, or with the action "install", can the firmware's package be set up.
guard() {
    if [ "$1" = install ] || [ "$(firmware_signature)" != "$(cat "$NOTES/firmware" 2>/dev/null)" ]; then
        : >>"$FIRMWARE_DUE"
        for name in $(firmware_files); do cover "$name" "$FIRMWARE_DUE"; done
    fi
    if is_config_generated && is_selected; then
        [ -e "$NOTES/config.txt" ] || config_on_card | note config.txt
        cover config.txt "$NOTES/config.txt"
    fi
}

# Ends the guard, and puts on the card the firmware that its package meant to.
unguard() {
    if [ -e "$RUN/covered" ]; then
        (cd "$CARD" && xargs umount --lazy <"$RUN/covered")
        rm "$RUN/covered"
    fi
    [ ! -s "$FIRMWARE_DUE" ] || copy_firmware || log "could not copy the firmware; check the room in $CARD"
    rm -f "$FIRMWARE_DUE" "$RUN/updating"
    # Outside dpkg, Debian's hook writes to the card itself, and so selects the stock set.
    if [ -e "$NOTES/config.txt" ] && { ! is_selected || config_on_card | cmp -s - "$NOTES/config.txt"; }; then
        rm "$NOTES/config.txt"
    fi
}
