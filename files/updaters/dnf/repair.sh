#!/bin/sh
# The repair ladder for dnf.

ladder() {
    say rebuild_database database_damaged
    say remove_lock stale_lock
    say set_history_aside metadata_damaged
    say clear_cache cache_damaged
    say unpack_tools tool_broken
    # Before any other run of dnf, which would hide the unfinished one in its history.
    say finish_transaction transaction_unfinished
    say remove_duplicates package_duplicate
    say reinstall package_missing
    say restore_files file_missing file_empty file_zeroed file_changed
    say remove_temporary_files temporary_file
    say finish_setup setup_unfinished
    say fix_dependencies dependencies_broken
    say rebuild_boot_files boot_file
}

# A rebuild drops the packages whose records it cannot read. The index of names, or else dnf's history, still lists them.
repair_rebuild_database() {
    database=$ROOT$(__rpm_database)
    __rpm_copy_database && __rpm_query -qa 2>&1 | grep -q '^error' && is_lossy=1
    __rpm_query --rebuilddb && __rpm_query -qa --qf '%{NAME}\n' >"$WORK/rebuilt" && [ -s "$WORK/rebuilt" ] ||
        refuse "rpm's database is beyond rebuilding: flash the device again" || return
    __query_sqlite "$database/rpmdb.sqlite" 'select distinct key from Name' >"$WORK/names" 2>/dev/null ||
        history_sql "select name from $LAST_ACTIONS and action not in (3, 5, 7, 8)" >"$WORK/names" || [ -z "${is_lossy:-}" ] ||
        refuse "rpm's database has lost packages, and nothing says which; run rpm --rebuilddb, and install them again" || return
    # shellcheck disable=SC2046 # one word for each package
    __record_intent package_missing $(grep -vx gpg-pubkey "$WORK/names" | __unseen_lines "$WORK/rebuilt") || return
    # The old log must not be replayed into the new database.
    __copy_aside "$database" && rm -f "$database"/*-wal "$database"/*-shm && cp "$WORK"/rpmdb/* "$database"
}

repair_remove_temporary_files() { __details_of_findings temporary_file | while IFS= read -r file; do rm -f "$ROOT$file"; done; }

repair_remove_lock() {
    for lock in $(__details_of_findings stale_lock); do set_aside "$lock" || return; done
}

repair_set_history_aside() {
    for file in $(__details_of_findings metadata_damaged); do
        for part in "" -wal -shm; do set_aside "$ROOT$file$part" || return; done
        case $file in /var/cache/*) ;; *) say lost "what $file said of past transactions, and of why packages were installed" >&4 ;; esac
    done
}

# The downloaded packages stay, for the steps that follow.
repair_clear_cache() {
    for compiled in $(__details_of_findings cache_damaged); do
        for file in "$compiled" "${compiled%.solv}"-*.solvx "${compiled%.solv}"-????????????????/repodata; do set_aside "$file"; done
    done
}

# With rpm unable to start, its files can only be taken straight from the packages. Otherwise rpm mends dnf.
repair_unpack_tools() {
    __details_of_findings tool_broken | grep -q '^rpm:' || return 0
    (cd "$ROOT/" && find ./usr/bin ./usr/lib* -maxdepth 2 -type f \( -name rpm -o -name 'lib*.so.*[0-9]' \)) | while read -r file; do
        { __is_listed "${file#.}" blamed && { ! __is_elf "$ROOT/$file" || __is_truncated_elf "$ROOT/$file"; }; } || continue
        __copy_aside "$ROOT${file#.}" && say "$file"
    done >"$WORK/empty"
    [ -s "$WORK/empty" ] || return 1
    package_files | while IFS= read -r file; do payload "$file" | (cd "$ROOT/" && cpio -iu --quiet -E "$WORK/empty"); done
}

is_installed() { system_rpm -q --quiet "$1"; }

# Runs dnf, unless its plan is to remove packages that the interrupted update was not going to replace.
dnf_without_removals() {
    removals=$(dnf --assumeno "$@" 2>/dev/null | removals_in_plan | while read -r name; do
        grep -q " $name\$" "$WORK/transaction" || __from_baseline pending | grep -q "^$name " || say "$name"
    done | xargs)
    [ -z "$removals" ] || refuse "dnf would remove $removals" || return
    dnf -y "$@"
}

# Reads the plan of dnf 4 or dnf5, and prints the names that it removes, or replaces with a package of another name.
removals_in_plan() {
    awk '
        /^[^ ]/ { is_removal = /^Removing/; next }
        $1 == "replacing" { if (NF == 3) sub(/\.[^.]*$/, "", $2); if (!($2 in planned)) print $2; next }
        { planned[$1] }
        is_removal && NF { print $1 }
    '
}

# rpm runs the last scriptlets only at the very end, so the packages that did get in are installed once more.
# shellcheck disable=SC2046,SC2086 # one word for each package or file
repair_finish_transaction() {
    lacking='' present=''
    for package in $(__details_of_findings transaction_unfinished | grep -v '^remove '); do
        if is_installed "$package"; then present="$present $package"; else lacking="$lacking $package"; fi
    done
    lacking_files=$(fetch $lacking) && present_files=$(fetch $present) || return
    __restore_saved_settings && __copy_outgoing_aside && set_blank_settings_aside && intend_reasons || return
    rpm_paths_in $lacking_files $present_files >"$WORK/overwritten"
    offline="--disablerepo=* --setopt=keepcache=1"
    set -f
    [ -z "$lacking" ] || (FROZEN= && __keeping_changes dnf_without_removals $offline install $lacking_files) || return
    remove_old $(awk '$1 == "out" { print $2 }' "$WORK/transaction")
    [ -z "$present" ] || (FROZEN= && __keeping_changes dnf_without_removals $offline reinstall $present_files) || return
    rm -rf "$STATE/fetched"
}

rpm_paths_in() { [ $# = 0 ] || rpm --dbpath "$WORK/no-database" -qlp --nosignature "$@"; }

# rpm would keep a damaged configuration file as its owner's.
set_blank_settings_aside() {
    __damaged_files | __rpm_owners | while read -r owner kind _ path; do
        { [ "$kind" = config ] && [ ! -f "$RECORD/files$path" ] && grep -q " ${owner%-*-*}\$" "$WORK/transaction"; } || continue
        set_aside "$ROOT$path" || exit
    done
}

# Only the record and the files that no other package has go, as in the upgrade's own clean-up.
remove_old() {
    old=$(for package; do ! is_installed "$package" || say "$package"; done)
    [ -n "$old" ] || return 0
    # shellcheck disable=SC2086 # one word for each package
    system_rpm -e --test $old 2>"$WORK/needed" ||
        refuse "removing the old copies would break other packages: $(sed -n '2s/^[[:space:]]*//p' "$WORK/needed")" || return
    # shellcheck disable=SC2086 # one word for each package
    __copy_aside "$ROOT$(__rpm_database)" && system_rpm -e $old
}

# shellcheck disable=SC2046 # one word for each package
repair_remove_duplicates() {
    # Two records of one version cannot be told apart, but a reinstall replaces both.
    reinstall $(__details_of_findings package_duplicate | grep -vxFf "$WORK/superseded")
    remove_old $(cat "$WORK/superseded")
}

# Through rpm, which needs no Python.
reinstall() {
    for package; do
        file=$(fetch "$package") && rpm_paths_in "$file" >"$WORK/overwritten" && __keeping_changes system_rpm --reinstall --nodeps "$file"
    done
    rm -rf "$STATE/fetched"
}

# A package whose record alone was lost gets only that back, so its files stay as they are.
repair_reinstall() {
    for name in $(__details_of_findings package_missing); do
        if ! __open_intents package_missing | grep -qxF "$name"; then
            dnf_without_removals install "$name" ||
                (FROZEN= && dnf_without_removals install "$name-$(__from_baseline "package $name" | tail -n 1)")
        elif package=$(lost_package "$name") && file=$(fetch "$package"); then
            system_rpm -i --justdb --nodeps --replacefiles "$file"
        else
            refuse "the rebuild of rpm's database lost $name; install it again, or delete its line in ${STATE#"$ROOT"}/intents"
        fi
    done
    rm -rf "$STATE/fetched"
}

# Usage: lost_package NAME
# Prints the NEVRA that was installed, if dnf's history has it.
lost_package() {
    history_sql "select name || '-' || case epoch when 0 then '' else epoch || ':' end || version || '-' || release || '.' || arch
        from $LAST_ACTIONS and action not in (5, 8) and name = '$1'" | grep -m 1 .
}

# Usage: extract_originals FOLDER
extract_originals() {
    __rpm_owners | cut -d ' ' -f 1 | sort -u | while read -r package; do
        file=$(fetch "$package" </dev/null) && unpack_rpm "$file" "$1"
    done
}

# Usage: unpack_rpm FILE FOLDER
unpack_rpm() {
    if __is_working rpm2archive --help && __is_working tar --version; then
        rpm2archive -n - <"$1" | tar -C "$2" -xp
    else
        payload "$1" | (cd "$2" && cpio -idum --quiet)
    fi
}

was_elf() { __rpm_was_elf "$1"; }

# Usage: settings_of NAMES_FILE
settings_of() { xargs -r rpm -q --qf '[%{FILEFLAGS:fflags} -%{FILEDIGESTS} %{FILENAMES}\n]' <"$1" | sed -n 's/^[a-z]*c[a-z]* -\([0-9a-f]\)/\1/p'; }

# Reads the paths of the package files that dnf is about to install, and "dependency NAME" for those that are only that.
packages_in_hook() {
    tee "$WORK/told" | grep ^/ | tee "$WORK/package-files" | __keep_package_files
    grep '^dependency ' "$WORK/told" >"$WORK/new-dependencies"
    # shellcheck disable=SC2046 # one word for each file
    [ ! -s "$WORK/package-files" ] || __rpm_describe $(cat "$WORK/package-files") | awk '{ print "install", $1, $3 }'
}

repair_fix_dependencies() {
    # Where a retry has hidden the transaction, the baseline still knows what it was to replace.
    # shellcheck disable=SC2046 # one word for each package
    remove_old $(__details_of_findings dependencies_broken | awk '/ is obsoleted by / { print $2 }' | while read -r name; do
        __from_baseline pending | awk -v name="$name" '$1 == name && $3 == "-" { print $1 "-" $2 }'
    done | sort -u)
    __details_of_findings dependencies_broken | sed -n 's/^[^ ]* \(.*\) is needed by .*/\1/p' | sort -u | while IFS= read -r needed; do
        if [ -z "$UPGRADE" ] && dnf --assumeno install "$needed" 2>/dev/null | grep -Eq '^(Up|Down)grading'; then
            refuse "providing $needed would change the versions of installed packages; allow upgrades"
        else
            dnf_without_removals install "$needed" </dev/null
        fi
    done
}

repair_rebuild_boot_files() {
    is_live || refuse "boot files can be rebuilt only from inside the system" || return
    __details_of_findings boot_file | while read -r file _; do [ ! -f "$file" ] || __copy_aside "$file"; done
    for release in $(kernels); do
        if __details_of_findings boot_file | grep -qF "$release"; then kernel-install add "$release" "/usr/lib/modules/$release/vmlinuz"; fi
    done
}
