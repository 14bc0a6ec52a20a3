#!/bin/sh
# Boot files. Most are generated or copied, so no package's checksums cover them.

# Prints "CHECKSUM SIZE MTIME PATH" for each kernel, initramfs and boot loader configuration.
boot_files() {
    [ -d "$ROOT/boot" ] || return 0
    find "$ROOT/boot" -maxdepth 3 -type f \( -name 'vmlinu*' -o -name 'kernel*.img' -o -name 'Image*' \
        -o -name 'initr*' -o -name '*-initrd' -o -name '*-Image' -o -name 'start*.elf' -o -name cmdline.txt \
        -o -name config.txt -o -name grub.cfg -o -name extlinux.conf \) \
        ! -name '*.dpkg-*' ! -name '*.new' ! -name '*.old' ! -name '*.bak' | sort | while IFS= read -r file; do
        say "$(cksum <"$file") $(stat -c %Y "$file") ${file#"$ROOT"}"
    done
}

# For an initramfs or a compressed kernel. A format that cannot be tested passes.
is_whole_archive() {
    case $(od -A n -t x1 -N 4 "$1") in
    " 1f 8b"*) gzip -t <"$1" ;;
    " 28 b5 2f fd") ! have zstd || zstd -q -t <"$1" ;;
    " fd 37 7a 58") ! have xz || xz -t <"$1" ;;
    " 30 37 30 37")
        # A plain archive ends with its trailer. Otherwise a compressed one follows, which the distro's tool can find.
        tail -c 2048 "$1" | grep -aq 'TRAILER!!!' && return
        for lister in lsinitramfs lsinitrd lsinitcpio; do
            if have "$lister"; then "$lister" "$1" >/dev/null; return; fi
        done
        ;;
    esac 2>/dev/null
}

# True for a file on the firmware's partition that should be a copy of another, and is not.
# $1 is its path and $2 its checksum and size.
is_bad_copy() {
    case ${1#/boot/firmware/} in
    start*.elf)
        original=$ROOT/usr/lib/raspi-firmware/${1##*/}
        [ -f "$original" ] && ! cmp -s "$original" "$ROOT$1"
        ;;
    kernel.img | kernel[78].img | kernel7l.img | kernel_2712.img | initramfs | initramfs[78] | initramfs7l | initramfs_2712 | vmlinuz* | initrd.img*)
        grep -q ' /boot/vmlinuz-' "$WORK/boot" && ! grep -q "^$2 [0-9]* /boot/[^/]*\$" "$WORK/boot"
        ;;
    *) false ;;
    esac
}

examine_boot_file() {
    if [ ! -s "$ROOT$1" ]; then
        # The firmware does without this one.
        if [ "${1##*/}" != config.txt ] || [ -n "$BASELINE" ]; then finding boot_file "$1 is empty"; fi
    elif [ "$(head -c 4096 "$ROOT$1" | tr -d '\000' | wc -c)" = 0 ]; then
        finding boot_file "$1 is filled with NULs"
    elif ! is_whole_archive "$ROOT$1"; then
        finding boot_file "$1 is cut short"
    elif ! is_bad_copy "$@"; then
        return
    elif [ -z "$BASELINE" ] && [ -e "$ROOT/boot/firmware/.firmware_revision" ]; then
        note boot_file "$1 differs from its package's, as rpi-update leaves it"
    else
        finding boot_file "$1 differs from its original"
    fi
}

# Prints the release that a kernel image names in its banner or, on x86, in its header.
kernel_release() {
    {
        head -c 65536 "$1" | grep -aoE '[0-9]+\.[0-9]+\.[0-9][[:graph:]]* \([[:graph:]]+@' ||
            gzip -cdf "$1" 2>/dev/null | grep -aoE -m 1 'Linux version [0-9][[:graph:]]*' | cut -c 15-
    } | sed 's/ .*//; q'
}

# A kernel that boots without its modules cannot mount or reach much.
examine_modules() {
    case $1 in
    /boot/vmlinuz-[0-9]*.[0-9]*\;* | /boot/vmlinuz-*rescue*) return ;;
    /boot/vmlinuz-[0-9]*.[0-9]*) release=${1#/boot/vmlinuz-} ;;
    /boot/vmlinuz-linux* | /boot/Image* | /boot/kernel*.img | /boot/firmware/kernel*.img) release=$(kernel_release "$ROOT$1") ;;
    *) return ;;
    esac
    [ -d "$ROOT/usr/lib/modules/$release" ] || [ -d "$ROOT/lib/modules/$release" ] || [ -z "$release" ] ||
        finding modules_missing "$release"
}

examine_boot_files() {
    boot_files >"$WORK/boot"
    while read -r sum size _ path; do
        # Reading a file through takes time, and one that the baseline had, or a copy of it, is known to boot.
        if [ "$size" = 0 ] || ! grep -q "^boot $sum $size " "$WORK/baseline" || is_bad_copy "$path" "$sum $size"; then
            examine_boot_file "$path" "$sum $size"
        fi
        examine_modules "$path"
    done <"$WORK/boot"
    from_baseline boot | while read -r _ _ _ path; do
        # A name with a version in it leaves with its kernel.
        case ${path##*/} in *[0-9].[0-9]*) continue ;; esac
        [ -e "$ROOT$path" ] || finding boot_file "$path is missing"
    done
}
