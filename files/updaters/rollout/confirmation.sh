#!/bin/sh
# Shows that the device can still be reached. It prints "confirm TOKEN", and the controller answers from a new login
# by making a file of that name in the job's folder, which only root can enter.

__uptime() { read -r seconds _ </proc/uptime && __say "${seconds%.*}"; }

# Has the controller read the job's lines at once.
__alert_controller() { : >"$__ROLLOUT_JOB/news"; }

__await_confirmation() {
    read -r token </proc/sys/kernel/random/uuid
    __say confirm "$token"
    __alert_controller
    confirm_by=$(($(__uptime) + ROLLOUT_CONFIRM))
    until [ -e "$__ROLLOUT_JOB/confirmed-$token" ]; do
        [ "$(__uptime)" -le "$confirm_by" ] || return 1
        sleep 0.5
    done
}

__roll_back_unless_confirmed() {
    __await_confirmation && return
    : >"$STATE/rollout/unconfirmed"
    __roll_back_if_flawed "it was unconfirmed, since no controller logged in within $ROLLOUT_CONFIRM s" blameless
}

# Prints "route" and "default route" for those that it has, and then a checksum of its firewall.
__network_state() {
    __routes
    # iptables-legacy would load its modules, and so change what it lists.
    __say firewall "$({ nft --stateless --terse list ruleset; ! grep -qx filter /proc/net/ip_tables_names || iptables-legacy -S; } 2>/dev/null | cksum)"
}

__routes() {
    {
        awk 'NR > 1 { print ($8 == "00000000" ? "default route\nroute" : "route") }' /proc/net/route
        awk '$10 != "lo" && $1 !~ /^f[ef]/ { print ($2 == "00" ? "default route\nroute" : "route") }' /proc/net/ipv6_route
    } 2>/dev/null | sort -u
}

__has_network_changed() { [ -e "$STATE/rollout/network" ] && [ "$(__network_state)" != "$(__rollout_note network)" ]; }
