#!/bin/sh
# Works out what an interrupted transaction of pacman did, and was still to do.

# Prints "NAME VERSION" for all of an interrupted transaction, and "NAME -" for what it has yet to remove.
# What it did install counts, since no hook has run for it.
unfinished_transaction() {
    : >"$WORK/evidence" && : >"$WORK/asked-versions"
    [ ! -f "$STATE/unfinished" ] || grep -a '^[[:graph:]]* [[:graph:]]*$' "$STATE/unfinished"
    # A hardened device knows when no transaction was running, whatever a stale lock suggests.
    [ -z "$IS_SELF_REPAIR" ] || __has_open_record || return 0
    entries_since_lock >"$WORK/since"
    log=$ROOT$(option LogFile /var/log/pacman.log)
    { [ ! -f "$log" ] || tr -d '\000' <"$log"; } | evidence_in_log "$WORK/since" >"$WORK/evidence"
    # With no lock left, pacman has ended by itself, as when a later hook refuses the transaction.
    if __has_open_record && [ -e "$lock" ]; then
        grep -vx all "$WORK/evidence" >"$WORK/logged"
        grep -q '^asked .*\.pkg\.tar' "$WORK/logged" || __recorded_packages | sed -n 's/^install \([^ ]*\).*/asked \1/p' >>"$WORK/logged"
        __recorded_packages | sed -n 's/^remove \([^ ]*\).*/unwanted \1/p' | cat "$WORK/logged" - >"$WORK/evidence"
    fi
    [ -s "$WORK/evidence" ] || return 0
    if grep -qx all "$WORK/evidence"; then query -Qu 2>/dev/null | awk 'NF == 4 { print "asked", $1 }' >>"$WORK/evidence"; fi
    sed -n 's/^asked \(.*\)-[^-]*\.pkg\.tar.*/\1/p' "$WORK/evidence" | split_names | tee "$WORK/asked-versions"
    sed -n 's/^unwanted //p' "$WORK/evidence" | lines_named_in_input "$WORK/installed" | sed 's/ .*/ -/'
    inferred_plan "$WORK/installed" "$WORK/cached" "$WORK/evidence" <"$WORK/offered"
}

# Usage: packages_in_hook install | remove
# Reads the names that pacman gives a hook. Its downloads stay in its own cache.
packages_in_hook() { sed "s/.*/$1 & -/"; }

# Prints "NAME VERSION" for each entry made after a stale lock. The log's last lines are often lost with the power.
entries_since_lock() {
    [ -e "$lock" ] || return 0
    find "$lock" "$database/local" -maxdepth 1 \( -type d -o -name db.lck \) -printf '%T@ %p\n' | made_after_lock | split_names
}

# Reads "SECONDS PATH" for the lock, the database's folder and then its entries. Prints the entries made after the lock.
# One from well after the folder's last change dates from before the clock fell behind.
made_after_lock() {
    awk '
        NR == 1 { from = $1 }
        NR == 2 { to = $1 + 3600 }
        NR > 2 && $1 > from && $1 < to { print $2 }
    '
}

# Usage: evidence_in_log SINCE_FILE
# Reads pacman.log. The file has "NAME VERSION" for the entries made since a stale lock. Prints, in any order:
#   did NAME VERSION   It is in the file, or the open transaction installed it
#   removed NAME -     The open transaction removed it
#   asked WORD         A word of the open transaction's command, without its folder
#   command WORD       The same. Other evidence adds to "asked", and never to this.
#   unwanted WORD      The same, for a command that removes packages
#   had NAME           By the log, it is installed
#   all                The transaction was a full upgrade, or is missing from the log
# A transaction that ended gives no lines of its own, and nor does a removal that failed or that its owner broke off.
evidence_in_log() {
    awk -v since="$1" -v removal=' (-[a-z]*R|--remove)' '
        /\[PACMAN\] Running / { command = $0; sub(/.*\[PACMAN\] Running .[^ ]*/, "", command); sub(/.$/, "", command); scope = "" }
        /\] starting full system upgrade$/ { scope = "all" }
        /\[ALPM\] transaction started$/ { open = 1; asked = command; reach = scope; command = scope = ""; split("", done) }
        /\[ALPM\] transaction completed$/ { open = 0 }
        /\[ALPM\] transaction (failed|interrupted)$/ && asked ~ removal { open = 0 }
        $2 == "[ALPM]" && $3 ~ /^((re)?installed|(up|down)graded|removed)$/ {
            version = $NF; gsub(/[()]/, "", version)
            known[$4] = $3 != "removed"; done[$4] = known[$4] ? version : "-"
        }
        END {
            while ((getline <since) > 0) { print "did", $0; if (!open && done[$1] != $2) unlogged = 1 }
            if (unlogged || open && reach) print "all"
            if (open && asked ~ removal) for (n = split(asked, word); n; n--) print "unwanted", word[n]
            if (!unlogged && (!open || asked ~ removal)) exit
            if (open) for (name in done) print (done[name] == "-" ? "removed" : "did"), name, done[name]
            if (open) for (n = split(asked, word); n; n--) { sub(/.*\//, "", word[n]); print "asked", word[n]; print "command", word[n] }
            for (name in known) if (known[name]) print "had", name
        }
    '
}

# Usage: inferred_plan INSTALLED_FILE CACHED_FILE EVIDENCE_FILE
# Reads the lines of offered_packages. Prints "NAME VERSION" for what the transaction did, and for each download that was
# asked for, has lost its entry, or replaces a package that is gone.
# pacman logs no plan, but it downloads all of it before it starts. It removes an entry before it writes the next.
inferred_plan() {
    awk '
        FILENAME == ARGV[1] { has[$1]; next }
        FILENAME == ARGV[2] { cached[$1]; next }
        FILENAME == ARGV[3] {
            if ($1 == "did") print $2, $3
            if ($1 == "asked" || $1 == "had" && !($2 in has)) wanted[$2]
            if ($1 == "removed" || $1 == "had" && !($2 in has)) gone[$2]
            next
        }
        $3 in cached {
            for (i = 5; i <= NF; i++) { sub(/[<=>].*/, "", $i); if ($i in gone) wanted[$1] }
            if ($1 in wanted) print $1, $2
        }
    ' "$1" "$2" "$3" -
}
