#!/bin/sh
# A hardened device's own status: a JSON file, metrics for node_exporter, and the owner's command after a self-repair.

# Usage: __gauge NAME VALUE HELP [LABELS]
# What is not known is left out.
__gauge() {
    case $2 in true) value=1 ;; false) value=0 ;; null | '') return ;; *) value=$2 ;; esac
    printf '%s\n' "# HELP edgelab_$1 $3" "# TYPE edgelab_$1 gauge" "edgelab_$1${4:-} $value"
}

# Reads lines that start with a time, and prints the last in seconds since 1970, or 0.
__last_moment() { date -u +%s -d "$(tail -n 1 | cut -d ' ' -f 1 | grep . || __say @0)"; }

# Follows __status_in_json, whose variables it reads.
__status_in_metrics() {
    __gauge harden_info 1 "The version of the hardening." "{version=\"$(__json_safe <"$__HARDEN_STORE/version")\"}"
    __gauge self_repairs "$(__self_repairs | wc -l)" "Self-repairs in the device's log."
    __gauge last_self_repair_timestamp_seconds "$(__self_repairs | __last_moment)" "When the last self-repair ended, or 0."
    __gauge self_repair_attempts_used "$attempts" "Attempts that have not made the device sound. It stops at 3."
    __gauge boot_fallbacks "$(__boot_fallbacks | wc -l)" "Tries of new boot files that failed, in the device's log."
    __gauge last_boot_fallback_timestamp_seconds "$(__boot_fallbacks | __last_moment)" "When the last try failed, or 0."
    __gauge reboot_pending "$reboot" "Whether something that is installed takes a reboot to run."
    ! __counts_shutdowns || __gauge unclean_shutdowns "$(__unclean_shutdowns | wc -l)" "Boots that ended with no shutdown."
    __gauge under_voltage "$(__under_voltage_state)" "Whether the voltage has been too low since the boot."
}

# The folder that a running node_exporter was given, or else the one that its package or Ansible role makes.
__textfile_folder() {
    {
        for pid in $(systemctl show -p MainPID --value prometheus-node-exporter node_exporter node-exporter 2>/dev/null); do
            [ "$pid" = 0 ] || tr '\000\n' '  ' <"/proc/$pid/cmdline" |
                sed -n 's|.*--collector\.textfile\.directory[= ]\(/[^ ]*\).*|\1\n|p'
        done
        printf '%s\n' /var/lib/prometheus/node-exporter /var/lib/node_exporter/textfile_collector /var/lib/node_exporter
    } | while read -r folder; do
        if [ -d "$folder" ]; then __say "$folder" && break; fi
    done
}

# Usage: __publish_file FROM TO
# Spares the card a write that changes nothing. install follows no link that the folder's owner may have left there.
__publish_file() {
    [ "$(cat "$1")" = "$(cat "$2" 2>/dev/null)" ] || { install -T -m 644 "$1" "$2.new" && sync "$2.new" && mv -T "$2.new" "$2"; }
}

verb_publish() {
    __status_in_json >"$WORK/json" && __publish_file "$WORK/json" "$__HARDEN_STORE/status.json"
    folder=$(__textfile_folder)
    [ -n "$folder" ] || return 0
    # For the removal of the hardening.
    grep -qsxF "$folder/edgelab.prom" "$__HARDEN_STORE/metrics" || __say "$folder/edgelab.prom" >>"$__HARDEN_STORE/metrics"
    __status_in_metrics >"$WORK/metrics" && __publish_file "$WORK/metrics" "$folder/edgelab.prom"
    # A full disk must not keep the owner from hearing.
    return 0
}

# Fails while the owner has yet to hear of the last self-repair. Those from before the first call are no news.
verb_notify() {
    __self_repairs | tail -n 1 >"$WORK/last"
    if [ -e "$__HARDEN_STORE/notified" ]; then
        [ "$(cat "$WORK/last")" != "$(cat "$__HARDEN_STORE/notified")" ] || return 0
        if [ -s "$WORK/last" ] && [ -e "$__HARDEN_STORE/notify" ]; then
            __status_in_json | timeout -k 5 60 sh "$__HARDEN_STORE/notify" >&2 || __die "harden_notify failed, and will be tried again"
        fi
    fi
    __write_whole "$__HARDEN_STORE/notified" <"$WORK/last"
}
