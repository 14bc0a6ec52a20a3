#!/bin/sh
# Who holds a package manager's locks. Each updater's function `holders` prints "process PID (NAME) has held FILE".

__say_holder() { __say "process $1 ($(cat "/proc/$1/comm")) has held $2"; }

# Usage: __has_locked_inode FILE...
__has_locked_inode() {
    kernel_locks=
    while read -r kernel_lock; do kernel_locks="$kernel_locks $kernel_lock"; done </proc/locks
    [ -z "$kernel_locks" ] || for inode in $(stat -L -c %i "$@" 2>/dev/null); do
        case $kernel_locks in *":$inode "*) return 0 ;; esac
    done
    return 1
}

# Usage: __holder_by_kernel_lock FILE...
__holder_by_kernel_lock() {
    __has_locked_inode "$@" || return 0
    for held_file; do
        if [ ! -e "$held_file" ] || ! grep -q ":$(stat -L -c %i "$held_file") " /proc/locks; then continue; fi
        # That inode may be on another filesystem, so look for a descriptor of this very file.
        find -L /proc/[0-9]*/fd -maxdepth 1 -samefile "$held_file" 2>/dev/null | while IFS=/ read -r _ _ pid _ descriptor; do
            if grep -qs '^lock:' "/proc/$pid/fdinfo/$descriptor"; then __say_holder "$pid" "$held_file" && break; fi
        done
    done
}

# The same for files that have the number of a live process.
__holder_by_pid_file() {
    for held_file; do
        pid=$(head -n 1 "$held_file" 2>/dev/null | tr -cd 0-9)
        if [ -n "$pid" ] && grep -aq . "/proc/$pid/cmdline" 2>/dev/null; then __say_holder "$pid" "$held_file"; fi
    done
}

__is_locked() { __has_locked_inode "$@" && [ -n "$(__holder_by_kernel_lock "$@")" ]; }

# Waits until there is no holder. If time runs out, fails and prints why.
# Left to themselves, some package managers wait for ever, and others not at all.
__await_holders() {
    waited=0
    while held=$(holders); [ -n "$held" ]; do
        if [ "$waited" -ge "${WAIT_SECONDS:-600}" ]; then
            __say "${held%%"$__NEWLINE"*} for $waited s; let it end, or turn off automatic updates, and try again"
            return 1
        fi
        sleep 1
        waited=$((waited + 1))
    done
}

__require_no_holders() { held=$(__await_holders) || __die "$held"; }
