#!/bin/sh
# A device's own part of a rollout. It goes on from any step, and needs the controller only for a reboot.
#   staged -> installing -> installed -> watched
#   After a flaw: rolling_back -> rewound -> rolled_back; or, with no rollback, failed.
# It prints "doing WORDS" as it goes, and ends with "outcome WORD [WHY]".

: "${ROLLOUT_SOAK:=0}" "${ROLLOUT_GRACE:=90}" "${ROLLOUT_REBOOT:=}" "${ROLLOUT_ROLLBACK:=}" "${ROLLOUT_FLAW:=none}"

end_rollout() {
    say outcome "$@"
    exit
}

# Usage: unless_flawed FLAWS
# Unless they are "none", turns back and fails.
unless_flawed() {
    [ "$1" != none ] || return 0
    say "$1" | write_whole "$STATE/rollout/why"
    if [ -n "$ROLLOUT_ROLLBACK" ] && [ -e "$STATE/rollout/kept" ]; then go_to_step rolling_back; else go_to_step failed; fi
    return 1
}

accept_installation() {
    say doing examining
    unless_flawed "$(judge installation_flaws)" && note_this_boot boot && go_to_step installed
}

install_update() {
    restart_counts >"$STATE/rollout/restarts"
    { write_whole "$STATE/rollout/baseline" <"$WORK/baseline" && note_this_boot began; } || die "cannot write to $STATE"
    rm -rf "$STATE/scratch/transaction"
    staged_packages | record_transaction "$STATE/scratch/transaction" >&2 && mark_life_of $$ "$STATE/scratch/transaction"
    go_to_step installing
    say doing updating
    (repair_update) >&2
    update_status=$?
    sync && rm -rf "$STATE/scratch/transaction"
    if [ "$update_status" = 0 ]; then accept_installation; else unless_flawed "the update failed: $(update_error)"; fi
}

# Usage: repair_by_evidence [VARIABLE=VALUE...]
# As recover does it: a difference from the baseline proves no damage on a device that is in use.
repair_by_evidence() {
    (BASELINE= && locate_record && eval "$*" && verb_repair 4>&1 && verb_revive) | while read -r word rest; do
        say "$word $rest" >&2
        case $word in replaced) say doing "put back $rest" ;; lost) say doing "lost $rest" ;; aside) say "$word $rest" ;; esac
    done
    rm -rf "$STATE/scratch/transaction"
}

finish_update() {
    go_to_step installing
    say doing "repairing it, and finishing the update"
    repair_by_evidence UPGRADE=1 RETRY_FAILED=1
    accept_installation
}

watch_update() {
    if has_rebooted_since boot; then
        say doing "examining it after its boot"
        unless_flawed "$(judge examination_flaws new)" || return
    elif [ -n "$ROLLOUT_REBOOT" ]; then
        end_rollout reboot
    fi
    say doing "watching it for $ROLLOUT_SOAK s"
    unless_flawed "$(judge soak_flaws)" && go_to_step watched
}

roll_back() {
    say doing "rolling back: $(rollout_note why)"
    [ -d "$STATE/old" ] || end_rollout failed "the old versions have gone from $STATE/old"
    # dnf's rewind puts back its whole database.
    others=$(judge package_flaws)
    [ "$others" = none ] || end_rollout failed "it was not rolled back, since $others"
    IS_ROLLBACK=1
    if ! (verb_rewind) >&2 4>&2; then
        repair_by_evidence
        refusal=$( (verb_rewind) 4>&1 >&2) || end_rollout failed "its rollback failed: ${refusal##*error }"
    fi
    # Until a reboot it would go on running what it has booted into.
    if has_rebooted_since began; then note_this_boot boot; else rm -f "$STATE/rollout/boot"; fi
    go_to_step rewound
}

prove_rollback() {
    [ -z "$ROLLOUT_REBOOT" ] || has_rebooted_since boot || end_rollout reboot
    say doing "examining it after its rollback"
    flaws=$(judge examination_flaws old)
    [ "$flaws" = none ] || end_rollout failed "it has been rolled back, and is still not well: $flaws"
    go_to_step rolled_back
}

# A rollout that is tried again and again adds to the same log.
keep_end_of() { [ ! -f "$1" ] || [ "$(wc -c <"$1")" -lt 2000000 ] || { tail -c 1000000 "$1" >"$1.new" && mv "$1.new" "$1"; }; }

# Usage: roll_out UPDATE
verb_roll_out() {
    if [ -z "$(rollout_step)" ] || [ "$(rollout_note update)" != "$1" ]; then
        die "its download has gone; see that no other run is at work on it"
    fi
    keep_end_of "$STATE/rollout/log"
    exec 2>>"$STATE/rollout/log"
    verb_healed >&2
    case $(rollout_step) in
    staged) install_update ;;
    installing | failed) unless_flawed "$ROLLOUT_FLAW" && finish_update ;;
    installed) unless_flawed "$ROLLOUT_FLAW" ;;
    watched) if [ -n "$ROLLOUT_REBOOT" ] || has_rebooted_since boot; then go_to_step installed; fi ;;
    rolling_back) repair_by_evidence ;;
    esac
    ! is_at_step installed || watch_update
    ! is_at_step rolling_back || roll_back
    ! is_at_step rewound || prove_rollback
    end_rollout "$(rollout_step)"
}
