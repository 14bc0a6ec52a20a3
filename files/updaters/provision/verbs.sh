#!/bin/sh
# The verbs that provisioning adds. The controller calls `idle` or `await_idle` first, and then the verbs that need the locks.

# Fails at once if a process holds a lock of the package manager, and prints "holder process PID (NAME) has held FILE".
verb_idle() {
    __load_pacman_config
    holder=$(holders | head -n 1)
    if [ -n "$holder" ]; then
        __say holder "$holder"
        return 1
    fi
    __refuse_stale_pacman_lock
}

# Waits for up to $WAIT_SECONDS. If the locks are still held then, fails and prints "obstacle SENTENCE".
verb_await_idle() {
    __load_pacman_config
    if ! holder=$(__await_holders); then
        __say obstacle "The device's package manager is busy: $holder."
        return 1
    fi
    __refuse_stale_pacman_lock
}

# pacman's configuration says where its lock is. No other updater has the function.
__load_pacman_config() {
    pacman_lock=''
    if __have read_config; then read_config && pacman_lock=$lock; fi
}

# The file is tested again after the holders, since a pacman may start or end meanwhile.
__refuse_stale_pacman_lock() {
    if [ -e "$pacman_lock" ] && [ -z "$(holders)" ] && [ -e "$pacman_lock" ]; then
        __say obstacle "An interrupted pacman left $pacman_lock behind, and perhaps half a transaction." \
            "Run the playbook edgelab.testbed.recover, and then this playbook again."
        return 1
    fi
}

# Usage: verb_packages UPDATER
# Prints "package NAME VERSION" for each package of the running system.
verb_packages() {
    case $1 in
    # Its function `packages` lists the snapshot of the next boot, which need not be the running one.
    transactional) __rpm_packages ;;
    *) packages ;;
    esac | sed 's/^/package /' | grep . || __die "the package database cannot be read"
}

# Usage: verb_fetch_lists UPDATER
# Fetches the package lists, and fails if any source cannot be read.
verb_fetch_lists() {
    case $1 in
    apt) refresh system_apt ;;
    dnf) system_dnf -y "$EVERY_REPOSITORY" makecache --refresh ;;
    # Existing lists stay, since the image's own match what is installed.
    pacman) [ -n "$(system_pacman -Slq)" ] || system_pacman -Sy ;;
    transactional) ask_zypper refresh ;;
    esac
}
