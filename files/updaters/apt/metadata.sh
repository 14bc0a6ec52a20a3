#!/bin/sh
# Examines and restores what dpkg keeps of each package in its folder info: file lists, checksums, scripts and the rest.

MEMBERS='list md5sums conffiles preinst postinst prerm postrm config templates triggers shlibs symbols'

examine_metadata() {
    info=$database/info
    damaged_metadata >"$WORK/damaged-metadata"
    # An owner gets round a failing script by emptying or deleting it.
    { find "$info" -size 0 \( -name '*inst' -o -name '*rm' -o -name '*.config' \); lost_members; } >"$WORK/short-metadata"
    judge_metadata damaged <"$WORK/damaged-metadata"
    judge_metadata short <"$WORK/short-metadata"
}

# Prints the files that dpkg, sh or debconf rejects.
damaged_metadata() {
    __torn_files "$info"/*.list "$info"/*.md5sums
    grep -slav '^/' "$info"/*.list
    with_garbage "$info"/*.triggers "$info"/*.conffiles "$info"/*.shlibs "$info"/*.symbols "$info"/*.templates \
        "$info"/*inst "$info"/*rm "$info"/*.config
    lost_lists
    lost_conffiles
    __changed_metadata "$info" "$WORK/states" >"$WORK/changed-metadata"
    without_rewritten_lists <"$WORK/changed-metadata"
}

# Usage: judge_metadata damaged | short
# Reads the paths of such files.
judge_metadata() {
    while read -r file; do
        if has_role leaving "$file"; then
            continue
        elif has_role '' "$file" && { [ "$1" = damaged ] || ! is_written_since_unpacking "$file"; }; then
            finding metadata_damaged "${file#"$ROOT"}"
        elif [ -z "$IS_SELF_REPAIR" ] && { [ "$1" = damaged ] || [ -n "$BASELINE" ] || __is_requested "${file#"$ROOT"}"; }; then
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

# Usage: with_garbage FILE_IN_INFO...
# A maintainer script may be a compiled program.
with_garbage() {
    __files_with_garbage "$@" >"$WORK/binary-metadata"
    while read -r file; do
        case $file in *inst | *rm | *.config) ! __is_elf "$file" || __is_truncated_elf "$file" || __is_zeroed "$file" || continue ;; esac
        say "$file"
    done <"$WORK/binary-metadata"
}

# Usage: metadata_sums [FOLDER [STATES_FILE]]
metadata_sums() {
    [ -n "${2:-}" ] || states 2>/dev/null >"$WORK/versions" || return
    (cd "${1:-$ROOT/var/lib/dpkg/info}" && exec find . -type f -name '*.*' -exec cksum {} +) >"$WORK/info-sums"
    sums_with_versions "${2:-$WORK/versions}" <"$WORK/info-sums"
}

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

# Reads names in info, and prints their paths. Drops the lists that an update or its rewind may rightly have changed under the same version.
without_rewritten_lists() {
    while read -r name; do
        case $name in
        *.list | *.conffiles)
            package=${name%.*} && package=${package%:*}
            { ! grep -qsxF "$package" "$RECORD/replaced" && ! grep -q "^pending $package:" "$WORK/baseline"; } || continue
            ;;
        esac
        say "$info/$name"
    done
}

# Prints the file lists and checksum lists that are empty or gone, though their package has files.
lost_lists() {
    find "$info" \( -name '*.list' -o -name '*.md5sums' \) -printf '%f %s\n' >"$WORK/list-sizes"
    empty_or_absent_lists "$WORK/states" <"$WORK/list-sizes" >"$WORK/empty-lists"
    while read -r name member; do
        if [ "$member" = list ] || has_files_to_sum "$info/$name.list"; then say "$info/$name.$member"; fi
    done <"$WORK/empty-lists"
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
    while read -r package name; do
        [ -e "$info/$package.list" ] || package=$name
        [ -s "$info/$package.conffiles" ] || say "$info/$package.conffiles"
    done <"$WORK/with-conffiles"
}

# Nothing in the database says which scripts a package has, but a package file at hand does.
# Prints the files in info that are gone or cut short. Any other difference is an edit.
lost_members() {
    printf '%s\n' "$ROOT"/var/cache/apt/archives/*.deb "$STATE"/new/*deb >"$WORK/debs"
    unpacked_with_files "$WORK/debs" <"$WORK/states" >"$WORK/at-hand"
    [ -s "$WORK/at-hand" ] && __is_working dpkg-deb --version || return 0
    while read -r package version; do
        for deb in "$ROOT/var/cache/apt/archives/${package%:*}"_*"${version#*:}_${package#*:}.deb" \
            "$STATE/new/${package%:*}"_*"${version#*:}"[_.]*deb; do
            { [ -f "$deb" ] && info_stem "$package" && members_of "$deb" "$stem"; } || continue
            for member in "$members"/*; do
                file=$stem.${member##*/}
                case $member in */control) continue ;; esac
                [ -e "$member" ] || continue
                if [ -e "$file" ]; then printf '%s\n' "$file" "$member" >&3; else say "$file"; fi
            done
            break
        done
    done <"$WORK/at-hand" 3>"$WORK/pairs"
    [ ! -s "$WORK/pairs" ] || xargs -d '\n' stat -L -c '%s %n' <"$WORK/pairs" | shorter_pairs | while read -r file && read -r member; do
        ! __is_truncated_copy "$file" "$member" || say "$file"
    done
}

# Usage: unpacked_with_files PATHS_FILE
# Reads states. Prints "PACKAGE VERSION" for each unpacked package whose name and version are in one of the files' names.
unpacked_with_files() {
    awk '
        FILENAME == ARGV[1] { sub(/.*\//, ""); name = $0; sub(/_.*/, "", name); files[name] = files[name] " " $0; next }
        { name = $3; sub(/:.*/, "", name); version = $4; sub(/^[^:]*:/, "", version) }
        $1 ~ /^(installed|unpacked|half-configured|triggers-.*)$/ && $2 == "ok" && index(files[name], version) { print $3, $4 }
    ' "$1" -
}

# Reads "SIZE PATH" for pairs of files, and prints the two paths of each pair whose first file is the shorter.
shorter_pairs() {
    awk '
        { path = substr($0, length($1) + 2) }
        NR % 2 { first = path; size = $1 + 0; next }
        size < $1 + 0 { print first; print path }
    '
}

# On an honest disk a trial's baseline does this once, and no examination opens the update's package files.
unpack_staged_members() {
    rm -rf "$STATE/scratch/members" && mkdir -p "$STATE/scratch/members" || return
    for deb in "$STATE"/new/*.deb; do
        members=$STATE/scratch/members/${deb##*/}
        [ ! -f "$deb" ] || dpkg-deb -e "$deb" "$members" || rm -rf "$members"
    done
    sync
}

# Usage: members_of PACKAGE_FILE STEM [list]
# Sets $members to a folder with the package's files for info, and its file control. Making its list means unpacking all
# of it, which is worth the time for an interrupted transaction alone.
members_of() {
    needs_list=${3:-} deb_name=${1##*/}
    if __has_open_record && has_role installed "$2.list"; then needs_list=1; fi
    # The frozen update has "_3a" for the colon of an epoch, where apt's cache has "%3a".
    case $deb_name in *%*) members=${deb_name%%\%*}_${deb_name#*%} ;; *) members=$deb_name ;; esac
    members=$STATE/scratch/members/$members
    if [ -n "$HONEST_DISK" ] && [ -z "$needs_list" ] && [ -d "$members" ]; then return 0; fi
    members=$WORK/members/$deb_name
    [ -d "$WORK/members" ] || mkdir "$WORK/members" || return
    [ -d "$members" ] || dpkg-deb -e "$1" "$members" 2>/dev/null || { rm -rf "$members" && return 1; }
    [ ! -f "$members/list" ] && [ -n "$needs_list" ] || return 0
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
