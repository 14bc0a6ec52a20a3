#!/bin/sh
# Probes and repairs that are the same on every distro.

examine_system() {
    examine_boot_files
    examine_host_keys
    if is_live; then
        examine_filesystems
        examine_kernel_log
        examine_services
    else
        for probe in filesystems kernel_log services; do skipped "$probe" "the system is not running"; done
    fi
}

system_ladder() {
    say replace_host_keys host_key
    say restart_services service_down
}

examine_filesystems() {
    # A mount that fstab declares read-only is so by design.
    awk 'BEGIN { while ((getline <"/etc/fstab") > 0) if ($1 !~ /^#/ && $4 ~ /(^|,)ro(,|$)/) meant[$2] }
        $2 ~ /^\/(usr|var|boot|boot\/firmware|boot\/efi)?$/ { ro[$2] = $4 ~ /(^|,)(emergency_)?ro(,|$)/ }
        END { for (m in ro) if (ro[m] && !(m in meant)) print "finding read_only", m }
    ' /proc/mounts
    for counter in /sys/fs/ext4/*/errors_count; do
        grep -qs '^[1-9]' "$counter" || continue
        device=${counter%/*}
        finding filesystem_errors "${device##*/}"
    done
}

examine_kernel_log() {
    if ! dmesg >"$WORK/dmesg" 2>/dev/null; then
        skipped kernel_log "dmesg cannot be read"
        return
    fi
    grep -E 'EXT4-fs error|BTRFS.*(error|critical)|FAT-fs.*error|I/O error|Oops|kernel BUG' "$WORK/dmesg" |
        sed 's/^\[[ 0-9.]*\] //; s/^/finding kernel_error /' | head -n 10
}

bad_host_keys() {
    for key in "$ROOT"/etc/ssh/ssh_host_*_key; do
        [ -f "$key" ] || continue
        # Parsing the key would be surer, but needs a working OpenSSH, and its mode bits as they are on the device.
        tail -n 1 "$key" | grep -q '^-----END ' || say "${key#"$ROOT"}"
    done
    for key in "$ROOT"/etc/dropbear/dropbear_*_host_key; do
        if [ -f "$key" ] && { [ ! -s "$key" ] || is_zeroed "$key"; }; then say "${key#"$ROOT"}"; fi
    done
}

examine_host_keys() { bad_host_keys | sed 's/^/finding host_key /'; }

repair_replace_host_keys() {
    for key in $(found host_key); do
        set_aside "$ROOT$key" && set_aside "$ROOT$key.pub" || return 1
        case $key in
        /etc/dropbear/*) type=${key#*/dropbear_} && dropbearkey -t "${type%_host_key}" -f "$ROOT$key" ;;
        *) type=${key#*/ssh_host_} && ssh-keygen -q -N '' -t "${type%_key}" -f "$ROOT$key" ;;
        esac
    done
}
