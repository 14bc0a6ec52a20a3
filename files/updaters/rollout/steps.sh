#!/bin/sh
# A device's own part of a rollout. It goes on from any step, and needs the controller only for a reboot.
#   staged -> installing -> installed -> watched
#   After a flaw: rolling_back -> rewound -> rolled_back; or, with no rollback, failed.
# It prints "doing WORDS" as it goes, and ends with "outcome WORD [WHY]".

: "${ROLLOUT_SOAK:=0}" "${ROLLOUT_GRACE:=90}" "${ROLLOUT_REBOOT:=}" "${ROLLOUT_ROLLBACK:=}" "${ROLLOUT_FLAW:=none}"

__end_rollout() {
    __say outcome "$@"
    exit
}

# Usage: __roll_back_if_flawed FLAWS [blameless]
# Unless they are "none", turns back and fails.
__roll_back_if_flawed() {
    [ "$1" != none ] || return 0
    __say "$1" | __write_whole "$STATE/rollout/why"
    [ -n "${2:-}" ] || touch "$STATE/rollout/blamed"
    if [ -n "$ROLLOUT_ROLLBACK" ] && [ -e "$STATE/rollout/kept" ]; then __go_to_step rolling_back; else __go_to_step failed; fi
    return 1
}

__accept_installation() {
    __say doing examining
    __roll_back_if_flawed "$(__summarize_flaws __installation_flaws)" && __note_this_boot boot && __go_to_step installed
}

__install_update() {
    __restart_counts >"$STATE/rollout/restarts"
    { __write_whole "$STATE/rollout/baseline" <"$WORK/baseline" && __note_this_boot began; } || __die "cannot write to $STATE"
    rm -rf "$STATE/scratch/transaction"
    __staged_packages | __record_transaction "$STATE/scratch/transaction" >&2 && __mark_life_of $$ "$STATE/scratch/transaction"
    __go_to_step installing
    __say doing updating
    (repair_update) >&2
    update_status=$?
    sync && rm -rf "$STATE/scratch/transaction"
    if [ "$update_status" = 0 ]; then
        __accept_installation
    else
        # An update that has installed nothing, as when a lock was held, says nothing about its versions.
        __roll_back_if_flawed "the update failed: $(__update_error)" "$(__compare_packages | sed -n 's/^versions old$/blameless/p')"
    fi
}

# Usage: __repair_as_recover_does [VARIABLE=VALUE...]
# As recover does it: a difference from the baseline proves no damage on a device that is in use.
__repair_as_recover_does() {
    (BASELINE= && __locate_record && eval "$*" && verb_repair 4>&1 && verb_revive) | while read -r word rest; do
        __say "$word $rest" >&2
        case $word in replaced) __say doing "put back $rest" ;; lost) __say doing "lost $rest" ;; aside) __say "$word $rest" ;; esac
    done
    rm -rf "$STATE/scratch/transaction"
}

__finish_update() {
    __go_to_step installing
    __say doing "repairing it, and finishing the update"
    __repair_as_recover_does UPGRADE=1 RETRY_FAILED=1
    __accept_installation
}

__watch_update() {
    if __has_rebooted_since boot; then
        __say doing "examining it after its boot"
        __roll_back_if_flawed "$(__summarize_flaws __examination_flaws new)" || return
    elif [ -n "$ROLLOUT_REBOOT" ]; then
        __end_rollout reboot
    fi
    __say doing "watching it for $ROLLOUT_SOAK s"
    __roll_back_if_flawed "$(__summarize_flaws __soak_flaws)" && __go_to_step watched
}

__roll_back() {
    __say doing "rolling back: $(__rollout_note why)"
    [ -d "$STATE/old" ] || __end_rollout failed "the old versions have gone from $STATE/old"
    # dnf's rewind puts back its whole database.
    others=$(__summarize_flaws __package_flaws)
    [ "$others" = none ] || __end_rollout failed "it was not rolled back, since $others"
    IS_ROLLBACK=1
    if ! (verb_rewind) >&2 4>&2; then
        __repair_as_recover_does
        refusal=$( (verb_rewind) 4>&1 >&2) || __end_rollout failed "its rollback failed: ${refusal##*error }"
    fi
    [ ! -e "$STATE/rollout/blamed" ] || __block_new_versions
    # Until a reboot it would go on running what it has booted into.
    if __has_rebooted_since began; then __note_this_boot boot; else rm -f "$STATE/rollout/boot"; fi
    __go_to_step rewound
}

# Only once the old versions are back, since a repair installs no version that is blocked.
__block_new_versions() {
    { cat "$STATE/failed-versions" 2>/dev/null; __from_baseline pending | awk '$3 != "-" { print $1, $3 }'; } |
        sort -u >"$WORK/failed-versions"
    __write_whole "$STATE/failed-versions" <"$WORK/failed-versions"
    ! __have __block_versions || __block_versions <"$WORK/failed-versions"
}

__prove_rollback() {
    [ -z "$ROLLOUT_REBOOT" ] || __has_rebooted_since boot || __end_rollout reboot
    __say doing "examining it after its rollback"
    flaws=$(__summarize_flaws __examination_flaws old)
    [ "$flaws" = none ] || __end_rollout failed "it has been rolled back, and is still not well: $flaws"
    __go_to_step rolled_back
}

# A rollout that is tried again and again adds to the same log.
__truncate_log() { [ ! -f "$1" ] || [ "$(wc -c <"$1")" -lt 2000000 ] || { tail -c 1000000 "$1" >"$1.new" && mv "$1.new" "$1"; }; }

# Usage: roll_out UPDATE
verb_roll_out() {
    if [ -z "$(__rollout_step)" ] || [ "$(__rollout_note update)" != "$1" ]; then
        __die "its download has gone; see that no other run is at work on it"
    fi
    __truncate_log "$STATE/rollout/log"
    exec 2>>"$STATE/rollout/log"
    verb_healed >&2
    case $(__rollout_step) in
    staged) __install_update ;;
    installing | failed) __roll_back_if_flawed "$ROLLOUT_FLAW" && __finish_update ;;
    installed) __roll_back_if_flawed "$ROLLOUT_FLAW" ;;
    watched) if [ -n "$ROLLOUT_REBOOT" ] || __has_rebooted_since boot; then __go_to_step installed; fi ;;
    rolling_back) __repair_as_recover_does ;;
    esac
    ! __is_at_step installed || __watch_update
    ! __is_at_step rolling_back || __roll_back
    ! __is_at_step rewound || __prove_rollback
    __end_rollout "$(__rollout_step)"
}
