#!/bin/sh
# Compares the installed files with the digests in an rpm database, and finds the packages that own them.

# Usage: __rpm_examine_contents [PATTERN]
# Checks the files whose paths match, bar those of the packages in $WORK/superseded. Leaves "NEVRA KIND DIGEST PATH" in
# $WORK/files. This stands in for rpm -V, which cannot check one tree against a database in another.
__rpm_examine_contents() {
    __rpm_query -qa --nodigest --nosignature \
        --qf '@ %{NEVRA}\n[%{FILESTATES} %{FILEFLAGS} %{FILEVERIFYFLAGS} %{FILEMODES} -%{FILEDIGESTS} %{FILENAMES}\n]' |
        __rpm_files_to_check "${1:-.}" "$WORK/superseded" >"$WORK/files"
    rm -f "$WORK"/sums.*
    __unproven contents <"$WORK/files" | __rpm_split_digests "$WORK/sums." |
        while IFS= read -r path; do [ -e "$ROOT$path" ] || [ -L "$ROOT$path" ] || __say "$path"; done >"$WORK/differing"
    for sums in "$WORK"/sums.*; do
        [ -f "$sums" ] || continue
        __tool_works "${sums##*.}sum" --version || continue
        (cd "$ROOT/" && "${sums##*.}sum" --quiet -c "$sums" 2>/dev/null) |
            sed -n "s/: FAILED.*//; s/^'\\(.*\\)'\$/\\1/; s/^\\.//p" >>"$WORK/differing"
    done
    __rpm_owners <"$WORK/differing" | cut -d ' ' -f 2,4- | __judge_files | __remember_sound contents
}

# Usage: __rpm_files_to_check PATTERN SUPERSEDED_FILE
# Reads "@ NEVRA" for each package, then "STATE FLAGS VERIFY_FLAGS MODE -DIGEST PATH" for each of its files.
# Prints "NEVRA KIND DIGEST PATH" for the matching files that must exist. KIND is that of judge_files, and DIGEST is "-"
# if the content may change. The file lists NEVRAs.
__rpm_files_to_check() {
    awk -v only="$1" '
        FILENAME == ARGV[1] { superseded[$1]; next }
        $1 == "@" { package = $2; next }
        # Not installed or replaced; then the flags "missingok" and "ghost"; then folders.
        package in superseded || $1 != 0 || int($2 / 8) % 2 || int($2 / 64) % 2 || int($4 / 4096) == 4 { next }
        { path = substr($0, index($0, "/")) }
        path ~ only { print package, ($2 % 2 ? "config" : "other"), ($3 % 2 && $5 != "-" ? substr($5, 2) : "-"), path }
    ' "$2" -
}

# rpm records the class of each file.
__rpm_was_elf() {
    __rpm_query -q --qf '[%{FILECOLORS} %{FILENAMES}\n]' "$(__say "$1" | __rpm_owners | cut -d ' ' -f 1)" | grep -qxF -e "1 $1" -e "2 $1"
}

# Usage: __rpm_split_digests PREFIX
# Reads "NEVRA KIND DIGEST PATH", and prints the paths that have no digest. Writes the others as "DIGEST  .PATH" to a
# file for each algorithm, such as PREFIXsha256.
__rpm_split_digests() {
    awk -v to="$1" '
        { path = substr($0, index($0, "/")); size = length($3) }
        size == 1 { print path; next }
        { print $3 "  ." path >(to (size == 32 ? "md5" : size == 40 ? "sha1" : "sha" size * 4)) }
    '
}

# Reads paths, and prints the lines of $WORK/files for them.
__rpm_owners() { __rpm_lines_for_paths "$WORK/files"; }

# Usage: __rpm_lines_for_paths FILE
# Reads paths, and prints the file's "NEVRA KIND DIGEST PATH" lines for them.
__rpm_lines_for_paths() {
    awk '
        FILENAME == "-" { wanted[$0]; next }
        substr($0, index($0, "/")) in wanted
    ' - "$1"
}
