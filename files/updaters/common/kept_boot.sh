#!/bin/sh
# What harden_boot adds: a second set of boot files, and a rescue ahead of init.

__KEPT_SET=/boot/firmware/edgelab
__BOOT_KEEPER=/usr/local/lib/edgelab-harden/boot
__RESCUE=/usr/local/lib/edgelab-harden

# True while this boot is the one try of new boot files, and has no verdict yet.
__is_trying_boot_files() { __is_live && [ -d /run/edgelab-try ]; }

__boots_kept_set() { [ -e "$ROOT$__FIRMWARE/config.txt" ] && grep -qs '^os_prefix=edgelab/' "$ROOT$__FIRMWARE/config.txt"; }

__examine_kept_set() {
    __boots_kept_set || return 0
    if [ ! -s "$ROOT$__KEPT_SET/md5sums" ]; then
        __finding boot_copy_damaged "$__KEPT_SET/md5sums"
        return
    fi
    # The owner may edit the command line.
    grep -qs root= "$ROOT$__KEPT_SET/cmdline.txt" || __finding boot_copy_damaged "$__KEPT_SET/cmdline.txt"
    (cd "$ROOT$__KEPT_SET" && grep -v '  cmdline.txt$' md5sums | md5sum --quiet -c 2>/dev/null) |
        sed "s|\\(.*\\): FAILED.*|finding boot_copy_damaged $__KEPT_SET/\\1|"
}

# Prints "pending" until the kept set has had its first try, and then "passed" or "failed".
__proof_of_kept_set() { [ ! -e "$ROOT$__BOOT_KEEPER" ] || cat "$ROOT$__FIRMWARE/edgelab.proof" 2>/dev/null; }

__report_missing_proof() { __proof_of_kept_set | sed -En 's/^(pending|failed)$/proof &/p'; }

# Release 0.2 noted a failed try on the root filesystem.
__examine_try() {
    if __is_trying_boot_files; then
        __finding busy "its new boot files are having their try"
    elif [ -e "$ROOT$__FIRMWARE/edgelab.failed" ] || [ -e "$ROOT/var/lib/edgelab-harden/boot/failed" ]; then
        __finding boot_fallback "its new boot files failed their try, and the old ones run"
    elif [ -e "$ROOT$__BOOT_KEEPER" ] && [ -e "$ROOT$__FIRMWARE/config.txt" ] && ! __boots_kept_set; then
        case $(__proof_of_kept_set) in
        pending) __note boot_copy_unused "harden_boot is pending until the next reboot" ;;
        failed) __note boot_copy_unused "the kept boot files failed their first try, so the stock ones boot" ;;
        *) __finding boot_copy_damaged "$__KEPT_SET is not in use" ;;
        esac
    fi
}

# Usage: __was_restored_by_rescue FILE
# True for a file from before the update, which only the rescue has brought back.
# shellcheck disable=SC3013 # every sh has -ef
__was_restored_by_rescue() {
    [ "$1" -ef "$__RESCUE/unfinished/files$1" ] && cut -f 3 "$__RESCUE/unfinished/put-back" 2>/dev/null | grep -qxF "$1"
}

__boots_into_rescue() {
    if __boots_kept_set; then set -- "$ROOT$__KEPT_SET"; else set -- "$ROOT$__FIRMWARE"; fi
    [ -e "$1/cmdline.txt" ] || [ -e "$ROOT/boot/cmdline.txt" ] || return 1
    grep -qs "init=$__RESCUE/init" "$1/cmdline.txt" "$ROOT/boot/cmdline.txt"
}

# harden writes its programs before it changes the boot, so they prove nothing.
__has_boot_hardening() { __boots_into_rescue && { [ ! -e "$ROOT$__BOOT_KEEPER" ] || __boots_kept_set; }; }

__examine_rescue() {
    if __boots_into_rescue; then
        for file in "$__RESCUE/init" "$__RESCUE/busybox"; do
            [ -s "$ROOT$file" ] || __finding boot_file "$file is missing or empty, and cmdline.txt needs it; run harden again"
        done
    elif [ -e "$ROOT$__RESCUE/init" ]; then
        __note rescue_off "cmdline.txt does not name it; run harden again"
    fi
    # The boot goes on without a FAT partition that cannot be mounted, but the next kernel would never reach it.
    __is_live && grep -s '^[^#]*,nofail,x-systemd.before=local-fs.target' /etc/fstab >"$WORK/optional-mounts" || return 0
    while read -r _ target _; do mountpoint -q "$target" || __finding boot_unmounted "$target"; done <"$WORK/optional-mounts"
}

repair_keep_boot_files() { __is_live && sh "$__BOOT_KEEPER" mend; }

# Usage: __guarding_boot_files COMMAND...
# For a command that runs packages' scripts, but none of dpkg's hooks.
__guarding_boot_files() {
    if ! __is_live || [ ! -e "$__BOOT_KEEPER" ]; then
        "$@"
        return
    fi
    sh "$__BOOT_KEEPER" before install
    "$@"
    guarded_status=$?
    sh "$__BOOT_KEEPER" after
    return "$guarded_status"
}

# Ends when this boot is no try. A try that fails ends in a reboot, and the caller then asks again.
verb_await_try() {
    while __is_trying_boot_files || [ "$(systemctl is-system-running 2>/dev/null)" = stopping ]; do sleep 1; done
    __report_missing_proof
    __say tried
}

# Examines the stock boot files alone. No repair follows, so every doubt counts.
# With the argument "idle", first waits for the package manager.
verb_examine_boot() {
    [ "${1:-}" != idle ] || __require_no_holders
    IS_ABOUT_TO_BOOT=1
    __examine_boot_files
    __say examined
}
