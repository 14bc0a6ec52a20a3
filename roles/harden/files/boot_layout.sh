#!/bin/sh
# Comes after card.sh and try.sh. Prints "unfit SENTENCE" for each reason not to keep a second set of boot files, and
# otherwise "copy NAME" for each file of that set. Prints "ubuntu" for Ubuntu's own scheme. For a set that is installed, prints
# "selected", "pending" or "failed", or "unproved" if release 0.2 has selected it with no try.
set +e

unfit() { echo "unfit $*"; }

included_files() { sed -En 's/^\s*include\s+(\S+).*/\1/p' "$CARD/config.txt"; }

check_partition() {
    findmnt -n -o OPTIONS "$CARD" | grep -qw rw || unfit "$CARD is read-only. Mount it for writing."
    if ! command -v fsck.fat >/dev/null || ! findmnt -n --fstab -o PASSNO "$CARD" | grep -q '[1-9]'; then
        unfit "$CARD is not checked at boot, so one cut could spoil both sets." \
            "Install dosfstools, and end its line in /etc/fstab with 2."
    fi
    # Debian has three kernels on the card while it installs one.
    sets=2
    ! is_config_generated || sets=3
    needed=$(($(on_stock_files du -kc | tail -n 1 | cut -f 1) * sets / 1024 + 8))
    free=$(($(df -k --output=avail "$CARD" | tail -n 1) / 1024))
    [ -d "$KEPT" ] || [ "$free" -ge "$needed" ] ||
        unfit "$CARD has $free MB free, and needs $needed MB for a second set and later kernels. Remove what it does not need."
}

check_config() {
    for file in autoboot.txt boot.img boot.scr; do
        [ ! -e "$CARD/$file" ] || unfit "$CARD/$file is part of another way to boot."
    done
    if [ -e "$CARD/tryboot.txt" ] && ! grep -q edgelab.testbed "$CARD/tryboot.txt"; then
        unfit "$CARD/tryboot.txt is not ours. Remove it if nothing uses it."
    fi
    stock_config | grep -E '^\s*((os_prefix|overlay_prefix|cmdline|boot_ramdisk)\s*=|\[tryboot\])' | tr -d '\r' |
        sed 's/.*/unfit config.txt has the line &, which a second set would clash with./'
    stock_config | named_files | grep -Ei '^/|u-boot|\.fd$' | sed 's/.*/unfit config.txt boots &, which no prefix can switch./'
    for file in $(included_files); do
        if grep -Eqs '^\s*((os_prefix|overlay_prefix|cmdline|kernel|ramfsfile|device_tree|armstub)\s*=|in(itramfs|clude)\s)' \
            "$CARD/$file"; then
            unfit "$CARD/$file chooses boot files. Move those lines to config.txt."
        fi
    done
    if ! can_prove_kept_set && needs_unnamed_initramfs; then
        unfit "The device's root needs the initramfs, which its firmware may not find under a prefix, and it has no tryboot with a" \
            "watchdog to try that. Name the initramfs in config.txt."
    fi
    stock_files | grep -Eq '^(kernel|vmlinuz)[^/]*$' || unfit "$CARD has no kernel under a name that Pi OS or Debian gives it."
}

if [ "$(findmnt -n -o FSTYPE "$CARD")" != vfat ] || [ ! -f "$CARD/config.txt" ] || [ ! -f "$CARD/cmdline.txt" ]; then
    unfit "No FAT partition with config.txt and cmdline.txt is mounted at $CARD, as on Pi OS and Debian 12 or newer."
elif [ -d "$CARD/current" ] && grep -q '^os_prefix=current/' "$CARD/config.txt"; then
    echo ubuntu
elif is_selected && may_select_kept; then
    echo selected
elif is_selected; then
    echo unproved
elif [ -e "$NOTES/wanted" ] && { [ "$(proof)" = failed ] || { [ "$(proof)" = pending ] && [ -d "$KEPT" ]; }; }; then
    proof
elif ! ls /etc/kernel/postinst.d/z50-*firmware >/dev/null 2>&1; then
    unfit "The device's boot files are not copied by raspi-firmware's hooks, which are the ones that we know."
else
    check_partition
    check_config
    stock_files | sed 's/^/copy /'
fi
exit 0
