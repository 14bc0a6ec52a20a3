#!/bin/sh
# Reads the SQLite databases of rpm, dnf and Nix, with whichever client the device has.

PYTHON_SQL='import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row, sep="|")'

has_sql_client() { is_working sqlite3 --version || is_working python3 -I -B -c 'import sqlite3; print(1)'; }

# Usage: sql FILE QUERY
# Opening a database replays its log, so this reads a copy.
sql() {
    rm -f "$WORK"/sql.db* && cp "$1" "$WORK/sql.db" || return
    [ ! -f "$1-wal" ] || cp "$1-wal" "$WORK/sql.db-wal"
    if is_working sqlite3 --version; then sqlite3 "$WORK/sql.db" "$2"; else python3 -I -B -c "$PYTHON_SQL" "$WORK/sql.db" "$2"; fi
}

# Usage: corrupt_databases FILE...
# Prints those that fail SQLite's full check. A tool's own queries read only a few of the pages.
corrupt_databases() {
    for database_file; do
        [ -s "$database_file" ] || continue
        if ! head -c 15 "$database_file" | grep -qa '^SQLite format 3'; then
            say "$database_file"
        elif has_sql_client && sql "$database_file" 'pragma integrity_check' 2>&1 | grep -Eq 'malformed|not a database|^\*\*\*|^(row|wrong) '; then
            say "$database_file"
        fi
    done
}
