#!/bin/sh
# Examines and restores what dpkg keeps of each package in its folder info: file lists, checksums, scripts and the rest.

MEMBERS='list md5sums conffiles preinst postinst prerm postrm config templates triggers shlibs symbols'

examine_metadata() {
    info=$database/info
    {
        # dpkg, sh or debconf rejects these.
        {
            __torn_files "$info"/*.list "$info"/*.md5sums
            grep -slav '^/' "$info"/*.list
            __files_with_garbage "$info"/*.triggers "$info"/*.conffiles "$info"/*.shlibs "$info"/*.symbols "$info"/*.templates
            damaged_scripts "$info"/*inst "$info"/*rm "$info"/*.config
            lost_lists
            lost_conffiles
            __changed_metadata | without_rewritten_lists | sed "s|^|$info/|"
        } | sed 's/^/damaged /'
        # An owner gets round a failing script by emptying or deleting it.
        { find "$info" -size 0 \( -name '*inst' -o -name '*rm' -o -name '*.config' \); lost_members; } | sed 's/^/short /'
    } | while read -r state file; do
        if has_role leaving "$file"; then
            continue
        elif has_role '[a-z]*' "$file" && { [ "$state" = damaged ] || ! is_written_since_unpacking "$file"; }; then
            finding metadata_damaged "${file#"$ROOT"}"
        elif [ -z "$IS_SELF_REPAIR" ] && { [ "$state" = damaged ] || [ -n "$BASELINE" ] || __is_requested "${file#"$ROOT"}"; }; then
            finding metadata_damaged "${file#"$ROOT"}"
        elif [ -e "$file" ]; then
            note file_changed "${file#"$ROOT"}"
        else
            note file_missing "${file#"$ROOT"}"
        fi
    done
}

# The folder changes with every package, so nothing dates the loss of a file in it.
is_written_since_unpacking() {
    ! has_role outgoing "$1" || __has_open_record || return 0
    [ -e "$1" ] || return 1
    __read_times "${1%.*}.list" && unpacked=$modified && __read_times "$1"
    [ "$modified" -gt "$unpacked" ] && [ "$modified" -gt "$(__interruption_time)" ]
}

# A maintainer script may be a compiled program.
damaged_scripts() {
    __files_with_garbage "$@" | while read -r file; do
        if ! __is_elf "$file" || __is_truncated_elf "$file" || __is_zeroed "$file"; then say "$file"; fi
    done
}

# Usage: metadata_sums [FOLDER]
metadata_sums() (
    cd "${1:-$ROOT/var/lib/dpkg/info}" && states 2>/dev/null >"$WORK/versions" &&
        find . -type f -name '*.*' -exec cksum {} + | sums_with_versions "$WORK/versions"
)

# Usage: sums_with_versions STATES_FILE
# Reads the output of cksum for files in info. Prints "metadata VERSION SUM NAME" for those of the unpacked packages.
sums_with_versions() {
    awk '
        FILENAME == ARGV[1] {
            if ($1 !~ /^(not-installed|config-files|half-installed)$/ && $2 == "ok") { version[$3] = $4; sub(/:.*/, "", $3); version[$3] = $4 }
            next
        }
        { name = substr($3, 3); stem = name; sub(/\.[^.]*$/, "", stem) }
        stem in version { print "metadata", version[stem], $1, name }
    ' "$1" -
}

# Reads names in info. Drops the lists that an update or its rewind may rightly have changed under the same version.
without_rewritten_lists() {
    while read -r name; do
        case $name in
        *.list | *.conffiles)
            package=${name%.*} && package=${package%:*}
            { ! grep -qsxF "$package" "$RECORD/replaced" && ! __from_baseline pending | grep -q "^$package:"; } || continue
            ;;
        esac
        say "$name"
    done
}

# Prints the file lists and checksum lists that are empty or gone, though their package has files.
lost_lists() {
    find "$info" \( -name '*.list' -o -name '*.md5sums' \) -printf '%f %s\n' | empty_or_absent_lists "$WORK/states" |
        while read -r name member; do
            if [ "$member" = list ] || has_files_to_sum "$info/$name.list"; then say "$info/$name.$member"; fi
        done
}

# Usage: empty_or_absent_lists STATES_FILE
# Reads "FILE_NAME SIZE" for the lists in info. For each installed package, prints "STEM list" if its file list is gone,
# or empty beside checksums; or else "STEM md5sums" if it has no checksums.
empty_or_absent_lists() {
    awk '
        FILENAME == "-" { size[$1] = $2; next }
        $1 == "installed" {
            stem = $3
            if (!((stem ".list") in size) && !((stem ".md5sums") in size)) sub(/:.*/, "", stem)
            if (!((stem ".list") in size) || !size[stem ".list"] && size[stem ".md5sums"]) print stem, "list"
            else if (!size[stem ".md5sums"]) print stem, "md5sums"
        }
    ' - "$1"
}

# The checksums of configuration files are in the database, and dpkg makes none for them.
# A file that is newer than the list is its owner's, and may stand where the package has a link.
# shellcheck disable=SC3013,SC2094 # every sh has -nt, which only reads
has_files_to_sum() {
    while IFS= read -r path; do
        if [ -f "$ROOT$path" ] && [ ! -L "$ROOT$path" ] && [ ! "$ROOT$path" -nt "$1" ] && ! grep -qsxF "$path" "${1%.*}.conffiles"; then return 0; fi
    done <"$1"
    return 1
}

# The database lists each package's configuration files too.
lost_conffiles() {
    # shellcheck disable=SC2016 # dpkg-query's own variables
    query -W -f '${db:Status-Status} ${binary:Package} ${Package}\n${Conffiles}\n' | packages_with_conffiles |
        while read -r state package name; do
            [ -e "$info/$package.list" ] || package=$name
            [ "$state" != installed ] || [ -s "$info/$package.conffiles" ] || say "$info/$package.conffiles"
        done
}

# Reads "STATE STEM NAME" for each package, then its Conffiles field. Passes the first line of those packages that have a
# configuration file which is not obsolete.
packages_with_conffiles() {
    awk '
        /^[a-z]/ { package = $0 }
        /^ .* [0-9a-f]*$/ && !seen[package]++ { print package }
    '
}

# Nothing in the database says which scripts a package has, but a package file at hand does.
# Prints the files in info that are gone or cut short. Any other difference is an edit.
lost_members() {
    __is_working dpkg-deb --version || return 0
    while read -r state flag package version; do
        case $state:$flag in installed:ok | unpacked:ok | half-configured:ok | triggers-*:ok) ;; *) continue ;; esac
        for deb in "$ROOT/var/cache/apt/archives/${package%:*}"_*"${version#*:}_${package#*:}.deb" \
            "$STATE/new/${package%:*}"_*"${version#*:}"[_.]*deb; do
            { [ -f "$deb" ] && info_stem "$package" && members_of "$deb" "$stem"; } || continue
            for member in "$members"/*; do
                file=$stem.${member##*/}
                [ -e "$member" ] || continue
                if [ ! -e "$file" ] || __is_truncated_copy "$file" "$member"; then say "$file"; fi
            done
            break
        done
    done <"$WORK/states"
}

# Usage: members_of PACKAGE_FILE STEM [list]
# Sets $members to a folder with the package's files for info. Making its list means unpacking all of it, which is worth
# the time for an interrupted transaction alone.
members_of() {
    members=$WORK/members/${1##*/}
    if [ ! -d "$members" ]; then
        { mkdir -p "$WORK/members" && dpkg-deb -e "$1" "$members" 2>/dev/null && rm "$members/control"; } || { rm -rf "$members" && return 1; }
    fi
    [ ! -f "$members/list" ] && { [ -n "${3:-}" ] || { __has_open_record && has_role installed "$2.list"; }; } || return 0
    dpkg-deb --fsys-tarfile "$1" | tar -t --quoting-style=literal | sed 's|^\./$|./.|; s|^\.||; s|/$||' >"$members/list"
}

# Usage: checksums_in PACKAGE_FILE
# Prints the list that dpkg makes for a package that brings none.
checksums_in() {
    # shellcheck disable=SC2016 # tar sets the variable
    payload "$1" | tar -x --to-command='printf "%.32s  %s\n" "$(md5sum)" "${TAR_FILENAME#./}"' | while read -r sum path; do
        grep -qsxF "/$path" "$members/conffiles" || say "$sum  $path"
    done
}

repair_restore_lists() {
    __details_of_findings metadata_damaged | while read -r path; do
        name=${path##*/} && package=${name%.*}
        # shellcheck disable=SC2016 # dpkg-query's own variables
        state=$(query -W -f '${db:Status-Status} ${Version}' "$package")
        case $state in not-installed* | half-installed* | '') continue ;; esac
        if [ -f "$RECORD/info/$name" ] && grep -F "metadata ${state#* } " "$RECORD/metadata" | grep -qF " $name"; then
            original=$RECORD/info/$name
        else
            { deb=$(installed_package_file "$package") && members_of "$deb" "${path%.*}" list; } || continue
            original=$members/${name##*.}
            [ -f "$original" ] || [ "${name##*.}" != md5sums ] || checksums_in "$deb" >"$original"
        fi
        # An empty script runs with success, and has left its package unconfigured.
        if [ "${name##*.} ${state% *}" = "postinst installed" ] && has_role installed "$path"; then
            __record_intent setup_unfinished "configure $package"
        fi
        # Installing a package again removes the members that it does not have.
        [ -f "$original" ] || { __record_intent reinstall_unfinished "$package" && continue; }
        __copy_aside "$ROOT$path" && __copy_whole "$original" "$ROOT$path" && say replaced "$path" >&4
    done
    rm -rf "$STATE/fetched"
}
