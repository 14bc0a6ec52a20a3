#!/bin/sh
# An updater of your own, for a device with RAUC and Raspberry Pi's A/B layout. docs/how-to/ab-slots.md describes that device.

BUNDLE=/srv/updates/update.raucb
AUTOBOOT=/boot/autoboot/autoboot.txt
SEQUENCE=/var/lib/suit-install/sequence

# These functions know the device. A slot is 0 or 1, as in RAUC's root.0 and boot.0. Files are read under $ROOT, so that a
# sweep can examine a disk that is not running.

# Usage: setting FILE SECTION KEY
setting() { sed -n "/^\\[$2\\]/,/^\\[/s/^$3=//p" "$ROOT$1" 2>/dev/null; }

# Usage: recorded NAME KEY
recorded() { setting /var/lib/rauc/central.raucs "slot.$1" "$2"; }
device_of() { setting /etc/rauc/system.conf "slot.$1" device; }

running_slot() { if grep -q rauc.slot=B /proc/cmdline; then say 1; else say 0; fi; }

# Usage: slot_under SECTION
# With no usable autoboot.txt, the firmware boots the first slot.
slot_under() { if [ "$(setting $AUTOBOOT "$1" boot_partition)" = 3 ]; then say 1; else say 0; fi; }

# The slot that a reboot leads to. RAUC's backend asks for a try through systemd's argument for the next reboot.
next_slot() {
    if is_live && grep -qs tryboot /run/systemd/reboot-param; then
        slot_under tryboot
        return
    fi
    # A slot that is on its try is committed at the end of the boot, which may be after the first login.
    if is_live && [ "$(running_slot)" != "$(slot_under all)" ]; then timeout 600 systemctl is-system-running --wait >/dev/null; fi
    slot_under all
}

next_version() { recorded "root.$(next_slot)" bundle.version; }
version_of_bundle() { rauc info --output-format=shell "$1" | sed -n "s/^RAUC_MF_VERSION='\\(.*\\)'/\\1/p" | grep .; }

packages() { say system "$(next_version)"; }

stage() {
    ln "$BUNDLE" "$STATE/new" 2>/dev/null || cp "$BUNDLE" "$STATE/new" || die "there is no $BUNDLE"
    ! have suit-install || cp "$BUNDLE.suit" "$STATE/new" || die "there is no $BUNDLE.suit"
    version_of_bundle "$STATE/new/${BUNDLE##*/}" >"$STATE/new/version" || die "RAUC refuses the bundle"
    [ "$(next_version)" = "$(cat "$STATE/new/version")" ] || say pending system "$(next_version)" "$(cat "$STATE/new/version")"
}

# Usage: install_bundle FILE VERSION
install_bundle() {
    spare=root.$((1 - $(running_slot)))
    if ! have suit-install; then
        rauc install "$1"
    elif grep -qx "$2" $SEQUENCE && [ "$(recorded $spare bundle.version) $(recorded $spare status)" = "$2 ok" ]; then
        # A cut has cancelled the try, and suit-install accepts no update twice.
        rauc status mark-active $spare
    else
        suit-install "$1.suit" "$1" rauc install "$1"
    fi
}

update() {
    say phase refresh
    if [ -n "$FROZEN" ]; then
        bundle=$STATE/new/${BUNDLE##*/} version=$(cat "$STATE/new/version")
    else
        bundle=$BUNDLE version=$(version_of_bundle "$BUNDLE")
    fi || return
    # Once the new version runs, installing it again would overwrite the old one.
    [ "$version" != "$(next_version)" ] || return 0
    say phase install
    rm -f "$WORK/installed"
    { install_bundle "$bundle" "$version" 2>&1 && : >"$WORK/installed"; } | while IFS= read -r line; do
        say "$line"
        case $line in *"Updating slots done"*) say phase finish ;; esac
    done
    [ -e "$WORK/installed" ]
}

# The old version stays in its slot, so a rewind only has to boot that one again.
keep_old() {
    ! have suit-install || die "a sequence number never goes back: set testbed_restore to prompt or a command"
    next_slot >"$STATE/old/slot"
}

rewind() { rauc status mark-active "root.$(cat "$STATE/old/slot")"; }

# Usage: matches_bundle NAME
matches_bundle() { [ "$(head -c "$(recorded "$1" size)" "$(device_of "$1")" | sha256sum)" = "$(recorded "$1" sha256)  -" ]; }

# Usage: is_whole SLOT
# A boot writes to its slot, so the checksums hold only while ext4's count of mounts is 0.
is_whole() {
    [ "$(recorded "root.$1" status) $(recorded "boot.$1" status)" = "ok ok" ] || return 1
    is_live && [ "$(od -A n -t u2 -j 1076 -N 2 "$(device_of "root.$1")")" -eq 0 ] || return 0
    matches_bundle "root.$1" && matches_bundle "boot.$1"
}

# A half-written spare slot is what A/B is for, so only the next boot's slot counts.
examine() {
    slot=$(next_slot)
    [ -n "$(setting $AUTOBOOT tryboot boot_partition)" ] || finding boot_file "$AUTOBOOT is not whole"
    if ! is_whole "$slot"; then
        finding slot_damaged "root.$slot"
    elif is_live && [ "$slot" != "$(running_slot)" ]; then
        say reboot "root.$slot is not the one that runs"
    fi
    # This device's updates have their version as their sequence number.
    if [ -d "$ROOT${SEQUENCE%/*}" ] && ! [ "$(cut -d ' ' -f 1 "$ROOT$SEQUENCE")" -ge "$(next_version)" ]; then
        finding sequence_lowered "$SEQUENCE is behind the installed version"
    fi
}

ladder() { say keep_running_slot slot_damaged boot_file; }

# This cancels a try, and writes autoboot.txt anew.
repair_keep_running_slot() { rauc status mark-active booted; }
