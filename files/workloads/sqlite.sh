#!/bin/sh
# Commits one row at a time, about a hundred a second, with the sqlite3 program. Needs $FOLDER, $JOURNAL_MODE and $SYNCHRONOUS.
database=$FOLDER/edgelab.sqlite

clean_up() { rm -f "$database" "$database-wal" "$database-shm" "$database-journal"; }

statements() {
    printf '%s\n' '.output /dev/null' "PRAGMA journal_mode = $JOURNAL_MODE;" "PRAGMA synchronous = $SYNCHRONOUS;" .output
    row=0
    while sleep 0.05; do
        for _ in 1 2 3 4 5; do
            row=$((row + 1))
            printf '%s\n' "INSERT INTO writes VALUES ($row, randomblob(100));" "SELECT $row;"
        done
    done
}

write() {
    command -v sqlite3 >/dev/null || { echo "The program sqlite3 is missing. Install it on the device." >&2 && exit 1; }
    mkdir -p "$FOLDER" && clean_up || exit
    sqlite3 "$database" 'CREATE TABLE writes (id INTEGER PRIMARY KEY, data BLOB)' && sync || exit
    statements | sqlite3 -init /dev/null -bail "$database"
}

query() { sqlite3 -init /dev/null -bail "$database" "$1" </dev/null; }

verify() {
    [ -f "$database" ] || exec cat
    soundness=$(query 'PRAGMA integrity_check(1)') || exit
    [ "$soundness" = ok ] || { echo "$soundness" >&2 && exit 1; }
    { query 'SELECT id FROM writes' && echo end && cat; } | absent_rows
}

# Reads the rows that are there, "end", and the acknowledged ones. Prints those that are not there.
absent_rows() { awk 'has_ended { if (!($0 in there)) print; next } $0 == "end" { has_ended = 1 } { there[$0] } END { exit !has_ended }'; }
