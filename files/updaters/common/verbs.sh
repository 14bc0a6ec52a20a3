#!/bin/sh
# The verbs of docs/updaters.md. The controller sends the files of this folder, then one updater, then a call to main.
# Protocol lines go to standard output, and whatever the tools print goes to standard error.

: "${ROOT:=}" "${BASELINE:=}" "${SERVICES:=}" "${CHECKS:=}" "${FROZEN:=}" "${UPGRADE:=}" "${RETRY_FAILED:=}" "${NOW:=}"
: "${MEMORY_NAME:=}" "${IS_ROLLBACK:=}" "${IS_SELF_REPAIR:=}" "${RESTORE:=}" "${CHECK_NAMES:=}" "${LOOKING:=}"
export LC_ALL=C
PATH=$PATH:/usr/local/sbin:/usr/sbin:/sbin:/run/current-system/sw/bin

say() { printf '%s\n' "$*"; }
finding() { say finding "$@"; }
note() { say note "$@"; }
caution() { say caution "$@"; }
skipped() { say skipped "$@"; }
have() { command -v "$1" >/dev/null 2>&1; }
is_live() { [ -z "$ROOT" ]; }

die() {
    say error "$@" >&4
    exit 1
}

# Prints the rest of each baseline line that starts with the word $1.
from_baseline() { sed -n "s/^$1 //p" "$WORK/baseline"; }

verb_obstacles() { obstacles; }

verb_cautions() {
    system_cautions
    supply_cautions
    ! have cautions || cautions
    return 0
}

verb_baseline() {
    packages | sed 's/^/package /'
    running_services | sed 's/^/service /'
    boot_files | sed 's/^/boot /'
}

# With the argument "rewind", also keeps what it takes to make the update pending again.
verb_stage() {
    rm -rf "$STATE/new" "$STATE/old" "$STATE/scratch"
    mkdir -p "$STATE/new" "$STATE/old" "$STATE/scratch" || die "cannot write to $STATE"
    # The old versions are packed with the device's own settings, which may hold passwords.
    chmod 700 "$STATE/old"
    stage >"$WORK/pending" || exit 1
    cat "$WORK/pending"
    grep -q '^pending ' "$WORK/pending" || return 3
    [ "${1:-}" != rewind ] || keep_old >&2 || die "cannot keep the installed versions, which rewind needs"
    verb_digest
}

# Makes the folder $PREVIEW, for a look at the pending update that leaves nothing behind. Package lists are too large for memory.
open_preview() {
    PREVIEW=$(mktemp -d -p /var/tmp) || die "cannot make a folder in /var/tmp"
    chmod 755 "$PREVIEW"
    trap 'rm -rf "$WORK" "$PREVIEW"' EXIT
}

verb_digest() {
    sync
    cd "$STATE/new" 2>/dev/null || return 0
    say digest "$(find . -type f -exec sha256sum {} + | sort -k 2 | sha256sum | cut -d ' ' -f 1)"
}

# Makes the package files that harden has kept in $STATE/new fit for a repair.
verb_adopt() {
    mkdir -p "$STATE/new"
    ! have adopt || adopt >&2
    return 0
}

verb_update() { update 2>&1; }

verb_rewind() {
    rewind >&2 || die "the old versions could not be put back"
    restart_services >&2
    rm -f "$STATE/intents"
    sync
    # With warm caches the next update would outrun the control's, which follows a boot, and its cut would come too late.
    [ -n "$IS_ROLLBACK" ] || { say 3 >/proc/sys/vm/drop_caches; } 2>/dev/null
    # The device still answers now, and might not after a reboot.
    unsound=$(examine_boot_files | without_known | sed -n 's/^finding //p' | head -n 3 | paste -s -d ';')
    [ -n "$unsound" ] || return 0
    say "$unsound" >&2
    die "it was not rebooted, since its boot files are unsound; leave it on, and run the recover playbook"
}

# Says whether the staged update is installed, and finds packages that vanished from the database.
compare_packages() {
    [ -n "$BASELINE" ] || return 0
    packages | sed 's/^/now /' | cat - "$WORK/baseline" | changes_since_baseline
}

# Reads "now NAME VERSION" for what is installed, and then a baseline. Prints a finding for each package that has gone
# though the update keeps it, and the line "versions".
changes_since_baseline() {
    awk '
        $1 == "now" { name[$2]; pair[$2 " " $3] }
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
    '
}

# Reads an examination's lines, and drops the repeated ones and the findings that are known.
without_known() {
    from_baseline known | sed 's/^/finding /' >"$WORK/known"
    unseen_lines "$WORK/known" | without_stray_evidence
}

# Reads an examination, and drops each line of evidence that does not follow a finding about its file.
without_stray_evidence() {
    awk '
        { path = substr($0, index($0, "/")) }
        $1 != "evidence" || path == found { print }
        { found = $1 == "finding" ? path : "" }
    '
}

# Usage: unseen_lines FILE
# Reads lines, and prints once each that the file lacks, in their order.
unseen_lines() {
    awk '
        FILENAME == ARGV[1] { shown[$0]; next }
        !($0 in shown) { shown[$0]; print }
    ' "$1" -
}

report_broken_tools() {
    say "$broken_tools"
    ! have examine_without_tools || examine_without_tools
    say "skipped packages a basic tool is broken${NEWLINE}examined"
}

verb_examine() {
    for list in blamed needed interrupted replaceable-keys; do : >"$WORK/$list"; done
    broken_tools=$(! is_live || examine_basic_tools)
    if [ -n "$broken_tools" ]; then
        report_broken_tools
        return
    fi
    open_memory
    {
        examine_intents
        examine_system
        examine
        examine_saved_settings
        compare_packages
        [ -z "$UPDATE_ERROR" ] || finding update_failed "$UPDATE_ERROR"
    } >"$WORK/seen"
    within_transaction <"$WORK/seen" | without_known >"$WORK/examination" || return 1
    close_memory
    cat "$WORK/examination"
    say examined
}

main() {
    exec 4>&1
    ROOT=${ROOT%/}
    STATE=$ROOT${STORE:-/var/lib/edgelab-testbed}
    # Memory first: the disk may be full or read-only, and an examination must leave it alone.
    WORK=$(mktemp -d -p /run 2>/dev/null || mktemp -d)
    # mktemp may be among the casualties.
    [ -d "$WORK" ] || { WORK=/run/edgelab-$$ && mkdir -m 700 "$WORK" && [ -d "$WORK" ]; } || die "cannot make a temporary folder"
    ASIDE=$STATE/aside/$(date -u +%Y%m%dT%H%M%SZ)-repair
    trap 'rm -rf "$WORK"' EXIT
    printf '%s' "$BASELINE" >"$WORK/baseline"
    locate_record
    UPDATE_ERROR='' memory_of_boot=''
    [ -z "$NOW" ] || CLOCK_LAG=$((NOW - $(date +%s)))
    verb=$1
    shift
    have "verb_$verb" || die "unknown verb $verb"
    "verb_$verb" "$@"
}
