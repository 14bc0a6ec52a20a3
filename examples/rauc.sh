#!/bin/sh
# An updater of your own, for an A/B device with RAUC. docs/updaters.md has the protocol, and notes for other tools.

BUNDLE=/srv/updates/update.raucb

# These three know the device. They read files under $ROOT, so that a sweep can examine a disk that is not running.

# Usage: setting FILE SECTION KEY
setting() { sed -n "/^\\[$2\\]/,/^\\[/s/^$3=//p" "$ROOT$1" 2>/dev/null; }

# Prints the section of the slot that the kernel command line in the file $1 names.
slot_in() {
    case $(cat "$1" 2>/dev/null) in
    *rauc.slot=A*) say slot.agent.0 ;;
    *rauc.slot=B*) say slot.agent.1 ;;
    esac
}

next_slot() { slot_in "$ROOT/boot/firmware/cmdline.txt"; }

recorded() { setting /var/lib/rauc/central.raucs "$1" "$2"; }
next_version() { recorded "$(next_slot)" bundle.version; }

packages() { say agent "$(next_version)"; }

stage() {
    cp "$BUNDLE" "$STATE/new/update.raucb" || die "there is no $BUNDLE"
    ! have suit-install || cp "$BUNDLE.suit" "$STATE/new" || die "there is no $BUNDLE.suit"
    rauc info --output-format=shell "$STATE/new/update.raucb" >"$WORK/info" || die "RAUC refuses the bundle"
    sed -n "s/^RAUC_MF_VERSION='\\(.*\\)'/\\1/p" "$WORK/info" >"$STATE/new/version"
    [ "$(next_version)" = "$(cat "$STATE/new/version")" ] || say pending agent "$(next_version)" "$(cat "$STATE/new/version")"
}

update() {
    say phase refresh
    if [ -n "$FROZEN" ]; then BUNDLE=$STATE/new/update.raucb; fi
    # Installing it twice would overwrite the slot with the old version.
    if rauc info --output-format=shell "$BUNDLE" | grep -qxF "RAUC_MF_VERSION='$(next_version)'"; then return; fi
    say phase install
    if have suit-install; then suit-install "$BUNDLE.suit" "$BUNDLE" rauc install "$BUNDLE"; else rauc install "$BUNDLE"; fi
}

# The old version stays in its slot, so a rewind only has to boot that one again.
keep_old() {
    ! have suit-install || die "a sequence number never goes back: set testbed_restore to prompt or a command"
    next_slot | cut -d . -f 2- >"$STATE/old/slot"
}

rewind() { rauc status mark-active "$(cat "$STATE/old/slot")"; }

is_whole() {
    sum=$(head -c "$(recorded "$1" size)" "$ROOT$(setting /etc/rauc/system.conf "$1" device)" 2>/dev/null | sha256sum)
    [ "$sum" = "$(recorded "$1" sha256)  -" ]
}

# A half-written spare slot is what A/B is for, so only the next boot's slot counts.
examine() {
    slot=$(next_slot)
    if [ -z "$slot" ]; then
        finding boot_file "/boot/firmware/cmdline.txt names no slot"
    elif ! is_whole "$slot"; then
        finding slot_damaged "$slot"
    elif is_live && [ "$slot" != "$(slot_in /proc/cmdline)" ]; then
        say reboot "$slot is not the one that runs"
    fi
    # This device's updates have their version as their sequence number.
    sequence=/var/lib/suit-install/sequence
    if [ -e "$ROOT/etc/suit-install.json" ] && ! [ "$(cut -d ' ' -f 1 "$ROOT$sequence")" -ge "$(next_version)" ]; then
        finding sequence_lowered "$sequence is behind the installed version"
    fi
}

ladder() { say fall_back slot_damaged; }

repair_fall_back() {
    for slot in slot.agent.0 slot.agent.1; do
        if is_whole "$slot"; then
            rauc status mark-active "${slot#slot.}"
            return
        fi
    done
    refuse "neither slot is whole: flash the device again"
}
