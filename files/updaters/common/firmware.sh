#!/bin/sh
# A Raspberry Pi's FAT partition, whose files are copies of packaged ones.

__FIRMWARE=/boot/firmware

# Ubuntu fills new/, tries it once, and then renames it to current/. Its state is written last.
__is_trying_new_set() { [ -e "$ROOT$__FIRMWARE/new/state" ] && grep -Eqsx 'unknown|trying' "$ROOT$__FIRMWARE/new/state"; }

# Sets $coming to the folder that should hold copies of the installed kernel and its device trees.
__locate_coming_set() {
    if __is_trying_new_set; then
        coming=$__FIRMWARE/new
    elif [ -d "$ROOT$__FIRMWARE/current" ]; then
        coming=$__FIRMWARE/current
    else
        coming=$__FIRMWARE
    fi
}

# Reads paths, and drops those in a set that will not boot again, or that has checksums of its own.
__without_spare_sets() {
    if [ ! -d "$ROOT$__FIRMWARE/current" ]; then
        grep -vF "$__KEPT_SET/"
    elif __is_trying_new_set; then
        grep -vF "$__FIRMWARE/old/"
    else
        grep -vF -e "$__FIRMWARE/old/" -e "$__FIRMWARE/new/"
    fi
}

# Usage: __is_stray_kernel PATH "CHECKSUM SIZE"
# True for a kernel or an initramfs that should be a copy of one in /boot, and is not.
__is_stray_kernel() {
    __locate_coming_set
    case ${1#"$coming"/} in
    kernel.img | kernel[78].img | kernel7l.img | kernel8_rt.img | kernel_2712.img | vmlinuz*) ;;
    # In Ubuntu's current/ it is rightly the one before, until the next has been tried.
    initramfs | initramfs[78] | initramfs7l | initramfs8_rt | initramfs_2712 | initrd.img*)
        [ "${1%/*}" != "$__FIRMWARE/current" ] || return 1
        ;;
    *) return 1 ;;
    esac
    ! grep -q "^$2 [0-9]* /boot/[^/]*\$" "$WORK/boot" && grep -q ' /boot/vmlinuz-' "$WORK/boot"
}

# Usage: __report_bad_copy PATH ORIGINAL...
# An owner may boot a kernel or firmware of their own, but never a part of the packaged one.
__report_bad_copy() {
    bad_copy=$1 is_damaged=$BASELINE
    shift
    if [ -n "${IS_ABOUT_TO_BOOT:-}" ] && ! __owner_copies_boot_files && ! __is_whole_device_tree "$ROOT$bad_copy"; then is_damaged=1; fi
    for original; do
        [ -f "$original" ] || continue
        if __is_truncated_copy "$ROOT$bad_copy" "$original" || { __is_zeroed "$ROOT$bad_copy" && ! __is_zeroed "$original"; }; then is_damaged=1; fi
    done
    if [ -n "$is_damaged" ]; then __finding boot_file "$bad_copy differs from its original"; else __note boot_file "$bad_copy is not its package's"; fi
}

# A device tree starts with its magic number and its size.
__is_whole_device_tree() {
    [ "$(od -A n -t x1 -N 8 "$1" | tr -d ' ')" = "d00dfeed$(printf %08x "$(wc -c <"$1")")" ] && ! __is_zeroed "$1"
}

# Usage: __report_missing_copy PATH
# Owners delete the overlays, and the files for other boards, to make room.
__report_missing_copy() {
    name=${1##*/} board=$(sed 's/\x00//g; s/ Rev .*//' "$ROOT/proc/device-tree/model" 2>/dev/null)
    case $name:$board in
    start4.elf:*Pi\ [1-3Z5]* | fixup4.dat:*Pi\ [1-3Z5]* | start.elf:*Pi\ [45]* | fixup.dat:*Pi\ [45]* | bootcode.bin:*Pi\ [45]*) false ;;
    start4.elf:* | fixup4.dat:* | start.elf:* | fixup.dat:* | bootcode.bin:*) true ;;
    *.dtb:*) grep -qsaF "$board" "$trees/$name" "$trees/broadcom/$name" ;;
    *.dtbo:*) grep -Eqs "^dtoverlay=${name%.dtbo}(,|[[:space:]]|\$)" "$ROOT$__FIRMWARE/config.txt" ;;
    *) false ;;
    esac || [ -n "$BASELINE${IS_ABOUT_TO_BOOT:-}" ] || { __note boot_file "$1 is missing" && return; }
    __finding boot_file "$1 is missing"
}

# Usage: __firmware_sums DEPTH FOLDER...
__firmware_sums() {
    depth=$1
    shift
    find -H "$@" -maxdepth "$depth" -type f \( -name 'bcm2*.dtb' -o -path '*/overlays/*.dtb*' -o -name bootcode.bin \
        -o -name 'start*.elf' -o -name 'fixup*.dat' \) ! -name '.*' ! -name '*.dpkg-*' ! -name '*.bak' \
        -exec cksum {} + 2>/dev/null
}

# Reads "original CHECKSUM SIZE PATH" lines, then "copy" lines. Prints the path of each copy that is empty, or
# unlike every original of its name.
__unlike_originals() {
    awk '{ path = substr($0, index($0, "/")); name = path; sub(/.*\//, "", name) }
        $1 == "original" { packaged[name]; whole[name, $2, $3]; next }
        $3 == 0 || (name in packaged) && !((name, $2, $3) in whole) { print path }'
}

# Prints where the copies belong of the firmware, and of the device trees in the folder $trees.
__expected_copies() {
    for original in "$ROOT"/usr/lib/raspi-firmware/bootcode.bin "$ROOT"/usr/lib/raspi-firmware/start*.elf \
        "$ROOT"/usr/lib/raspi-firmware/fixup*.dat; do
        [ ! -f "$original" ] || __say "$__FIRMWARE/${original##*/}"
    done
    for original in "$trees"/bcm27*.dtb "$trees"/broadcom/bcm27*.dtb; do
        [ ! -f "$original" ] || __say "$__FIRMWARE/${original##*/}"
    done
    for original in "$trees"/overlays/*.dtb*; do
        [ ! -f "$original" ] || __say "$__FIRMWARE/overlays/${original##*/}"
    done
}

__examine_firmware() {
    [ -e "$ROOT$__FIRMWARE/config.txt" ] || [ -e "$ROOT$__FIRMWARE/cmdline.txt" ] || return 0
    if [ -e "$ROOT$__FIRMWARE/new/state" ] && grep -qsx bad "$ROOT$__FIRMWARE/new/state"; then
        __finding boot_file "$__FIRMWARE/new/state is bad: the new boot files failed their try, and the old ones run"
    fi
    __locate_coming_set
    set -- "$ROOT"/usr/lib/raspi-firmware "$ROOT"/usr/lib/linux-firmware-raspi* "$ROOT"/usr/lib/linux-image-* "$ROOT"/usr/lib/firmware/*/device-tree
    { __has_honest_memory && __sum_stamps -H "$@"; } || stamps_sum=never
    __remembered_output "$stamps_sum" __firmware_sums 2 "$@" >"$WORK/firmware"
    __firmware_sums 1 "$ROOT$__FIRMWARE" "$ROOT$coming" "$ROOT$coming/overlays" >"$WORK/firmware-copies"
    { sed 's/^/original /' "$WORK/firmware"; sort -u "$WORK/firmware-copies" | sed 's/^/copy /'; } >"$WORK/firmware-sums"
    __unlike_originals <"$WORK/firmware-sums" >"$WORK/unlike-copies"
    while IFS= read -r file; do
        if [ ! -s "$file" ]; then
            __finding boot_file "${file#"$ROOT"} is empty"
        else
            # shellcheck disable=SC2046 # one word for each file
            __report_bad_copy "${file#"$ROOT"}" $(grep -F "/${file##*/}" "$WORK/firmware" | cut -d ' ' -f 3)
        fi
    done <"$WORK/unlike-copies"
    [ "$coming" = "$__FIRMWARE" ] && [ -d "$ROOT/usr/lib/raspi-firmware" ] && ! __owner_copies_boot_files || return 0
    trees=$(printf '%s\n' "$ROOT"/usr/lib/linux-image-* | sort -V | tail -n 1)
    __expected_copies >"$WORK/expected-copies"
    while IFS= read -r path; do [ -e "$ROOT$path" ] || __report_missing_copy "$path"; done <"$WORK/expected-copies"
}

# True after rpi-update, and where Pi OS's hooks have been told to copy nothing.
__owner_copies_boot_files() {
    [ -e "$ROOT$__FIRMWARE/.firmware_revision" ] ||
        grep -Es '^(KERNEL|INITRAMFS)=' "$ROOT/etc/default/raspi-firmware" | grep -qv auto
}
