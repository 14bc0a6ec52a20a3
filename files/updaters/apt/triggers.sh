#!/bin/sh
# Compares the triggers that packages declare with those that dpkg has registered.

# Each side shows what the other has lost. They may differ for a package that was interrupted.
examine_triggers() {
    [ -d "$database/triggers" ] || return 0
    declared_triggers >"$WORK/declared"
    registered_triggers >"$WORK/registered"
    trigger_mismatches "$WORK/states" "$WORK/declared" <"$WORK/registered"
}

declared_triggers() {
    set -- "$database"/info/*.triggers
    [ ! -f "$1" ] || trigger_interests "$@"
}

# Usage: trigger_interests TRIGGERS_FILE...
# Prints "TABLE [PATH] PACKAGE[/noawait]" for each trigger that a package is interested in. Those on paths are in File.
trigger_interests() {
    awk '
        $1 ~ /^interest/ {
            package = FILENAME; sub(/.*\//, "", package); sub(/\.triggers$/, "", package)
            print ($2 ~ /^\// ? "File " $2 : $2), package ($1 == "interest-noawait" ? "/noawait" : "")
        }
    ' "$@"
}

# Prints lines of the same form, from dpkg's tables.
registered_triggers() { grep -raH --exclude=Unincorp --exclude='*.new' . "$database/triggers/" | sed "s|^$database/triggers/||; s|:| |"; }

# Usage: trigger_mismatches STATES_FILE DECLARED_FILE
# Reads the registered triggers. Prints a finding for each table that lacks an installed package's declared trigger, and
# for the triggers file of each installed package that is registered and declares none.
trigger_mismatches() {
    awk '
        FILENAME == ARGV[1] { sub(/:.*/, "", $3); if ($1 == "installed") installed[$3]; next }
        { stem = $NF; sub(/\/noawait$/, "", stem); sub(/[:\/].*/, "", $NF) }
        !($NF in installed) { next }
        FILENAME == ARGV[2] { declared[$0] = $1; declares[$NF]; next }
        { delete declared[$0] }
        !($NF in declares) { print "finding metadata_damaged /var/lib/dpkg/info/" stem ".triggers" }
        END { for (line in declared) print "finding state_damaged /var/lib/dpkg/triggers/" declared[line] }
    ' "$1" "$2" -
}
