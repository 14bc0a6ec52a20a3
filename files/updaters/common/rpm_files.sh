#!/bin/sh
# Compares the installed files with the digests in an rpm database, and finds the packages that own them.

# Usage: rpm_examine_contents [PATTERN]
# Checks the files whose paths match, bar those of the packages in $WORK/superseded. $WORK/touched names the
# packages of the interrupted transaction. Leaves "NEVRA KIND DIGEST PATH" in $WORK/files.
# This stands in for rpm -V, which cannot check one tree against a database in another.
rpm_examine_contents() {
    rpm_query -qa --nodigest --nosignature --qf '%{INSTALLTIME} %{NAME}\n' | last_transaction >"$WORK/recent"
    rpm_query -qa --nodigest --nosignature \
        --qf '@ %{NEVRA} %{NAME}\n[%{FILESTATES} %{FILEFLAGS} %{FILEVERIFYFLAGS} %{FILEMODES} -%{FILEDIGESTS} %{FILENAMES}\n]' |
        rpm_files_to_check "${1:-.}" "$WORK/superseded" "$WORK/touched" "$WORK/recent" >"$WORK/files"
    rm -f "$WORK"/sums.*
    unproven contents <"$WORK/files" | rpm_split_digests "$WORK/sums." |
        while IFS= read -r path; do [ -e "$ROOT$path" ] || [ -L "$ROOT$path" ] || say "$path"; done >"$WORK/differing"
    for sums in "$WORK"/sums.*; do
        [ -f "$sums" ] || continue
        tool_works "${sums##*.}sum" --version || continue
        (cd "$ROOT/" && "${sums##*.}sum" --quiet -c "$sums" 2>/dev/null) |
            sed -n "s/: FAILED.*//; s/^'\\(.*\\)'\$/\\1/; s/^\\.//p" >>"$WORK/differing"
    done
    rpm_kinds_of "$WORK/differing" <"$WORK/files" | judge_files | remember_sound contents
}

# Usage: rpm_files_to_check PATTERN SUPERSEDED_FILE TOUCHED_FILE RECENT_FILE
# Reads "@ NEVRA NAME" for each package, then "STATE FLAGS VERIFY_FLAGS MODE -DIGEST PATH" for each of its files.
# Prints "NEVRA KIND DIGEST PATH" for the matching files that must exist. KIND is that of judge_files, and DIGEST is "-"
# if the content may change. The first file lists NEVRAs, and the other two list names.
rpm_files_to_check() {
    awk -v only="$1" '
        FILENAME == ARGV[1] { superseded[$1]; next }
        FILENAME == ARGV[2] { touched[$1]; next }
        FILENAME == ARGV[3] { recent[$1]; next }
        $1 == "@" { package = $2; kind = $3 in touched ? "touched" : $3 in recent ? "recent" : "other"; next }
        # Not installed or replaced; then the flags "missingok" and "ghost"; then folders.
        package in superseded || $1 != 0 || int($2 / 8) % 2 || int($2 / 64) % 2 || int($4 / 4096) == 4 { next }
        { path = substr($0, index($0, "/")) }
        { config = kind == "other" ? "config" : "recent_config" }
        path ~ only { print package, ($2 % 2 ? config : kind), ($3 % 2 && $5 != "-" ? substr($5, 2) : "-"), path }
    ' "$2" "$3" "$4" -
}

# Usage: rpm_split_digests PREFIX
# Reads "NEVRA KIND DIGEST PATH", and prints the paths that have no digest. Writes the others as "DIGEST  .PATH" to a
# file for each algorithm, such as PREFIXsha256.
rpm_split_digests() {
    awk -v to="$1" '
        { path = substr($0, index($0, "/")); size = length($3) }
        size == 1 { print path; next }
        { print $3 "  ." path >(to (size == 32 ? "md5" : size == 40 ? "sha1" : "sha" size * 4)) }
    '
}

# Usage: rpm_kinds_of PATHS_FILE
# Reads "NEVRA KIND DIGEST PATH", and prints "KIND PATH" for the paths in the file.
rpm_kinds_of() {
    awk '
        FILENAME == ARGV[1] { differs[$0]; next }
        { path = substr($0, index($0, "/")) }
        path in differs { print $2, path }
    ' "$1" -
}

# Reads paths, and prints the lines of $WORK/files for them.
rpm_owners() { rpm_lines_for_paths "$WORK/files"; }

# Usage: rpm_lines_for_paths FILE
# Reads paths, and prints the file's "NEVRA KIND DIGEST PATH" lines for them.
rpm_lines_for_paths() {
    awk '
        FILENAME == "-" { wanted[$0]; next }
        substr($0, index($0, "/")) in wanted
    ' - "$1"
}

# Usage: rpm_set_damage_aside NEVRA...
# rpm would keep a damaged configuration file as the user's. Other files stay until they are replaced.
rpm_set_damage_aside() {
    damaged_files | rpm_owners | while read -r owner kind _ path; do
        case " $* " in *" $owner "*) ;; *) continue ;; esac
        if [ "${kind#recent_}" = config ]; then set_aside "$ROOT$path"; elif [ -s "$ROOT$path" ]; then copy_aside "$ROOT$path"; fi
    done
}
