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

initramfs_is_whole() {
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

# Prints what is wrong with one boot file. $1 is its path and $2 its checksum and size.
boot_file_fault() {
    if [ ! -s "$ROOT$1" ]; then
        say is empty
    elif [ "$(head -c 4096 "$ROOT$1" | tr -d '\000' | wc -c)" = 0 ]; then
        say is filled with NULs
    else
        case $1 in
        /boot/firmware/kernel*.img | /boot/firmware/vmlinu* | /boot/firmware/initr*)
            # Where the originals are in /boot, the firmware's files are copies of them.
            if grep -q ' /boot/vmlinuz-' "$WORK/boot" && ! grep -q "^$2 [0-9]* /boot/[^/]*\$" "$WORK/boot"; then
                say matches no original in /boot
                return
            fi
            ;;
        esac
        case ${1##*/} in *initr*) initramfs_is_whole "$ROOT$1" || say is cut short ;; esac
    fi
}

examine_boot_files() {
    boot_files >"$WORK/boot"
    while read -r sum size _ path; do
        grep -q "^boot $sum $size " "$WORK/baseline" && [ "$size" != 0 ] && continue
        fault=$(boot_file_fault "$path" "$sum $size")
        [ -z "$fault" ] || finding boot_file "$path $fault"
    done <"$WORK/boot"
    from_baseline boot | while read -r _ _ _ path; do
        # A name with a version in it leaves with its kernel.
        case ${path##*/} in *[0-9].[0-9]*) continue ;; esac
        [ -e "$ROOT$path" ] || finding boot_file "$path is missing"
    done
    for kernel in "$ROOT"/boot/vmlinuz-[0-9]*.[0-9]*; do
        [ -f "$kernel" ] || continue
        case $kernel in *.dpkg-* | *\;*) continue ;; esac
        release=${kernel##*/vmlinuz-}
        [ -d "$ROOT/usr/lib/modules/$release" ] || [ -d "$ROOT/lib/modules/$release" ] || finding modules_missing "$release"
    done
}
