#!/bin/sh
# What harden_boot adds: a second set of boot files, and a rescue ahead of init.

KEPT_SET=/boot/firmware/edgelab
BOOT_KEEPER=/usr/local/lib/edgelab-harden/boot
RESCUE=/usr/local/lib/edgelab-harden

# True while this boot is the one try of new boot files, and has no verdict yet.
is_on_trial() { is_live && [ -d /run/edgelab-try ]; }

boots_kept_set() { grep -qs '^os_prefix=edgelab/' "$ROOT$FIRMWARE/config.txt"; }

examine_kept_set() {
    boots_kept_set || return 0
    if [ ! -s "$ROOT$KEPT_SET/md5sums" ]; then
        finding boot_copy_damaged "$KEPT_SET/md5sums"
        return
    fi
    # The owner may edit the command line.
    grep -qs root= "$ROOT$KEPT_SET/cmdline.txt" || finding boot_copy_damaged "$KEPT_SET/cmdline.txt"
    (cd "$ROOT$KEPT_SET" && grep -v '  cmdline.txt$' md5sums | md5sum --quiet -c 2>/dev/null) |
        sed "s|\\(.*\\): FAILED.*|finding boot_copy_damaged $KEPT_SET/\\1|"
}

examine_try() {
    if is_on_trial; then
        finding busy "its new boot files are having their try"
    elif [ -e "$ROOT/var/lib/edgelab-harden/boot/failed" ]; then
        finding boot_fallback "its new boot files failed their try, and the old ones run"
    elif [ -e "$ROOT$BOOT_KEEPER" ] && [ -e "$ROOT$FIRMWARE/config.txt" ] && ! boots_kept_set; then
        finding boot_copy_damaged "$KEPT_SET is not in use"
    fi
}

# Usage: was_put_back FILE
# True for a file from before the update, which only the rescue has brought back.
# shellcheck disable=SC3013 # every sh has -ef
was_put_back() {
    [ "$1" -ef "$RESCUE/unfinished/files$1" ] && cut -f 3 "$RESCUE/unfinished/put-back" 2>/dev/null | grep -qxF "$1"
}

examine_rescue() {
    if boots_kept_set; then set -- "$ROOT$KEPT_SET"; else set -- "$ROOT$FIRMWARE"; fi
    if grep -qs "init=$RESCUE/init" "$1/cmdline.txt" "$ROOT/boot/cmdline.txt"; then
        for file in "$RESCUE/init" "$RESCUE/busybox"; do
            [ -s "$ROOT$file" ] || finding boot_file "$file is missing or empty, and cmdline.txt needs it; run harden again"
        done
    elif [ -e "$ROOT$RESCUE/init" ]; then
        note rescue_off "cmdline.txt does not name it; run harden again"
    fi
    # The boot goes on without a FAT partition that cannot be mounted, but the next kernel would never reach it.
    ! is_live || grep -s '^[^#]*,nofail,x-systemd.before=local-fs.target' /etc/fstab | while read -r _ target _; do
        mountpoint -q "$target" || finding boot_unmounted "$target"
    done
}

repair_keep_boot_files() { is_live && sh "$BOOT_KEEPER" mend; }

# Usage: guarding_boot_files COMMAND...
# For a command that runs packages' scripts, but none of dpkg's hooks.
guarding_boot_files() {
    if ! is_live || [ ! -e "$BOOT_KEEPER" ]; then
        "$@"
        return
    fi
    sh "$BOOT_KEEPER" before install
    "$@"
    guarded_status=$?
    sh "$BOOT_KEEPER" after
    return "$guarded_status"
}

# Examines the stock boot files alone. No repair follows, so every doubt counts.
# With the argument "idle", first waits for the package manager.
verb_examine_boot() {
    [ "${1:-}" != idle ] || require_no_holders
    IS_ABOUT_TO_BOOT=1
    examine_boot_files
    say examined
}
