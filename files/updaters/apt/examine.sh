#!/bin/sh
# Examines a system that apt updates.

examine() {
    database=$ROOT/var/lib/dpkg roles=
    if is_busy; then
        finding busy "apt or dpkg is running"
        skipped packages "the database is in use"
        return
    fi
    examine_journal
    examine_settings
    if ! tool_works dpkg --version || ! tool_works dpkg-query --version; then
        blame_files
        examine_without_tools
        skipped packages "dpkg does not run"
        return
    fi
    if ! examine_database; then
        examine_state_files
        [ ! -s "$WORK/complaint" ] || { __report_error dpkg-query && blame_files; }
        examine_without_tools
        skipped packages "the database cannot be read"
        return
    fi
    examine_transaction
    examine_state_files
    if ! __has_open_record && logs_are_in_memory; then skipped history "apt's log is in memory, and shows no update from before this boot"; fi
    __probe_if_touched examine_metadata "$database/info" "$database/status" "$database/updates"
    examine_triggers
    examine_alternatives
    examine_forgotten_packages
    examine_lists
    # A tool that fails says which of the differing files it needs, so the proofs come first.
    examine_apt
    if is_live; then
        examine_dpkg
        # On an honest disk a probe is left out even after a cut, so its paths cover more of what an update writes.
        __probe_if_touched examine_signatures /var/lib/apt/lists /etc/apt /usr/share/keyrings /usr/lib/apt ${HONEST_DISK:+/usr/bin/sqv /usr/bin/gpgv}
        __probe_if_touched examine_debconf /usr/share/debconf /usr/share/perl5/Debconf /usr/lib/*/perl-base \
            ${HONEST_DISK:+/usr/bin/perl /etc/debconf.conf /var/cache/debconf}
    fi
    examine_contents
}

is_busy() {
    # A daily job that starts after a trial's boot is no result of the cut.
    if [ -n "$BASELINE" ] && is_live; then __await_holders >&2; fi
    __is_locked "$database/lock-frontend" "$database/lock"
}

brief_codes() {
    say dpkg_interrupted package_unconfigured package_half_installed transaction_unfinished dependencies_broken \
        reinstall_unfinished setup_unfinished
}

examine_briefly() {
    ! is_busy && examine_database || return
    examine_journal
    examine_transaction
    examine_forgotten_packages
    examine_dependencies
}

examine_settings() {
    set -- "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/apt/apt.conf "$ROOT"/etc/apt/preferences \
        "$ROOT"/etc/apt/sources.list "$ROOT"/etc/apt/sources.list.d/*.list "$ROOT"/etc/apt/sources.list.d/*.sources
    # In these folders apt and dpkg pass over other names, such as an editor's swap file.
    for file in "$ROOT"/etc/dpkg/dpkg.cfg.d/* "$ROOT"/etc/apt/apt.conf.d/* "$ROOT"/etc/apt/preferences.d/*; do
        case $file in *.conf | *.pref) name=${file%.*} ;; *) name=$file ;; esac
        case ${name##*/} in *[![:alnum:]_-]*) ;; *) set -- "$@" "$file" ;; esac
    done
    __examine_settings "$@"
}

# Asks dpkg once for all that the probes need. Fails if the database cannot be read.
# shellcheck disable=SC2016 # dpkg-query's own variables
examine_database() {
    query -W -f '${db:Status-Want} ${db:Status-Eflag} ${db:Status-Status} ${Package}:${Architecture} ${Version} ${binary:Package}\n${Conffiles}\n' \
        >"$WORK/queried" 2>"$WORK/complaint"
    has_answered=$?
    split_query "$WORK/" <"$WORK/queried"
    set -- "$database"/updates/[0-9]*
    # With no journal, that answer came from the status file alone.
    if [ "$has_answered" = 0 ] && [ ! -e "$1" ]; then has_all_entries "$database/status"; else status_is_whole "$database/status"; fi ||
        finding database_damaged /var/lib/dpkg/status
    [ "$has_answered" = 0 ] && [ -s "$WORK/states" ]
}

# Usage: split_query PREFIX
# Reads "WANT FLAG STATE PACKAGE VERSION STEM" for each package, and then its Conffiles field. Writes these files:
#   states, examined-packages   What the functions states and packages print
#   wants                       "WANT FLAG STATE PACKAGE VERSION"
#   with-conffiles              "STEM NAME" for each installed package with a configuration file that is not obsolete
split_query() {
    awk -F '[ ]' -v to="$1" '
        BEGIN { printf "" >(to "states"); printf "" >(to "examined-packages"); printf "" >(to "wants"); printf "" >(to "with-conffiles") }
        /^[a-z]/ {
            print $3, $2, $4, $5 >(to "states")
            print $1, $2, $3, $4, $5 >(to "wants")
            if ($3 != "not-installed" && $3 != "config-files") print $4, $5 >(to "examined-packages")
            sub(/:.*/, "", $4); package = $3 == "installed" ? $6 " " $4 : ""
        }
        /^ .* [0-9a-f]*$/ && package { print package >(to "with-conffiles"); package = "" }
    '
}

examine_journal() {
    for entry in "$database"/updates/[0-9]*; do
        [ -f "$entry" ] || continue
        finding dpkg_interrupted "dpkg was interrupted"
        break
    done
    [ ! -f "$entry" ] || __report_each journal_damaged __torn_files "$database"/updates/[0-9]*
}

status_is_whole() {
    has_all_entries "$1" && mkdir -p "$WORK/db/updates" && cp "$1" "$WORK/db/status" && dpkg-query "--admindir=$WORK/db" -W >/dev/null 2>&1
}

# Usage: has_all_entries STATUS_FILE
# dpkg accepts an empty or shortened database, so look for packages that left their file lists and nothing else.
has_all_entries() {
    [ -s "$1" ] && ! __is_torn "$1" || return 1
    entries=0
    # shellcheck disable=SC2013 # a number for each file
    for in_file in $(grep -sach '^Package: ' "$1" "$ROOT"/var/lib/dpkg/updates/[0-9]*); do entries=$((entries + in_file)); done
    set -- "$ROOT"/var/lib/dpkg/info/*.list
    [ ! -e "$1" ] || [ "$entries" -ge $(($# - $# / 20)) ]
}

# A database put back from a copy lacks the packages that came after it, whose file lists remain.
examine_forgotten_packages() {
    printf '%s\n' "$database"/info/*.list >"$WORK/file-lists"
    lists_without_record "$WORK/states" <"$WORK/file-lists" >"$WORK/forgotten"
    __print "$WORK/forgotten" "finding package_missing "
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
