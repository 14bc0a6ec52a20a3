#!/bin/sh
# Boot files. Most are generated or copied, so no package's checksums cover them.

__loader_entries() {
    for entry in "$ROOT"/boot/loader/entries/*.conf "$ROOT"/boot/efi/loader/entries/*.conf "$ROOT"/efi/loader/entries/*.conf; do
        [ ! -f "$entry" ] || __say "$entry"
    done
}

# Prints the files that the boot loader's entries name. A path starts at the partition that holds its entry.
__named_by_entries() {
    __loader_entries >"$WORK/loader-entries"
    while IFS= read -r entry; do
        __paths_in_entry <"$entry" | while read -r file; do
            # Where /boot is no partition of its own, GRUB's entries name it too.
            case $file in */boot/*) file=/${file#*/boot/} ;; esac
            __say "${entry%/loader/entries/*}$file"
        done
    done <"$WORK/loader-entries"
}

# Reads a boot loader's entry, and prints the paths that it loads, bar those with a variable of GRUB's.
__paths_in_entry() {
    awk '
        $1 ~ /^(linux|initrd|devicetree|efi)$/ { for (i = 2; i <= NF; i++) if ($i ~ /^\/[^$]*$/) print $i }
    '
}

# Prints "CHECKSUM SIZE MTIME PATH" for each kernel, initramfs and boot loader configuration.
__boot_files() {
    [ -d "$ROOT/boot" ] || return 0
    {
        find "$ROOT/boot" -maxdepth 3 -type f \( -name 'vmlinu*' -o -name 'kernel*.img' -o -name 'Image*' \
            -o -name 'initr*' -o -name '*-initrd' -o -name '*-Image' -o -name 'start*.elf' -o -name cmdline.txt \
            -o -name config.txt -o -name grub.cfg -o -name extlinux.conf \) \
            ! -name '*.dpkg-*' ! -name '*.new' ! -name '*.old' ! -name '*.bak'
        __loader_entries
        __named_by_entries
    } >"$WORK/boot-paths"
    [ -s "$WORK/boot-paths" ] || return 0
    __without_spare_sets <"$WORK/boot-paths" >"$WORK/boot-used"
    sort -u -o "$WORK/boot-paths" "$WORK/boot-used"
    set --
    while IFS= read -r file; do [ ! -f "$file" ] || set -- "$@" "$file"; done <"$WORK/boot-paths"
    [ $# != 0 ] || return 0
    if __has_honest_memory; then
        find "$@" -maxdepth 0 \( -type l -o -fstype vfat \) -printf 'never %Ts %p\n' -o -printf '%i:%s:%T@:%C@ %Ts %p\n'
    else
        # BusyBox's find has no -printf.
        stat -c 'never %Y %n' "$@"
    fi >"$WORK/boot-stamps"
    while read -r stamp seconds file; do
        __remembered_output "$stamp" cksum <"$file" >"$WORK/boot-sum"
        read -r sum <"$WORK/boot-sum"
        __say "$sum $seconds ${file#"$ROOT"}"
    done <"$WORK/boot-stamps"
}

# For an initramfs or a compressed kernel. A format that cannot be tested passes.
__is_whole_archive() {
    case $(od -A n -t x1 -N 4 "$1") in
    " 1f 8b"*) gzip -t <"$1" ;;
    " 28 b5 2f fd") ! __have zstd || zstd -q -t <"$1" ;;
    " fd 37 7a 58") ! __have xz || xz -t <"$1" ;;
    " 30 37 30 37")
        # A plain archive ends with its trailer. Otherwise a compressed one follows, which the distro's tool can find.
        tail -c 2048 "$1" | grep -aq 'TRAILER!!!' && return
        for lister in lsinitramfs lsinitrd lsinitcpio; do
            if __have "$lister"; then "$lister" "$1" >/dev/null; return; fi
        done
        ;;
    esac 2>/dev/null
}

# Usage: __is_proven_archive FILE "CHECKSUM SIZE"
# On an honest disk, a file and its copy on the FAT partition are unpacked only once.
__is_proven_archive() {
    __has_honest_memory || { __is_whole_archive "$1"; return; }
    [ -e "$memory_of_boot/archive $2" ] || { __is_whole_archive "$1" && : >"$memory_of_boot/archive $2"; }
}

# True for an initramfs that starts like nothing that a kernel or U-Boot can load.
__has_garbled_start() {
    case ${1##*/} in *.sig | *.p7s) return 1 ;; initr* | *-initrd) ;; *) return 1 ;; esac
    case $(od -A n -t x1 -N 4 "$1") in
    # cpio, gzip, zstd, xz, bzip2, lzma, lzo and two kinds of lz4
    " 30 37 30 37" | " 1f 8b"* | " 28 b5 2f fd" | " fd 37 7a 58" | " 42 5a 68"* | " 5d 00"* | " 89 4c 5a 4f") return 1 ;;
    " 02 21 4c 18" | " 04 22 4d 18") return 1 ;;
    # U-Boot's two images, and filesystems
    " 27 05 19 56" | " d0 0d fe ed" | " 68 73 71 73" | " 45 3d cd 28" | " 00 00 00 00") return 1 ;;
    esac
    # A text file of such a name is somebody's note or checksum.
    head -c 512 "$1" | grep -qaP '[^\t\r -~]'
}

# sdbootutil ends the name of a kernel or an initramfs with its SHA-1.
__has_wrong_format() {
    case ${1##*/} in linux-* | initrd-*) ;; *) return 1 ;; esac
    named=${1##*-}
    [ "${#named}" = 40 ] && [ "$(sha1sum <"$1")" != "$named  -" ]
}

__examine_boot_file() {
    if [ ! -s "$ROOT$1" ]; then
        # The firmware does without this one.
        if [ "${1##*/}" != config.txt ] || [ -n "$BASELINE" ]; then __finding boot_file "$1 is empty"; fi
    elif __prints_only_nuls head -c 4096 "$ROOT$1"; then
        __finding boot_file "$1 is filled with NULs"
    elif ! __is_proven_archive "$ROOT$1" "$2"; then
        __finding boot_file "$1 is cut short"
    elif __has_garbled_start "$ROOT$1"; then
        __finding boot_file "$1 starts with garbage"
    elif __has_wrong_format "$ROOT$1"; then
        __finding boot_file "$1 differs from its original"
    elif __is_stray_kernel "$@"; then
        __report_bad_copy "$1" "$ROOT"/boot/vmlinuz-* "$ROOT"/boot/initrd.img-*
    fi
}

# Prints the release that a kernel image names in its banner or, on x86, in its header.
__kernel_release() {
    head -c 65536 "$1" | grep -aoE '[0-9]+\.[0-9]+\.[0-9][[:graph:]]* \([[:graph:]]+@' >"$WORK/banner" ||
        gzip -cdf "$1" 2>/dev/null | grep -aoE -m 1 'Linux version [0-9][[:graph:]]*' >"$WORK/banner"
    read -r banner <"$WORK/banner" && banner=${banner#Linux version } && __say "${banner%% *}"
}

# Usage: __examine_modules PATH "CHECKSUM SIZE"
# A kernel that boots without its modules cannot mount or reach much.
__examine_modules() {
    __locate_coming_set
    case $1 in
    /boot/vmlinuz-[0-9]*.[0-9]*\;* | /boot/vmlinuz-*rescue*) return ;;
    /boot/vmlinuz-[0-9]*.[0-9]*) release=${1#/boot/vmlinuz-} ;;
    /boot/vmlinuz-linux* | /boot/Image* | /boot/kernel*.img | "$__FIRMWARE"/kernel*.img | "$coming/vmlinuz")
        release=$(__remembered_output "release $2" __kernel_release "$ROOT$1")
        ;;
    *) return ;;
    esac
    [ ! -d "$ROOT/usr/lib/modules/$release" ] && [ ! -d "$ROOT/lib/modules/$release" ] && [ -n "$release" ] || return 0
    # A kernel that no package brought, and that runs with no module, is its owner's own build.
    if [ -z "$BASELINE" ] && [ "$release" = "$(uname -r)" ] && [ ! -e "$ROOT/boot/vmlinuz-$release" ] &&
        ! grep -qs . /proc/modules && ! grep -qsF "$release" "$ROOT/var/log/dpkg.log"; then
        __note modules_missing "$release"
    else
        __finding modules_missing "$release"
    fi
}

__examine_boot_files() {
    __boot_files >"$WORK/boot"
    __from_baseline boot >"$WORK/boot-before"
    sums_before=,
    while read -r sum size _; do sums_before="$sums_before$sum $size,"; done <"$WORK/boot-before"
    while read -r sum size _ path; do
        # Reading a file through takes time, and one that the baseline had, or a copy of it, is known to boot.
        if [ "$size" = 0 ] || [ "${sums_before#*",$sum $size,"}" = "$sums_before" ] || __is_stray_kernel "$path" "$sum $size"; then
            __examine_boot_file "$path" "$sum $size"
        fi
        __examine_modules "$path" "$sum $size"
    done <"$WORK/boot"
    __named_by_entries >"$WORK/boot-paths"
    while IFS= read -r file; do [ -e "$file" ] || __finding boot_file "${file#"$ROOT"} is missing"; done <"$WORK/boot-paths"
    while read -r _ _ _ path; do
        # A path with a version in it leaves with its kernel, and an entry with its snapshot.
        case $path in *[0-9].[0-9]* | */loader/entries/* | "$__FIRMWARE"/new/*) continue ;; esac
        [ -e "$ROOT$path" ] || __finding boot_file "$path is missing"
    done <"$WORK/boot-before"
    __examine_firmware
}
