#!/bin/sh
# Reads the SQLite databases of rpm, dnf and Nix, with whichever client the device has.

__PYTHON_SQL='import sqlite3, sys
for row in sqlite3.connect(sys.argv[1]).execute(sys.argv[2]): print(*row, sep="|")'

__has_sql_client() { __is_working sqlite3 --version || __is_working python3 -I -B -c 'import sqlite3; print(1)'; }

# Usage: __query_sqlite FILE QUERY
# Opening a database replays its log, so this reads a copy.
__query_sqlite() {
    rm -f "$WORK"/sql.db* && cp "$1" "$WORK/sql.db" || return
    [ ! -f "$1-wal" ] || cp "$1-wal" "$WORK/sql.db-wal"
    if __is_working sqlite3 --version; then sqlite3 "$WORK/sql.db" "$2"; else python3 -I -B -c "$__PYTHON_SQL" "$WORK/sql.db" "$2"; fi
}

# Usage: __corrupt_databases FILE...
# Prints those that fail SQLite's full check. A tool's own queries read only a few of the pages.
__corrupt_databases() {
    for database_file; do
        [ -s "$database_file" ] || continue
        if ! head -c 15 "$database_file" | grep -qa '^SQLite format 3'; then
            __say "$database_file"
        elif __has_sql_client && __query_sqlite "$database_file" 'pragma integrity_check' 2>&1 | grep -Eq 'malformed|not a database|^\*\*\*|^(row|wrong) '; then
            __say "$database_file"
        fi
    done
}
