#!/bin/sh
# Keeps track of which packages are only dependencies. dnf 4 has that in its history, and dnf5 in packages.toml.
# Once dnf has lost it, it takes those packages for ones that their owner asked for, and never removes them.

DNF4_HISTORY=/var/lib/dnf/history.sqlite

# What dnf 4 last did to each package. The actions 3, 5, 7 and 8 take one away, and the reasons 1 and 4 are dependencies.
LAST_ACTIONS='trans_item join rpm using (item_id) where id in (select max(id) from trans_item join rpm using (item_id)
    where action not in (3, 7, 10) group by name)'

history_sql() { __query_sqlite "$ROOT$DNF4_HISTORY" "$1" 2>/dev/null; }

# Prints "NAME dependency|other SECONDS" for each package, with the time at which dnf 4 noted that. dnf5 keeps no time.
# dnf 4 passes over a transaction that never ended.
reasons() {
    if have dnf5; then
        sed -En 's/^"(.*)\.[^.]*" *=.*reason *= *"[^"]*Dependency".*/\1 dependency/p; t; s/^"(.*)\.[^.]*" *=.*/\1 other/p' \
            "$ROOT$DNF5_STATE/packages.toml" 2>/dev/null
    else
        history_sql "select name, case when reason in (1, 4) then 'dependency' else 'other' end, dt_begin, max(trans_item.id)
            from trans_item join rpm using (item_id) join trans on trans.id = trans_id
            where trans.state = 1 and action not in (3, 7, 10) group by name" | cut -d '|' -f 1-3 | tr '|' ' '
    fi
}

metadata_sums() { reasons | awk '$2 == "dependency" { print "metadata - dependency", $1 }'; }

# Usage: record_metadata NAMES_FILE RECORD
record_metadata() {
    [ -n "$BASELINE" ] || { metadata_sums && sed 's/^/metadata - /' "$WORK/new-dependencies" 2>/dev/null; } >"$2/metadata"
    return 0
}

# Prints the dependencies, by the baseline or the record, that dnf no longer knows as such.
forgotten_dependencies() {
    { __from_baseline metadata; cut -d ' ' -f 2- "$RECORD/metadata" 2>/dev/null; } | sed -n 's/^- dependency //p' >"$WORK/dependencies"
    [ -s "$WORK/dependencies" ] || return 0
    recorded_at=
    [ -n "$BASELINE" ] || recorded_at=$(stat -c %Y "$RECORD/packages")
    reasons | without_standing_reason "$WORK/dependencies" "$recorded_at"
}

# Usage: without_standing_reason NAMES_FILE [SECONDS]
# Reads the lines of reasons. Prints each name in the file, unless it is a dependency, or its owner may have chosen it
# since that time.
without_standing_reason() {
    awk -v since="$2" '
        FILENAME == "-" { if ($2 == "dependency" || since && ($3 == "" || $3 >= since)) done[$1]; next }
        !($1 in done) { done[$1]; print }
    ' - "$1"
}

# An unfinished transaction's repair sees to its own packages.
examine_reasons() {
    ! grep -q '^in ' "$WORK/transaction" || return 0
    forgotten_dependencies | while read -r name; do
        ! __rpm_query -q --quiet "$name" || finding setup_unfinished "dependency $name"
    done | grep . || return 0
    if have dnf5; then note history_lost "$DNF5_STATE/packages.toml"; else note history_lost "$DNF4_HISTORY"; fi
}

# dnf takes every package that it installs from a file for one that its owner wants.
intend_reasons() {
    # Its hooks are not told why dnf5 installs a package.
    if have dnf5 && __details_of_notes history_lost | grep -q .; then say lost "which of the transaction's new packages are dependencies" >&4; fi
    for name in $(history_sql "select name from $LAST_ACTIONS and reason in (1, 4)"
        forgotten_dependencies
        awk '$1 ~ /^(Install|Upgrade)$/ && $3 ~ /^(Weak|Dependency)$/ { sub(/-[^-]*-[^-]*$/, "", $2); print $2 }' "$WORK/history"); do
        ! grep -q "^in .* $name\$" "$WORK/transaction" || __record_intent setup_unfinished "dependency $name" || return
    done
}

repair_finish_setup() {
    if have dnf5; then mark=dependency; else mark=remove; fi
    names=$(__details_of_findings setup_unfinished | while read -r _ name; do ! is_installed "$name" || say "$name"; done)
    # shellcheck disable=SC2086 # one word for each package
    [ -z "$names" ] || system_dnf -y --cacheonly '--disablerepo=*' mark "$mark" $names </dev/null || return
    __open_intents setup_unfinished | while IFS= read -r intent; do __clear_intent setup_unfinished "$intent"; done
}
