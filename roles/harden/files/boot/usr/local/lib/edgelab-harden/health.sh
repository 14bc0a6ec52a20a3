#!/bin/sh
# Whether a try of new boot files is healthy. A fault that the device had before the update does not count.

most_boot_seconds=600 most_settling_seconds=120 most_network_seconds=600

# A container's bridge has an address too, but no route.
has_network() {
    for adapter in /sys/class/net/*/device; do
        adapter=${adapter%/device}
        [ -z "$(ip -o address show dev "${adapter##*/}" scope global 2>/dev/null)" ] || return 0
    done
    [ -n "$(ip -4 route show default)$(ip -6 route show default 2>/dev/null)" ]
}

faults() {
    state=$(systemctl is-system-running)
    case $state in running | degraded) ;; *) echo "the system's state is $state" ;; esac
    # A wait for the network stays failed after a slow start, and an overlay cannot be mounted again.
    if [ "$(findmnt -n -o FSTYPE / | tail -n 1)" = overlay ]; then harmless='wait-online|^systemd-remount-fs'; else harmless=wait-online; fi
    systemctl list-units --state=failed --no-legend --plain | sed 's/ .*/ has failed/' | grep -Ev "$harmless"
    has_network || echo "it has no network"
    mountpoint -q "$CARD" || echo "$CARD is not mounted"
}

# Faults during a boot, a try or a self-repair are not the device's usual ones.
is_ordinary_moment() {
    ! is_marked trying && [ ! -e "${NOTES%/*}/attempts" ] || return 1
    read -r uptime _ </proc/uptime
    [ "${uptime%.*}" -gt "$most_boot_seconds" ] || systemctl is-system-running | grep -Eqx 'running|degraded'
}

# Waits for the boot, and prints its first new fault, if one lasts.
why_unhealthy() {
    timeout "$most_boot_seconds" systemctl is-system-running --wait >/dev/null
    usual=$(cat "$NOTES/faults" 2>/dev/null)
    for waited in $(seq 0 5 "$most_network_seconds"); do
        fault=$(faults | grep -vxF "$usual" | head -n 1)
        [ -n "$fault" ] || return 0
        # After a site's outage, its router may be the last to come back.
        [ "$waited" -lt "$most_settling_seconds" ] || [ "$fault" = "it has no network" ] || break
        sleep 5
    done
    echo "$fault"
}
