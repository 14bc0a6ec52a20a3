#!/bin/sh
# What a device has been through, and what it waits for. docs/how-to/status.md has the fields.

__HARDEN_STORE=/var/lib/edgelab-harden
__STATUS_TIME='[0-9]{4}-[0-9]{2}-[0-9]{2}T[0-9]{2}:[0-9]{2}:[0-9]{2}Z'

# Usage: __harden_logged PATTERN
# A cut leaves zeroes or half a line ahead of the next entry.
__harden_logged() { cat "$__HARDEN_STORE/log.1" "$__HARDEN_STORE/log" 2>/dev/null | grep -aEo "$__STATUS_TIME $1"; }

# An examination that found nothing to do is no repair.
__self_repairs() { __harden_logged '(NOT )?sound after [0-9]+ s; repairs: [^;]*' | grep -av 'Z sound .* repairs: none$'; }

__boot_fallbacks() { __harden_logged 'the new boot files failed their try' | cut -d ' ' -f 1; }

__unclean_shutdowns() { grep -aEos "$__STATUS_TIME" "$__HARDEN_STORE/unclean"; }

# An overlay forgets its notes at each boot.
__counts_shutdowns() { [ -e "$__HARDEN_STORE/unclean" ] && [ -z "$__IS_REAL_ROOT" ] && ! __has_overlay_root; }

# Only a sign of it is proof: most filesystems are checked before the kernel could tell.
__was_last_shutdown_unclean() {
    grep -qs 'recovering journal' /run/initramfs/fsck.log ||
        dmesg 2>/dev/null | grep -Eq 'EXT4-fs .*recovery (complete|required)|BTRFS .*start tree-log replay'
}

__attempts_used() { stat -c %s "$__HARDEN_STORE/attempts" 2>/dev/null || __say 0; }

# Prints why it needs a reboot, if it does.
__reboot_reason() {
    if __have __pending_system && __pending_system | grep .; then return; fi
    running=$(uname -r)
    releases=$(printf '%s\n' /lib/modules/*/modules.order | cut -d / -f 4 | grep '^[0-9]' | sort -V)
    newest=$(__say "$releases" | __newest_kernel_of_flavour "$running")
    # Arch removes the old kernel, and may give the new one another suffix.
    [ -n "$newest" ] || newest=${releases##*"$__NEWLINE"}
    if ! __is_container && [ -n "$newest" ] && [ "$newest" != "$running" ]; then
        __say "the kernel $newest is installed, and $running runs"
    elif __has_real_root_changed; then
        __say "the real root has changed beneath the overlay"
    elif [ -e /run/reboot-required ] || [ -e /run/reboot-needed ]; then
        __say "a package asks for one"
    elif grep -Eqs ' /(usr/)?lib[^ ]*\.so[^ ]* \(deleted\)$' /proc/[0-9]*/maps; then
        __say "programs still run libraries that were replaced"
    fi
}

# Usage: __newest_kernel_of_flavour RELEASE
# Reads kernel releases, and prints the last that differs from the given one only in its numbers.
__newest_kernel_of_flavour() {
    awk -v running="$1" '
        function flavour(release) { sub(/^[^-]*(-[0-9]+)?/, "", release); return release }
        flavour($0) == flavour(running) { last = $0 }
        END { if (last) print last }
    '
}

# Prints true, false, or null where nothing measures it.
__under_voltage_state() {
    if __had_under_voltage; then
        __say true
    elif grep -qsx rpi_volt "${SYS:-/sys}"/class/hwmon/hwmon*/name || vcgencmd get_throttled 2>/dev/null | grep -q =0x; then
        __say false
    else
        __say null
    fi
}

# Drops all that JSON would need escaped.
__json_safe() { tr -cd 'A-Za-z0-9 ,.:;@+_~\n-'; }

__json_text() { if [ -n "$1" ]; then __say "\"$(__say "$1" | head -n 1 | __json_safe)\""; else __say null; fi; }

# Reads JSON values, and prints a list of the last twenty.
__json_list() { __say "[$(tail -n 20 | paste -s -d ,)]"; }

# Reads the lines of __self_repairs, and prints an object for each.
__self_repairs_in_json() {
    __json_safe | awk '{
        steps = $0; sub(/.*repairs: /, "", steps); gsub(/,/, "\",\"", steps)
        if (steps == "none") steps = ""; else steps = "\"" steps "\""
        printf "{\"time\":\"%s\",\"sound\":%s,\"repairs\":[%s]}\n", $1, ($2 == "sound" ? "true" : "false"), steps
    }'
}

# With an updater that has a self-repair, its unit must be enabled and not masked, and its program must be there.
__is_hardened() {
    if __have packages_in_hook; then
        [ -f /etc/systemd/system/multi-user.target.wants/edgelab-heal.service ] && [ -f "$__RESCUE/heal" ] && [ -d "$__HARDEN_STORE" ]
    else
        [ -d "$__HARDEN_STORE" ] || [ -e /etc/nixos/edgelab-testbed/harden.nix ]
    fi
}

__status_in_json() {
    is_hardened=false repairs=null fallbacks=null attempts=null shutdowns=null last_unclean=null reboot=false
    if __is_hardened; then is_hardened=true; fi
    if [ -e /usr/local/lib/edgelab-harden/heal ]; then
        repairs=$(__self_repairs | __self_repairs_in_json | __json_list)
        fallbacks=$(__boot_fallbacks | sed 's/.*/"&"/' | __json_list)
        attempts=$(__attempts_used)
    fi
    if __counts_shutdowns; then shutdowns=$(__unclean_shutdowns | sed 's/.*/"&"/' | __json_list); fi
    if __was_last_shutdown_unclean; then last_unclean=true; fi
    why_reboot=$(__reboot_reason)
    [ -z "$why_reboot" ] || reboot=true
    printf '{"host":%s,"hardened":%s,"version":%s,' \
        "$(__json_text "$(uname -n)")" "$is_hardened" "$(__json_text "$(cat "$__HARDEN_STORE/version" 2>/dev/null)")"
    printf '"self_repairs":%s,"boot_fallbacks":%s,"attempts_used":%s,' "$repairs" "$fallbacks" "$attempts"
    printf '"reboot_pending":%s,"reboot_reason":%s,' "$reboot" "$(__json_text "$why_reboot")"
    printf '"unclean_shutdowns":%s,"last_shutdown_unclean":%s,' "$shutdowns" "$last_unclean"
    printf '"kept_boot_files":%s,' "$(__json_text "$(if __boots_kept_set; then __say selected; else __report_missing_proof | cut -d ' ' -f 2; fi)")"
    printf '"under_voltage":%s}\n' "$(__under_voltage_state)"
}

verb_status() { __say status "$(__status_in_json)"; }
