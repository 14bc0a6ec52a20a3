#!/bin/sh
# Examines a system that apt updates.

examine() {
    database=$ROOT/var/lib/dpkg
    # A daily job that starts after a trial's boot is no result of the cut.
    if [ -n "$BASELINE" ] && is_live; then __await_holders >&2; fi
    if __is_locked "$database/lock-frontend" "$database/lock"; then
        finding busy "apt or dpkg is running"
        skipped packages "the database is in use"
        return
    fi
    examine_journal
    # In these folders apt and dpkg pass over other names, such as an editor's swap file.
    # shellcheck disable=SC2046 # one word for each file
    __examine_settings "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/apt/apt.conf "$ROOT"/etc/apt/preferences $(apt_sources) $(
        printf '%s\n' "$ROOT"/etc/dpkg/dpkg.cfg.d/* "$ROOT"/etc/apt/apt.conf.d/* "$ROOT"/etc/apt/preferences.d/* | grep -E '/[[:alnum:]_-]+(\.conf|\.pref)?$'
    )
    for tool in dpkg dpkg-query; do
        tool_works "$tool" --version && continue
        blame_files
        examine_without_tools
        skipped packages "dpkg does not run"
        return
    done
    status_is_whole "$database/status" || finding database_damaged /var/lib/dpkg/status
    if ! states >"$WORK/states" 2>"$WORK/complaint" || [ ! -s "$WORK/states" ]; then
        examine_state_files
        [ ! -s "$WORK/complaint" ] || { __report_error dpkg-query && blame_files; }
        examine_without_tools
        skipped packages "the database cannot be read"
        return
    fi
    examine_transaction
    examine_state_files
    if logs_are_in_memory && ! __has_open_record; then skipped history "apt's log is in memory, and shows no update from before this boot"; fi
    __is_untouched metadata "$database/info" "$database/status" "$database/updates" || examine_metadata | __remember_if_silent
    examine_triggers
    examine_alternatives
    forgotten_packages | tee "$WORK/forgotten" | sed 's/^/finding package_missing /'
    examine_lists
    # A tool that fails says which of the differing files it needs, so the proofs come first.
    examine_apt
    if is_live; then
        examine_dpkg
        # On an honest disk these marks outlast a cut, so they also cover what an update may have been writing.
        __is_untouched signatures /var/lib/apt/lists /etc/apt /usr/share/keyrings /usr/lib/apt ${HONEST_DISK:+/usr/bin/sqv /usr/bin/gpgv} ||
            examine_signatures | __remember_if_silent
        __is_untouched debconf /usr/share/debconf /usr/share/perl5/Debconf /usr/lib/*/perl-base \
            ${HONEST_DISK:+/usr/bin/perl /etc/debconf.conf /var/cache/debconf} || examine_debconf | __remember_if_silent
    fi
    examine_contents
}

examine_journal() {
    for entry in "$database"/updates/[0-9]*; do
        [ -f "$entry" ] || continue
        finding dpkg_interrupted "dpkg was interrupted"
        break
    done
    [ ! -f "$entry" ] || __torn_files "$database"/updates/[0-9]* | sed "s|^$ROOT|finding journal_damaged |"
}

# dpkg accepts an empty or shortened database, so look for packages that left their file lists and nothing else.
status_is_whole() {
    [ -s "$1" ] && ! __is_torn "$1" || return 1
    mkdir -p "$WORK/db/updates" && cp "$1" "$WORK/db/status" || return 1
    dpkg-query "--admindir=$WORK/db" -W >/dev/null 2>&1 || return 1
    lists=$(find "$ROOT/var/lib/dpkg/info" -name '*.list' | wc -l)
    entries=$(cat "$1" "$ROOT"/var/lib/dpkg/updates/[0-9]* 2>/dev/null | grep -ac '^Package: ')
    [ "$entries" -ge $((lists - lists / 20)) ]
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
