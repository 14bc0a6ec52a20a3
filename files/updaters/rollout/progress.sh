#!/bin/sh
# How far a device is in a rollout, kept in $STATE/rollout so that a cut or a new controller can go on from there.
#   at-STEP        Its name is the step. Renaming it needs no room on the disk.
#   update         Which tested update this is
#   baseline       The device as it was, and in "network" its routes and its firewall
#   began          The boot in which its update began
#   boot           The boot in which its versions last changed
#   kept           There if the old versions were kept
#   packages       The names of the packages as the installation left them, until a rollback begins
#   restarts       The services that were being restarted even before
#   awaits         What its last examination found to take a reboot
#   unproved       What a reboot must still prove
#   why            What went wrong
#   blamed         There if that counts against the new versions
#   unconfirmed    There if no controller logged in
#   ordered        There from the order to reboot until the next boot
#   interruptions  A character for each
#   aside          The copies of what a repair or a rollback has replaced
# resume.sh, settings.sh and units.sh describe their own notes. While a newer update is staged or installed, $STATE/earlier
# holds the folders of one that a reboot must still prove.

__ROLLOUT_FOLDERS='old new scratch rollout'

__rollout_step() { for at in "$STATE"/rollout/at-*; do [ ! -e "$at" ] || __say "${at##*/at-}"; done; }

__is_at_step() { [ -e "$STATE/rollout/at-$1" ]; }

# All that the step before has written is on the disk first.
__go_to_step() {
    __is_at_step "$1" || { sync && mv "$STATE"/rollout/at-* "$STATE/rollout/at-$1" && sync; } || __die "cannot write to $STATE"
}

__rollout_note() { cat "$STATE/rollout/$1" 2>/dev/null; }

# These two take the name of the note.
__note_this_boot() { __write_whole "$STATE/rollout/$1" </proc/sys/kernel/random/boot_id; }

__has_rebooted_since() { [ "$(__rollout_note "$1")" != "$(cat /proc/sys/kernel/random/boot_id)" ]; }

verb_progress() {
    [ ! -f "$STATE/failed-versions" ] || sed 's/^/failed_version /' "$STATE/failed-versions"
    ! __have __hold_settings || __say holds "$(__hold_settings 2>/dev/null | cksum)"
    step=$(__rollout_step)
    [ -n "$step" ] || return 0
    __say at "$step"
    __say update "$(__rollout_note update)"
    __say why "$(__rollout_note why)"
    __say awaits "$(__rollout_note awaits)"
    __say unproved "$(__rollout_note unproved)"
    __say interruptions "$(__interruptions)"
    ! __has_rebooted_since boot || __say rebooted
    for mark in blamed unconfirmed; do [ ! -e "$STATE/rollout/$mark" ] || __say "$mark"; done
    __rollout_note aside | sed 's/^/aside /'
    __rollout_note baseline | sed 's/^/saved /'
}

# Usage: record_staged_update UPDATE [kept]
# Follows a stage that has found the tested update.
verb_record_staged_update() {
    {
        rm -rf "$STATE/rollout" && mkdir -m 700 "$STATE/rollout" && __say "$1" >"$STATE/rollout/update" &&
            cp "$WORK/baseline" "$STATE/rollout/baseline"
    } || __die "cannot write to $STATE"
    [ -z "${2:-}" ] || : >"$STATE/rollout/kept"
    sync && : >"$STATE/rollout/at-staged"
}

verb_services() {
    __services_down | sed 's/^/down /'
    # One that is enabled only by an alias waits for the bus to start it.
    # shellcheck disable=SC2046 # one word for each unit
    __say enabled "$(for unit in $(__enabled_units $(__running_services)); do
        ! __show_units WantedBy,RequiredBy "$unit" | grep -q '=.' || __say "$unit"
    done | paste -s -d ' ')"
}

verb_log() { tail -c 1000000 "$STATE/rollout/log" 2>/dev/null || true; }

__drop_packages() {
    ! __have verb_release || verb_release >&2
    rm -rf "$STATE/new" "$STATE/old" "$STATE/scratch" "$STATE/rollout/settings"
}

# The step goes first, so that none outlasts the packages that it needs.
verb_discard_rollout() {
    [ -d "$STATE" ] || return 0
    case $(__rollout_step) in '' | staged | watched | proved | rolled_back) ;; *) __die "another run is updating it" ;; esac
    __stop_resuming_at_boot
    rm -f "$STATE"/rollout/at-* && sync && __drop_packages && rm -rf "$STATE/rollout"
    if [ -d "$STATE/earlier" ]; then
        __move_rollout "$STATE/earlier" "$STATE" && rmdir "$STATE/earlier"
        [ ! -d "$STATE/rollout/job" ] || __enable_resume_unit
    fi
    rmdir "$STATE" 2>/dev/null || true
}

# Usage: __move_rollout FROM TO
__move_rollout() { for name in $__ROLLOUT_FOLDERS; do [ ! -d "$1/$name" ] || mv -T "$1/$name" "$2/$name" || return; done && sync; }

# The download may come to nothing, so an update that a reboot must still prove keeps its old versions.
verb_prepare_download() {
    if ! __is_at_step watched || __has_rebooted_since boot; then verb_discard_rollout; fi
    ! __is_at_step watched || { mkdir -p "$STATE/earlier" && __move_rollout "$STATE" "$STATE/earlier"; } || __die "cannot write to $STATE"
}
