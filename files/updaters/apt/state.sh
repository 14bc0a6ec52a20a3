#!/bin/sh
# The smaller files in which dpkg, apt and debconf keep their state: examining them, and making them whole again.

EXTENDED_STATES=/var/lib/apt/extended_states

damaged_state_files() {
    __torn_files "$database/diversions" "$database/statoverride" "$database/arch" "$database/available" "$database"/triggers/* \
        "$database"/alternatives/* "$ROOT$EXTENDED_STATES" "$ROOT"/var/cache/debconf/*.dat
    grep -slav -e '^[A-Za-z-]*: ' -e '^$' "$ROOT$EXTENDED_STATES"
    ! has_lost_entries "$database/diversions" 3 || say "$database/diversions"
    ! has_lost_entries "$database/statoverride" 1 || say "$database/statoverride"
    # Had its last entry been removed on purpose, dpkg's old copy would have that.
    [ -s "$database/statoverride" ] || [ -s "$database/statoverride-old" ] ||
        [ ! -s "$ROOT/var/backups/dpkg.statoverride.0" ] || say "$database/statoverride"
    # apt ends each entry with a blank line.
    ! __prints_text tail -n 1 "$ROOT$EXTENDED_STATES" || say "$ROOT$EXTENDED_STATES"
    for file in "$ROOT"/var/cache/debconf/config.dat "$ROOT"/var/cache/debconf/templates.dat; do
        [ -s "$file" ] || [ ! -s "$file-old" ] || say "$file"
    done
    __starts_with_line "$database/info/format" 1 || grep -qsx 1 "$database/info/format" ||
        [ -z "$(find "$database/info" -name '*:*' -print -quit)" ] || say "$database/info/format"
}

examine_state_files() {
    __report_each state_damaged damaged_state_files
    # It is also empty once its owner has marked every package as manual.
    [ -s "$ROOT$EXTENDED_STATES" ] || [ ! -s "$ROOT/var/backups/apt.extended_states.0" ] || __finding_in_trial_else_note state_damaged "$EXTENDED_STATES"
}

# Usage: has_lost_entries FILE LINES_OF_AN_ENTRY
# dpkg keeps the file as it was before its last change, which added or removed one entry.
has_lost_entries() {
    [ -f "$1-old" ] || return 1
    if [ -f "$1" ]; then
        wc -l "$1" "$1-old" >"$WORK/line-counts"
        { read -r lines _ && read -r lines_before _; } <"$WORK/line-counts" || return 1
        [ $((lines % $2)) != 0 ] || [ "$lines" -lt $((lines_before - $2)) ] || return 1
    fi
    ! __is_torn "$1-old"
}

# update-alternatives passes over a record that it cannot read, and one that is gone leaves only its links.
examine_alternatives() {
    is_live && [ -d "$database/alternatives" ] || return 0
    update-alternatives --get-selections >"$WORK/selections" 2>/dev/null
    [ -s "$WORK/selections" ] || tool_works update-alternatives --version || return 0
    find "$database/alternatives" /etc/alternatives \( -path '/etc/*' -type l ! -xtype l -printf 'link %f\n' \) -o \
        \( ! -path '/etc/*' -type f -printf 'record %f\n' \) >"$WORK/alternatives"
    cat "$database"/alternatives/* 2>/dev/null | tr -d '\000' >"$WORK/recorded"
    lost_alternatives "$WORK/selections" "$WORK/recorded" <"$WORK/alternatives" >"$WORK/lost-alternatives"
    while read -r kind name; do
        if [ "$kind" = record ] || [ -n "$(providers "$name")" ]; then finding state_damaged "/var/lib/dpkg/alternatives/$name"; fi
    done <"$WORK/lost-alternatives"
}

# Usage: lost_alternatives SELECTIONS_FILE RECORDS_FILE
# Reads "record NAME" for each record, and then "link NAME" for each link. Passes the records that are not among the
# selections, and the links that are neither a record's name nor a line of one.
lost_alternatives() {
    awk '
        FILENAME == ARGV[1] { readable[$1]; next }
        FILENAME == ARGV[2] { recorded[$0]; next }
        { name = substr($0, length($1) + 2) }
        $1 == "record" && name !~ /\.dpkg-tmp$/ { recorded[name]; if (!(name in readable)) print }
        $1 == "link" && !(name in recorded)
    ' "$1" "$2" -
}

# Usage: providers ALTERNATIVE
providers() {
    grep -lF update-alternatives "$database"/info/*.postinst | xargs -r grep -lwF -e "$1" | sed 's|.*/||; s|\.postinst$||'
}

# Prints the newest whole one of the given copies.
best_copy() {
    # shellcheck disable=SC2012 # these names are plain
    ls -t "$@" 2>/dev/null | while read -r backup; do
        if gzip -cdf "$backup" >"$WORK/copy" && [ -s "$WORK/copy" ] && ! __is_torn "$WORK/copy"; then cat "$WORK/copy" && break; fi
    done
}

# The four functions *_entries read a damaged file and then a copy, and print each whole entry once.
# A diversion is three lines: the path, where it goes, and the package that diverts it, or a colon.
diversion_entries() {
    awk '{ from = to; to = owner; owner = $0 }
        from ~ /^\// && to ~ /^\// && owner ~ /^(:|[a-z0-9][-a-z0-9+.]*)$/ && !(from in seen) && !(to in seen) {
            seen[from]; seen[to]; print from; print to; print owner
        }'
}

# dpkg also stops at an entry whose user or group has gone.
override_entries() {
    grep -E '^[^ ]+ [^ ]+ [0-7]+ /' | first_for_each_path | while read -r user group rest; do
        if getent passwd "${user#\#}" >/dev/null && getent group "${group#\#}" >/dev/null; then say "$user $group $rest"; fi
    done
}

# Reads "USER GROUP MODE PATH", and passes the first line for each path.
first_for_each_path() { awk '!seen[substr($0, index($0, "/"))]++'; }

# Of apt's extended_states, only the marks of automatically installed packages are kept.
mark_entries() {
    awk '/^Package: / { entry = $0; next } /^Architecture: / && entry { entry = entry "\n" $0; next }
        $0 == "Auto-Installed: 1" && entry && !seen[entry]++ { print entry "\n" $0 "\n" } { entry = "" }'
}

# debconf is written in Perl.
debconf_entries() { __GARBAGE=$__GARBAGE perl -00 -ne 'print if !/$ENV{__GARBAGE}/ && /\AName: (.*)/ && !$seen{$1}++'; }

# Usage: rebuilt_state_file FILE
# Prints what the file should hold.
rebuilt_state_file() {
    case $1 in
    */diversions) { __whole_lines "$1"; best_copy "$1-old" "$ROOT"/var/backups/dpkg.diversions.*; } | diversion_entries ;;
    */statoverride) { __whole_lines "$1"; best_copy "$1-old" "$ROOT"/var/backups/dpkg.statoverride.*; } | override_entries ;;
    */extended_states) { __whole_lines "$1"; best_copy "$ROOT"/var/backups/apt.extended_states.*; } | mark_entries ;;
    */debconf/*) { cat "$1"; printf '\000\n\n'; best_copy "$1-old"; } | debconf_entries ;;
    */arch) sed -n 's/^Architecture: //p' "$database/status" | grep -vx all | sort -u ;;
    */info/format) say 1 ;;
    */triggers/*) declared_triggers | awk -v table="${1##*/}" '$1 == table { sub(/^[^ ]* /, ""); print }' ;;
    esac
    return 0
}

# Its packages are set up again, which registers them, and then the choice that was in force is made again.
restore_alternative() {
    name=${1##*/}
    if tar -xOf "$ROOT/var/backups/alternatives.tar.0" "alternatives/$name" >"$WORK/record" 2>/dev/null && ! __is_torn "$WORK/record"; then
        __copy_aside "$1" && __write_whole "$1" <"$WORK/record"
        return
    fi
    chosen=$(readlink "/etc/alternatives/$name")
    for package in $(providers "$name"); do __record_intent setup_unfinished "configure $package" || return; done
    [ ! -e "$chosen" ] || __record_intent setup_unfinished "select $name $chosen" || return
    set_aside "$1"
}

repair_restore_state() {
    __details_of_findings state_damaged | while read -r path; do
        case $path in
        */alternatives/*) restore_alternative "$ROOT$path" ;;
        *)
            rebuilt_state_file "$ROOT$path" >"$WORK/rebuilt"
            __copy_aside "$ROOT$path" && __write_whole "$ROOT$path" <"$WORK/rebuilt"
            case $path in */extended_states | */diversions | */statoverride | */debconf/*)
                say lost "any entry of $path that was newer than its last backup and did not survive" >&4 ;;
            esac
            # The copy from before the last change would now look like proof of a loss.
            case $path in */diversions | */statoverride) set_aside "$ROOT$path-old" ;; esac
            ;;
        esac
    done
}
