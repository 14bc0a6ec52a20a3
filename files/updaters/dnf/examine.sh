#!/bin/sh
# Examines a system that dnf updates.

examine() {
    : >"$WORK/transaction" && : >"$WORK/superseded" && : >"$WORK/files"
    if is_busy; then
        finding busy "dnf or rpm is running"
        skipped packages "the database is in use"
        return
    fi
    examine_locks
    examine_boot_entries
    __examine_settings "$ROOT/etc/dnf/dnf.conf" "$ROOT"/etc/yum.repos.d/*.repo "$ROOT"/etc/dnf/vars/*
    tool_works rpm --version || { skipped packages "rpm does not run" && return; }
    __rpm_read_database || return 0
    # dnf 4 writes these in ASCII, and crashes on what it cannot decode.
    grep -slaP '[^ -~]' "$ROOT"/var/cache/dnf/*.json | sed "s|^$ROOT|finding metadata_damaged |"
    for folder in $HISTORY; do __corrupt_databases "$ROOT$folder"/*history.sqlite; done | sed "s|^$ROOT|finding metadata_damaged |"
    examine_history
    examine_record
    examine_reasons
    list_interrupted_files
    examine_cached_lists
    examine_dnf5_state
    many=$(sed -n 's/^installonlypkgs *= *//p' "$ROOT/etc/dnf/dnf.conf" 2>/dev/null | xargs)
    __rpm_duplicates "$many" <"$WORK/installed" | without_side_by_side >"$WORK/duplicates"
    sed 's/^/finding package_duplicate /' "$WORK/duplicates"
    # The files on disk are those of the later copy, unless both are the same version.
    recorded_once "$WORK/installed" <"$WORK/duplicates" >"$WORK/superseded"
    # rpm works on without a dependency that its owner has left out.
    __rpm_dependency_problems | while read -r problem; do
        name=${problem%% *} && name=${name%-*-*}
        if grep -q " $name\$" "$WORK/transaction" || grep -q "^$name-[^-]*-[^-]*\$" "$WORK/duplicates"; then
            finding dependencies_broken "$problem"
        else
            __finding_in_trial_else_note dependencies_broken "$problem"
        fi
    done
    __rpm_examine_writing
    ! is_live || examine_signatures
    __rpm_examine_contents
    examine_temporary_files
}

# Reads NEVRAs. Outside a transaction, drops those that share no file with the package's other copy, as an owner installs them.
without_side_by_side() {
    while read -r package; do
        if [ -n "$BASELINE" ] || grep -q " ${package%-*-*}\$" "$WORK/transaction" ||
            __rpm_query -q --qf '[%{FILEMODES:perms} %{FILENAMES}\n]' "${package%-*-*}" | grep -v ^d | cut -d ' ' -f 2- | sort | uniq -d | grep -q .; then
            say "$package"
        fi
    done
}

# rpm notes when a transaction began, and when it began on each package. It records a package after its last file.
list_interrupted_files() {
    { cat "$WORK/transaction"; __recorded_packages | awk '$1 == "install" { print "recorded", $3 }'; } >"$WORK/asked"
    [ -s "$WORK/asked" ] || return 0
    __rpm_query -qa --qf '@ %{NEVRA} %{NAME} %{INSTALLTID} %{INSTALLTIME}\n[%{FILENAMES}\n]' |
        roles_in_transaction "$WORK/asked" "$(last_write "$ROOT$(__rpm_database)"/*)" | sort -s -k 1,1 >"$WORK/interrupted"
}

# Usage: last_write DATABASE_FILE...
# In milliseconds. Even a reader writes to SQLite's shared memory.
last_write() { stat -c '%.3Y %n' "$@" 2>/dev/null | grep -v -e '-shm$' | sort -n | tail -n 1 | sed 's/ .*//; s/\.//'; }

# Usage: roles_in_transaction ASKED_FILE LAST_WRITE
# The file has the lines of open_transaction, and "recorded NEVRA".
# Reads "@ NEVRA NAME BEGAN INSTALLED" for each package, and then its paths. Prints the lines for $WORK/interrupted.
roles_in_transaction() {
    awk -v last_write="$2" '
        FILENAME == ARGV[1] { if ($1 == "out") going[$2]; else coming[$2]; if ($1 == "in") named[$3]; next }
        $1 == "@" {
            role = $2 in coming ? "installed " $4 "000 " ($5 + 1) "999" : $3 in named ? "outgoing " last_write " " last_write : $2 in going ? "leaving 0 0" : ""
            next
        }
        role && /^\// { print role, $0 }
    ' "$1" -
}

# rpm unpacks each file as NAME;TRANSACTION, and renames them all at the end.
examine_temporary_files() {
    find "$ROOT/usr" "$ROOT/etc" "$ROOT/boot" "$ROOT/opt" "$ROOT/var/lib" -xdev -name '*;[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]' \
        2>/dev/null | sed "s|^$ROOT||" >"$WORK/temporary"
    sed 's/;[0-9a-f]*$//' "$WORK/temporary" | __rpm_owners | cut -d ' ' -f 4- | sed 's/$/;/' | grep -Ff - "$WORK/temporary" |
        sed 's/^/finding temporary_file /'
}

# rpm keeps its keys in its database. One that it cannot load fails every signature that it made.
examine_signatures() {
    __rpm_query -q gpg-pubkey >/dev/null 2>&1 || return 0
    prove rpm __rpm_query -qi gpg-pubkey || return 0
    ! grep -q '^error' "$WORK/complaint" || __report_error rpm
}

# Usage: recorded_once INSTALLED_FILE
# Reads NEVRAs, and passes those that have just one "INSTANCE NEVRA ..." line in the file.
recorded_once() {
    awk '
        FILENAME == ARGV[1] { copies[$2]++; next }
        copies[$1] == 1
    ' "$1" -
}

pid_files() {
    for lock in $PID_FILES; do
        [ ! -f "$ROOT$lock" ] || say "$lock $(tr -d '\000' <"$ROOT$lock" | head -n 1)"
    done
}

is_busy() {
    [ -z "$(kernel_lock_holders)" ] || return 0
    # Any Python program may be using dnf's library, as Ansible's module does.
    is_live && pid_files | while read -r _ pid; do grep -asE 'dnf|yum|python' "/proc/$pid/cmdline"; done | grep -aq .
}

# dnf 4 takes over the lock of a dead process, but waits for ever if the number is in use again, and stops at NULs.
examine_locks() {
    is_live || return 0
    pid_files | while read -r lock pid; do
        case $pid in
        '') [ ! -s "$lock" ] ;;
        *[!0-9]*) false ;;
        *) [ ! -d "/proc/$pid" ] ;;
        esac || finding stale_lock "$lock"
    done
}

# dnf reads a copy of its history in a root of its own, where it also writes its logs and caches.
# Leaves "in NEVRA NAME" or "out NEVRA NAME" in $WORK/transaction, if the last transaction never ended.
examine_history() {
    if ! is_live && ! have dnf; then skipped history "dnf is not installed here" && return; fi
    rm -rf "$WORK/root"
    for folder in $HISTORY; do
        mkdir -p "$WORK/root$folder" && cp "$ROOT$folder"/*history.sqlite* "$WORK/root$folder" 2>/dev/null
    done
    command dnf "--installroot=$WORK/root" --releasever=0 history info last >"$WORK/history" 2>"$WORK/trouble"
    if ! grep -q '^Transaction ID' "$WORK/history"; then
        if ! tool_works env dnf "--installroot=$WORK/root" --releasever=0 --help >"$WORK/broken"; then
            blame_dnf
            sed 's/ env: / dnf: /' "$WORK/broken" && skipped history "dnf does not run"
        elif grep -qiE 'not a database|malformed|no such (table|column)' "$WORK/trouble"; then
            for folder in $HISTORY; do
                for file in "$ROOT$folder"/*history.sqlite; do [ ! -f "$file" ] || finding metadata_damaged "${file#"$ROOT"}"; done
            done
        elif grep -i error "$WORK/trouble" >"$WORK/complaint"; then
            # An empty history is no fault, though dnf 4 crashes on it.
            grep -qiE "no (transaction|match|attribute 'tid')" "$WORK/trouble" || __report_error dnf
        fi
        return
    fi
    open_transaction <"$WORK/history" >"$WORK/transaction"
    awk '$1 == "in" { print "finding transaction_unfinished", $2 }' "$WORK/transaction"
    # A package that was installed again since then is no longer part of it.
    grep -q '^in ' "$WORK/transaction" || while read -r _ package _; do
        installed=$(__rpm_query -q --qf '%{INSTALLTIME}000' "$package") &&
            [ "$installed" -le "$(last_write "$ROOT"/var/lib/dnf/*history.sqlite* "$ROOT$DNF5_STATE"/*history.sqlite*)" ] &&
            finding transaction_unfinished "remove $package"
    done <"$WORK/transaction"
}

# A cut can take the transaction out of dnf's history. harden's record still has it.
examine_record() {
    __recorded_packages | awk '$1 == "install" { print "in", $3, $2 }' >"$WORK/recorded"
    [ -s "$WORK/recorded" ] && [ ! -s "$WORK/transaction" ] && [ "$RECORD" != "$STATE/scratch/transaction" ] || return 0
    cut -d ' ' -f 2 "$WORK/recorded" >"$WORK/nevras"
    ! sed 's/-0:/-/' "$WORK/history" | grep -qFf "$WORK/nevras" || return 0
    tee "$WORK/transaction" <"$WORK/recorded" | awk '{ print "finding transaction_unfinished", $2 }'
    note history_lost "$DNF4_HISTORY"
}

# dnf 4 is a Python program.
blame_dnf() {
    __blame_named_files
    (unset -f dnf && __blame_program dnf)
    __need_files_matching '*/bin/dnf*' '*/bin/python3*' '*/dnf/*.py' '*/libdnf/*' '*/hawkey/*' '*-packages/rpm/*'
}

# Reads "history info" of dnf 4 or dnf5. If the transaction never ended, prints "in NEVRA NAME" for each package that
# was to come, and "out NEVRA NAME" for each that it was to replace or remove.
# The copy that dnf 4 calls "Upgraded" or "Downgraded" is not among them: __rpm_duplicates finds that one.
open_transaction() {
    awk '
        /^Status *: Started/ || /^End rpmdb *: *\**$/ { is_open = 1 }
        /^Status *: (Ok|Error)/ { is_open = 0 }
        { sub(/^ *\*\*/, "") }
        is_open && $1 ~ /^(Install|Upgrade|Downgrade|Reinstall|Obsolete|Obsoleted|Replaced|Removed?)$/ {
            sub(/-0:/, "-", $2); name = $2; sub(/-[^-]*-[^-]*$/, "", name)
            print ($1 ~ /(d|^Remove)$/ ? "out" : "in"), $2, name
        }
    '
}

# dnf5 writes these files without a flush, and does nothing more once it cannot parse one of them.
examine_dnf5_state() {
    downloads=/var/cache/libdnf5/temporary_files.toml
    if [ -f "$ROOT$downloads" ] && ! is_whole_list "$ROOT$downloads"; then finding metadata_damaged "$downloads"; fi
    copies=$WORK/state$DNF5_STATE
    rm -rf "$WORK/state" && mkdir -p "$copies"
    for file in "$ROOT$DNF5_STATE"/*.toml; do
        [ -f "$file" ] || continue
        if [ -s "$file" ] && ! has_nuls "$file"; then cp "$file" "$copies"; else finding metadata_damaged "${file#"$ROOT"}"; fi
    done
    [ -n "$(ls "$copies")" ] || return 0
    have dnf5 || { skipped state "dnf5 is not installed here" && return; }
    # It names only the first file that it cannot load.
    until dnf5 "--installroot=$WORK/state" --releasever=0 repoquery --installed >/dev/null 2>"$WORK/trouble"; do
        torn=$(grep -o "$copies/[a-z_]*\.toml" "$WORK/trouble" | head -n 1)
        if [ ! -f "$torn" ]; then
            finding tool_broken "dnf5: $(grep . "$WORK/trouble" | head -n 1 | sed "s|$WORK/state||g")"
            return
        fi
        finding metadata_damaged "${torn#"$WORK/state"}"
        rm "$torn" || return
    done
}

has_nuls() { [ "$(tr -cd '\000' <"$1" | wc -c)" != 0 ]; }

# No command of dnf5 only reads its list of downloads, which is one TOML array.
is_whole_list() { ! has_nuls "$1" && grep . "$1" | tail -n 1 | grep -q ']$'; }

kernels() {
    for kernel in "$ROOT"/usr/lib/modules/*/vmlinuz; do
        [ ! -f "$kernel" ] || { kernel=${kernel%/*} && say "${kernel##*/}"; }
    done
}

# A kernel's last scriptlet copies it to /boot, builds its initramfs and writes its boot entry.
examine_boot_entries() {
    [ -d "$ROOT/boot/loader/entries" ] || return 0
    for release in $(kernels); do
        grep -qsxF "version $release" "$ROOT"/boot/loader/entries/*.conf ||
            finding boot_file "/boot/loader/entries has no entry for $release"
    done
}
