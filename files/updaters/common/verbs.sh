#!/bin/sh
# The verbs of docs/how-to/own-updater.md. The controller sends the files of this folder, then one updater, then a call to __main.
# Protocol lines go to standard output, and whatever the tools print goes to standard error.

: "${ROOT:=}" "${BASELINE:=}" "${SERVICES:=}" "${CHECKS:=}" "${FROZEN:=}" "${UPGRADE:=}" "${RETRY_FAILED:=}" "${NOW:=}"
: "${MEMORY_NAME:=}" "${IS_ROLLBACK:=}" "${IS_SELF_REPAIR:=}" "${RESTORE:=}" "${CHECK_NAMES:=}" "${LOOKING:=}" "${ROOM_FOR:=}"
: "${IS_ROLLOUT:=}" "${INBOX:=}" "${IS_CHECK:=}" "${HONEST_DISK:=}" "${MAY_REBOOT:=}"
export LC_ALL=C
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/run/current-system/sw/bin

__say() { printf '%s\n' "$*"; }
__finding() { __say finding "$@"; }
__note() { __say note "$@"; }
__caution() { __say caution "$@"; }
__skipped() { __say skipped "$@"; }
__have() { command -v "$1" >/dev/null 2>&1; }
__is_live() { [ -z "$ROOT" ]; }

# A process costs a slow device about 0.1 s, and each stage of a pipeline is one, or two if it is a function. So the probes
# pass their lines through files in $WORK, and leave short ones to the shell.

# Usage: __print FILE [PREFIX]
__print() { [ ! -s "$1" ] || while IFS= read -r printed || [ -n "$printed" ]; do __say "${2:-}$printed"; done <"$1"; }

# Usage: __report_each CODE COMMAND...
# Makes a finding of each line that the command prints. A path loses its $ROOT.
__report_each() {
    reported_code=$1
    shift
    "$@" >"$WORK/reported"
    while IFS= read -r printed; do __finding "$reported_code" "${printed#"$ROOT"}"; done <"$WORK/reported"
}

# Usage: __sed_files SCRIPT PATH...
# Runs sed -n on those that are files. It would stop at a folder.
__sed_files() {
    sed_script=$1
    shift
    for sed_path; do
        shift
        [ ! -f "$sed_path" ] || set -- "$@" "$sed_path"
    done
    [ $# = 0 ] || sed -n "$sed_script" "$@" 2>/dev/null
}

# Usage: __starts_with_line FILE LINE
__starts_with_line() { first_line= && { IFS= read -r first_line <"$1"; } 2>/dev/null; [ "$first_line" = "$2" ]; }

__die() {
    __say error "$@" >&4
    exit 1
}

# Prints the rest of each baseline line that starts with the word $1.
__from_baseline() { [ ! -s "$WORK/baseline" ] || sed -n "s/^$1 //p" "$WORK/baseline"; }

verb_obstacles() { __obstacles && __overlay_obstacles; }

verb_cautions() {
    __system_cautions
    __supply_cautions
    ! __have cautions || cautions
    return 0
}

verb_baseline() {
    packages | sed 's/^/package /'
    __say machine "$(uname -m)"
    [ -z "$__IS_REAL_ROOT" ] || __say root overlay
    __running_services | sed 's/^/service /'
    __boot_files | sed 's/^/boot /'
    ! __has_boot_hardening || __say hardening harden_boot
    __report_missing_proof
}

# With the argument "rewind", also keeps what it takes to make the update pending again.
verb_stage() { __stage_by stage "$@"; }

# Usage: __stage_by FUNCTION [rewind]
__stage_by() {
    rm -rf "$STATE/new" "$STATE/old" "$STATE/scratch"
    mkdir -p "$STATE/new" "$STATE/old" "$STATE/scratch" || __die "cannot write to $STATE"
    # The old versions are packed with the device's own settings, which may hold passwords.
    chmod 700 "$STATE/old"
    "$1" >"$WORK/pending" || exit 1
    cat "$WORK/pending"
    grep -q '^pending ' "$WORK/pending" || return 3
    [ "${2:-}" != rewind ] || keep_old >&2 || __die "cannot keep the installed versions, which rewind needs"
    verb_digest
}

# Makes the package files that harden has kept in $STATE/new fit for a repair.
verb_adopt() {
    mkdir -p "$STATE/new"
    ! __have adopt || adopt >&2
    return 0
}

verb_update() { update 2>&1; }

verb_rewind() {
    rewind >&2 || __die "the old versions could not be put back"
    __restart_services >&2
    rm -f "$STATE/intents"
    sync
    # With warm caches the next update would outrun the control's, which follows a boot, and its cut would come too late.
    [ -n "$IS_ROLLBACK" ] || { __say 3 >/proc/sys/vm/drop_caches; } 2>/dev/null
    # The device still answers now, and might not after a reboot.
    unsound=$(__examine_boot_files | __without_known | sed -n 's/^finding //p' | head -n 3 | paste -s -d ';')
    [ -n "$unsound" ] || return 0
    __say "$unsound" >&2
    __die "it was not rebooted, since its boot files are unsound; leave it on, and run the recover playbook"
}

# Says whether the staged update is installed, and finds packages that vanished from the database.
# An updater's examine may have left the lines of its function packages in $WORK/examined-packages.
__compare_packages() {
    [ -n "$BASELINE" ] || return 0
    [ -s "$WORK/examined-packages" ] || packages >"$WORK/examined-packages"
    __changes_since_baseline "$WORK/baseline" <"$WORK/examined-packages"
    : >"$WORK/examined-packages"
}

# Usage: __changes_since_baseline BASELINE_FILE
# Reads "NAME VERSION" for what is installed. Prints a finding for each package that has gone though the update keeps it,
# and the line "versions".
__changes_since_baseline() {
    awk '
        FILENAME == "-" { name[$1]; pair[$1 " " $2]; next }
        $1 == "package" { before[$2] }
        $1 == "pending" {
            total++
            if ($4 == "-") leaving[$2]
            if ($4 == "-" ? !(($2 " " $3) in pair) : ($2 " " $4) in pair) done++
        }
        END {
            for (p in before) if (!(p in name) && !(p in leaving)) print "finding package_missing", p
            print "versions", (done == total ? "new" : done == 0 ? "old" : "mixed")
        }
    ' - "$1"
}

# Reads an examination's lines, and drops the repeated ones and the findings that are known.
__without_known() {
    { [ ! -s "$WORK/baseline" ] || sed -n 's/^known /finding /p' "$WORK/baseline"; } >"$WORK/known"
    __unseen_lines "$WORK/known" >"$WORK/unknown" && __without_stray_evidence <"$WORK/unknown"
}

# Reads an examination, and drops each line of evidence that does not follow a finding about its file.
__without_stray_evidence() {
    awk '
        { path = substr($0, index($0, "/")) }
        $1 != "evidence" || path == found { print }
        { found = $1 == "finding" ? path : "" }
    '
}

# Usage: __unseen_lines FILE
# Reads lines, and prints once each that the file lacks, in their order.
__unseen_lines() {
    awk '
        FILENAME == ARGV[1] { shown[$0]; next }
        !($0 in shown) { shown[$0]; print }
    ' "$1" -
}

__report_broken_tools() {
    __say "$broken_tools"
    ! __have examine_without_tools || examine_without_tools
    __say "skipped packages a basic tool is broken${__NEWLINE}examined"
}

verb_examine() {
    for list in blamed needed interrupted replaceable-keys examined-packages; do : >"$WORK/$list"; done
    broken_tools=$(! __is_live || __examine_basic_tools)
    if [ -n "$broken_tools" ]; then
        __report_broken_tools
        return
    fi
    __open_verified_files
    {
        __examine_intents
        (__examine_system)
        examine
        __examine_saved_settings
        __compare_packages
        [ -z "$UPDATE_ERROR" ] || __finding update_failed "$UPDATE_ERROR"
    } >"$WORK/seen" 2>"$WORK/errors"
    [ ! -s "$WORK/errors" ] || cat "$WORK/errors" >&2
    if __shows_crash <"$WORK/errors"; then
        if [ ! -e "$WORK/crashed" ]; then
            : >"$WORK/crashed" && verb_examine
            return
        fi
        __skipped files "a program crashed during the examination" >>"$WORK/seen"
    fi
    if [ -n "$IS_SELF_REPAIR" ]; then
        __within_transaction <"$WORK/seen" | __without_known
    else
        __without_known <"$WORK/seen"
    fi >"$WORK/examination" || return 1
    __close_verified_files
    cat "$WORK/examination"
    __say examined
}

# A probe whose lines cannot be written finds nothing. So $WORK moves, if it has no room for a megabyte.
__leave_full_folder() {
    for roomier in /dev/shm /tmp; do
        if { printf '%1048576s' '' >"$WORK/baseline"; } 2>/dev/null; then return 0; fi
        if roomier=$(mktemp -d -p "$roomier" 2>/dev/null) && [ -d "$roomier" ]; then
            rm -rf "$WORK"
            WORK=$roomier
        fi
    done
}

__main() {
    exec 4>&1
    ROOT=${ROOT%/}
    STATE=$ROOT${STORE:-/var/lib/edgelab-testbed}
    # Memory first: the disk may be full or read-only, and an examination must leave it alone.
    WORK=$(mktemp -d -p /run 2>/dev/null) || WORK=$(mktemp -d)
    # mktemp may be among the casualties.
    [ -d "$WORK" ] || { WORK=/run/edgelab-$$ && mkdir -m 700 "$WORK" && [ -d "$WORK" ]; } || __die "cannot make a temporary folder"
    ASIDE=$STATE/aside/$(date -u +%Y%m%dT%H%M%SZ)-repair
    trap 'rm -rf "$WORK"' EXIT
    __leave_full_folder
    printf '%s' "$BASELINE" >"$WORK/baseline"
    __locate_record
    UPDATE_ERROR='' memory_of_boot=''
    [ -z "$NOW" ] || CLOCK_LAG=$((NOW - $(date +%s)))
    verb=$1
    shift
    __have "verb_$verb" || __die "unknown verb $verb"
    __open_real_root_for "$verb"
    "verb_$verb" "$@"
}
