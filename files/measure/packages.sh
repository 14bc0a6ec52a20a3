#!/bin/sh
# System benchmarks with the distro's own packages.

package_version() {
    path=$(readlink -f "$(command -v "$1")")
    case $path in /nix/store/*) echo "$path" | cut -d / -f 4 | sed 's/.*-//' && return ;; esac
    if package=$(dpkg-query -S "$path" 2>/dev/null); then
        dpkg-query -W -f "\${source:Upstream-Version}" "${package%%:*}"
    else
        pacman -Qo "$path" 2>/dev/null | sed 's/.* //' | grep . || rpm -qf --qf '%{VERSION}' "$path" 2>/dev/null | grep '^[0-9]'
    fi
}

# Not every tool can say its version.
packaged() {
    need "$1"
    fact version "$(package_version "$1" | grep . || "$1" --version 2>/dev/null | head -n 1)"
    # What an earlier measurement wrote must not be flushed at this one's cost.
    sync
    run_measured "$@"
}

# Takes a cipher that Botan 3 has dropped, and the milliseconds. Debian 13 still has Botan 2's library, but not its program.
botan2_speed() {
    case $(botan version 2>/dev/null) in 2.*) packaged botan speed --verbose --msec="$2" "$1" && return ;; esac
    need cc
    [ -e /usr/include/botan-2 ] || die "Botan 3 has no $1, and Botan 2's library is not installed. On Debian, install libbotan-2-dev"
    cc -O2 -I/usr/include/botan-2 -o botan2 "$WORK/sent/botan2.c" -lbotan-2 >&2 || die_with_status "Building against Botan 2"
    run_measured ./botan2 "$@"
}

memory_build() {
    need cc
    # RAMspeed's profile has these two options. Without the third, a copy would time the C library's memcpy.
    case $(compiler_target) in x86_64 | aarch64) native=-march=native ;; *) native= ;; esac
    cc -O3 $native -fno-builtin -o "$WORK/memory" "$WORK/sent/memory.c" >&2 || die_with_status "Building the memory benchmark"
}

memory() {
    fact version "$(cc --version | head -n 1)"
    run_measured "$WORK/memory" "$@"
}

kernel_archive() {
    for archive in ${KERNEL_SOURCE:+"$KERNEL_SOURCE"} /usr/src/linux-source-*.tar.*; do
        [ ! -f "$archive" ] || echo "$archive"
    done | sort -V | tail -n 1 | grep .
}

# Takes the name of one folder in the tree, to stop after it.
unpack_kernel() {
    archive=$(kernel_archive) || die "this distro has no package of the kernel's source as an archive"
    need tar xz
    # The archive is what matters most to the figure.
    fact version "$(tar --version | sed -n '1s/.* //p') on ${archive##*/}"
    set -- ${1:+--occurrence "$(tar -tf "$archive" | sed 's|/.*||; q')/$1"}
    cat "$archive" >/dev/null && sync
    run_measured tar -xf "$archive" "$@"
}

boot_time() {
    [ -d /run/systemd/system ] || die "systemd is not running"
    ! systemd-detect-virt -q --container || die "a container does not boot"
    fact version "$(systemctl --version | sed -n '1s/systemd \([0-9]*\).*/\1/p')"
    [ "$(systemctl show --value -p FinishTimestampMonotonic)" != 0 ] || die "the boot has not finished"
    run_measured systemctl show --value -p FinishTimestampMonotonic
}
