#!/bin/sh
# Compares the installed files with pacman's checksums.

# Also lists "ENTRY PATH" for each file that differs.
examine_contents() {
    expected_files | unproven contents >"$WORK/expected"
    {
        sed -n "s|^[^ ]* [0-9a-f]\\{64\\} |$ROOT|p" "$WORK/expected" | xargs -r -d '\n' sha256sum -z 2>/dev/null | tr '\000' '\n'
        sed -n "s|^[^ ]* link |$ROOT|p" "$WORK/expected" | while IFS= read -r path; do [ ! -L "$path" ] || say "link  $path"; done
    } | unlike_expected "$WORK/expected" "$ROOT" | without_no_extract >"$WORK/differing"
    grep -ash "$(printf '\t')" "$database"/local/*/files | cut -f 1 >"$WORK/backup"
    list_interrupted_files
    kinds_of_differing "${database#"$ROOT"}/local/" "$WORK/scripts" "$WORK/backup" "$WORK/records" <"$WORK/differing" |
        judge_files | remember_sound contents
    while read -r script; do
        name=$(say "${script%/*}" | split_names | cut -d ' ' -f 1)
        # An owner gets round a failing script by editing it.
        if grep -q "^$name [^-]" "$WORK/unfinished" || [ -n "$BASELINE" ] || __is_requested "$script" ||
            grep -qF "${script%/*}/" "$WORK/records" || { [ -z "$IS_SELF_REPAIR" ] && [ -n "$(__files_with_garbage "$ROOT$script")" ]; }; then
            finding metadata_damaged "$script"
        else
            note file_changed "$script"
        fi
    done <"$WORK/scripts"
}

# pacman makes an entry's folder before it unpacks the package's files, and writes its desc after them.
# An empty desc shows that the package never reached the disk, even where its transaction ended.
list_interrupted_files() {
    { cat "$WORK/unfinished"; sed 's|/[a-z]*$||' "$WORK/records" | split_names; } | lines_named_in_input "$WORK/installed" >"$WORK/suspects"
    while read -r name version; do
        entry=$database/local/$name-$version
        if grep -qxF "$name -" "$WORK/unfinished"; then
            role=leaving
        elif grep -qxF "$name $version" "$WORK/unfinished" && [ -f "$entry/desc" ]; then
            role=installed
        elif grep -q "^$name " "$WORK/unfinished"; then
            role=outgoing
        elif [ -f "$entry/desc" ] && [ ! -s "$entry/desc" ] && [ -z "$IS_SELF_REPAIR" ]; then
            role=installed
        else
            continue
        fi
        __read_times "$entry" && from=$born
        __read_times "$entry/desc" && to=$modified
        [ "$born" = 0 ] || [ "$born" -ge "$to" ] || to=$born
        # pacman has yet to reach a package that is still at its old version.
        [ "$role" != outgoing ] || grep -qxF "$name $version" "$WORK/unfinished" || from=$(($(date +%s) * 1000 + 1000))
        say "$role $from $to ${entry#"$ROOT"}"
        awk -v entry="$name-$version" -v role="$role $from $to" '$1 == entry { print role, substr($0, length($1) + 2) }' "$WORK/differing"
    done <"$WORK/suspects" >"$WORK/interrupted"
}

# Prints "ENTRY SHA256 PATH" for each packaged file, and "ENTRY link PATH" for each link.
expected_files() {
    set --
    : >"$WORK/order"
    bad=$(cat "$WORK/records")
    while read -r name version; do
        mtree=$database/local/$name-$version/mtree
        case $bad in *"$mtree"*)
            mtree=$WORK/$name-$version.mtree
            file=$(package_at_hand "$name" "$version") || continue
            untar -xOf "$file" .MTREE >"$mtree" || continue
            ;;
        esac
        set -- "$@" "$mtree"
        say "$name-$version" >>"$WORK/order"
    done <"$WORK/installed"
    [ $# = 0 ] || gzip -dc "$@" | files_in_mtrees "$WORK/order" "${database#"$ROOT"}/local/"
}

# Usage: files_in_mtrees ENTRIES_FILE FOLDER/
# Reads one mtree for each entry in the file. Prints "ENTRY SHA256 PATH" for each file, and "ENTRY link PATH" for each link.
# An install script is kept in its entry, in the database's folder.
files_in_mtrees() {
    awk -v order="$1" -v local="$2" '
        /^#mtree/ { getline entry <order }
        /^\.\// {
            if (match($0, / sha256digest=[0-9a-f]*/)) sum = substr($0, RSTART + 14, 64)
            else if (/ type=link/) sum = "link"
            else next
            rest = substr($1, 2); path = ""
            while (match(rest, /\\[0-7][0-7][0-7]/)) {
                code = substr(rest, RSTART + 1, 1) * 64 + substr(rest, RSTART + 2, 1) * 8 + substr(rest, RSTART + 3, 1)
                path = path substr(rest, 1, RSTART - 1) sprintf("%c", code); rest = substr(rest, RSTART + 4)
            }
            path = path rest
            if (path == "/.INSTALL") path = local entry "/install"
            if (path !~ /^\/\./ && path !~ /\n/) print entry, sum, path
        }
    '
}

# Usage: unlike_expected EXPECTED_FILE ROOT
# Reads "SHA256  PATH" or "link  PATH" for what is under ROOT. Prints "ENTRY PATH" for each line of files_in_mtrees, in
# the file, that none of them matches.
unlike_expected() {
    awk -v root="$2" '
        FILENAME == "-" { intact[$0]; next }
        { path = substr($0, length($1 $2) + 3) }
        !(($2 "  " root path) in intact) { print $1, path }
    ' - "$1"
}

# Passes those "ENTRY PATH" lines that NoExtract does not cover. Its last matching pattern decides.
without_no_extract() (
    set -f
    patterns=$(option NoExtract)
    while read -r entry path; do
        wanted=1
        for pattern in $patterns; do
            # shellcheck disable=SC2254 # a pattern
            case ${path#/} in ${pattern#!}) case $pattern in !*) wanted=1 ;; *) wanted= ;; esac ;; esac
        done
        [ -z "$wanted" ] || say "$entry $path"
    done
)

# Usage: lines_named_in_input FILE
# Reads lines that start with a name, and prints the file's lines that start with one of those.
lines_named_in_input() {
    awk '
        FILENAME == "-" { named[$1]; next }
        $1 in named
    ' - "$1"
}

# Usage: kinds_of_differing FOLDER/ SCRIPTS_FILE BACKUP_FILE RECORDS_FILE
# Reads "ENTRY PATH", and prints "KIND PATH" for judge_files. A path in the database's folder goes to SCRIPTS_FILE instead.
# The other files list the paths that pacman backs up, and the damaged records. With an entry's file list gone, nothing
# says which of its files are configuration, so all in /etc and the text files in /boot count as such.
kinds_of_differing() {
    awk -v local="$1" -v scripts="$2" '
        BEGIN { printf "" >scripts }
        FILENAME == ARGV[1] { backup["/" $0]; next }
        FILENAME == ARGV[2] { n = split($0, part, "/"); if (part[n] == "files") unlisted[part[n - 1]]; next }
        { path = substr($0, length($1) + 2) }
        index(path, local) == 1 { print path >scripts; next }
        { print (path in backup || $1 in unlisted && path ~ /^\/(etc\/|boot\/.*\.txt$)/ ? "config" : "other"), path }
    ' "$3" "$4" -
}
