#!/bin/sh
# Examines a system that apt updates.

examine() {
    database=$ROOT/var/lib/dpkg
    # A daily job that starts after a trial's boot is no result of the cut.
    if [ -n "$BASELINE" ] && is_live; then await_holders >&2; fi
    if is_locked "$database/lock-frontend" "$database/lock"; then
        finding busy "apt or dpkg is running"
        skipped packages "the database is in use"
        return
    fi
    examine_journal
    examine_state_files
    examine_settings "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/dpkg/dpkg.cfg.d/* "$ROOT"/etc/apt/apt.conf "$ROOT"/etc/apt/apt.conf.d/* \
        "$ROOT"/etc/apt/sources.list "$ROOT"/etc/apt/sources.list.d/* "$ROOT"/etc/apt/preferences "$ROOT"/etc/apt/preferences.d/*
    for tool in dpkg dpkg-query; do
        tool_works "$tool" --version && continue
        blame_files
        skipped packages "dpkg does not run"
        return
    done
    status_is_whole "$database/status" || finding database_damaged /var/lib/dpkg/status
    if ! states >"$WORK/states" 2>"$WORK/complaint" || [ ! -s "$WORK/states" ]; then
        [ ! -s "$WORK/complaint" ] || { report_error dpkg-query && blame_files; }
        skipped packages "the database cannot be read"
        return
    fi
    unfinished_packages <"$WORK/states" | tee "$WORK/unfinished"
    unfinished_transaction | sed 's/^/finding transaction_unfinished /'
    if logs_are_in_memory; then skipped history "apt's log is in memory, and shows no update from before this boot"; fi
    installation_times | last_transaction >"$WORK/recent"
    is_untouched metadata "$database/info" "$database/status" "$database/updates" || examine_metadata | remember_if_silent
    examine_triggers
    examine_alternatives
    forgotten_packages | sed 's/^/finding package_missing /'
    examine_contents
    examine_lists
    examine_apt
    ! is_live || examine_dpkg
}

# Reads the lines of states, and prints a finding for each package that dpkg has left half done.
unfinished_packages() {
    awk '
        $1 !~ /^(installed|not-installed|config-files)$/ || $2 != "ok" {
            print "finding", ($2 == "ok" && $1 != "half-installed" ? "package_unconfigured" : "package_half_installed"), $3
        }
    '
}

examine_journal() {
    for entry in "$database"/updates/[0-9]*; do
        [ -f "$entry" ] || continue
        finding dpkg_interrupted "dpkg was interrupted"
        break
    done
    [ ! -f "$entry" ] || torn "$database"/updates/[0-9]* | sed "s|^$ROOT|finding journal_damaged |"
}

# dpkg accepts an empty or shortened database, so look for packages that left their file lists and nothing else.
status_is_whole() {
    [ -s "$1" ] && ! is_torn "$1" || return 1
    mkdir -p "$WORK/db/updates" && cp "$1" "$WORK/db/status" || return 1
    dpkg-query "--admindir=$WORK/db" -W >/dev/null 2>&1 || return 1
    lists=$(find "$ROOT/var/lib/dpkg/info" -name '*.list' | wc -l)
    entries=$(cat "$1" "$ROOT"/var/lib/dpkg/updates/[0-9]* 2>/dev/null | grep -ac '^Package: ')
    [ "$entries" -ge $((lists - lists / 20)) ]
}

# Prints NAME=VERSION for what apt's last run set out to install and, having never ended, did not.
unfinished_transaction() {
    [ -f "$ROOT/var/log/apt/history.log" ] || return 0
    tr -d '\000' <"$ROOT/var/log/apt/history.log" | unended_installs | while read -r name version; do
        installed=$(awk -v name="$name:" '$1 != "not-installed" && index($3, name) == 1 { print $4; exit }' "$WORK/states")
        dpkg --compare-versions "$installed" ge "$version" || say "$name=$version"
    done
}

# Reads apt's history.log. If its last run has no end, prints "NAME VERSION" for what that was to install, last first.
unended_installs() {
    awk '
        /^Start-Date/ || /^End-Date/ { open = "" }
        /^(Install|Upgrade): .*\)$/ { sub(/^[A-Za-z]*: /, ""); open = open $0 ", " }
        END {
            gsub(/, automatic/, "", open)
            for (n = split(open, item, /\), /); n > 1; n--) {
                words = split(item[n - 1], word, /[ (,]+/)
                sub(/:.*/, "", word[1])
                print word[1], word[words]
            }
        }
    '
}

# A database put back from a copy lacks the packages that came after it, whose file lists remain.
forgotten_packages() {
    printf '%s\n' "$database"/info/*.list | lists_without_record "$WORK/states"
}

# Usage: lists_without_record STATES_FILE
# Reads the paths of file lists, and prints the names of their packages that are not in the states.
lists_without_record() {
    awk '
        FILENAME != "-" { sub(/:.*/, "", $3); known[$3]; next }
        { sub(/.*\//, ""); sub(/(:.*)?\.list$/, "") }
        $0 != "*" && !($0 in known)
    ' "$1" -
}

# Prints "SECONDS FILE_LIST" for the packages that were installed since the system was built, as far as dpkg's log shows.
# The log's last lines are often lost with the power.
installation_times() {
    log=$ROOT/var/log/dpkg.log
    cat "$log.1" "$log" 2>/dev/null | tr -d '\000' | awk '$3 ~ /^(install|upgrade)$/ { sub(/:.*/, "", $4); print $4 }' >"$WORK/logged"
    if logs_are_in_memory; then since=0; else since=$(stat -c %Y "$log" 2>/dev/null); fi
    find "$database/info" -name '*.list' -printf '%T@ %f\n' | logged_or_newer "$WORK/logged" "$since"
}

# Usage: logged_or_newer NAMES_FILE SINCE
# Reads "SECONDS FILE_LIST". Passes the lines of the named packages, and those over a second after SINCE.
# With an empty SINCE, only the names count.
logged_or_newer() {
    awk -v since="$2" '
        FILENAME != "-" { logged[$0]; next }
        { name = $2; sub(/(:.*)?\.list$/, "", name) }
        name in logged || since != "" && $1 > since + 1
    ' "$1" -
}
