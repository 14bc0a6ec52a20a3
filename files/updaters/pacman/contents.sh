#!/bin/sh
# Compares the installed files with pacman's checksums.

# Also lists "ENTRY PATH" for each file that differs.
examine_contents() {
    expected_files | unproven contents >"$WORK/expected"
    {
        sed -n "s|^[^ ]* [0-9a-f]\\{64\\} |$ROOT|p" "$WORK/expected" | xargs -r -d '\n' sha256sum -z 2>/dev/null | tr '\000' '\n'
        sed -n "s|^[^ ]* link |$ROOT|p" "$WORK/expected" | while IFS= read -r path; do [ ! -L "$path" ] || say "link  $path"; done
    } | unlike_expected "$WORK/expected" "$ROOT" | extracted >"$WORK/differing"
    grep -ash "$(printf '\t')" "$database"/local/*/files | cut -f 1 >"$WORK/backup"
    kinds_of_differing "${database#"$ROOT"}/local/" "$WORK/scripts" "$WORK/backup" "$WORK/unfinished" "$WORK/records" \
        "$WORK/recent" <"$WORK/differing" | while read -r kind path; do
        # With its list gone, nothing says which of a package's files are configuration.
        case $kind:$path in
        unlisted_touched:/etc/* | unlisted_touched:/boot/*.txt) [ ! -e "$ROOT$path" ] || kind=recent_config ;;
        unlisted_*:/etc/* | unlisted_*:/boot/*.txt) kind=recent_config ;;
        esac
        say "${kind#unlisted_} $path"
    done | judge_files | remember_sound contents
    cat "$WORK/scripts"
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
extracted() (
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

# Usage: kinds_of_differing FOLDER/ SCRIPTS_FILE BACKUP_FILE UNFINISHED_FILE RECORDS_FILE RECENT_FILE
# Reads "ENTRY PATH", and prints "KIND PATH" for judge_files. KIND starts with "unlisted_" if the entry's file list is
# among the damaged records. For a path in the database's folder, it writes a finding to SCRIPTS_FILE instead.
# The other files list the paths that pacman backs up, the interrupted packages, the damaged records and the recent entries.
kinds_of_differing() {
    awk -v local="$1" -v scripts="$2" '
        BEGIN { printf "" >scripts }
        FILENAME == ARGV[1] { backup["/" $0]; next }
        FILENAME == ARGV[2] { touched[$1]; next }
        FILENAME == ARGV[3] { n = split($0, part, "/"); if (part[n] == "files") unlisted[part[n - 1]]; next }
        FILENAME == ARGV[4] { recent[$1]; next }
        {
            path = substr($0, length($1) + 2); name = $1; sub(/-[^-]*-[^-]*$/, "", name)
            kind = name in touched ? "touched" : $1 in recent ? "recent" : "other"
            if (index(path, local) == 1) print "finding metadata_damaged", path >scripts
            else if (path in backup) print (kind == "other" ? "config" : "recent_config"), path
            else print ($1 in unlisted ? "unlisted_" : "") kind, path
        }
    ' "$3" "$4" "$5" "$6" -
}
