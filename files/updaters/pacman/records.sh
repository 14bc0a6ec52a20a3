#!/bin/sh
# Examines the entries of pacman's database.

# Leaves the damaged ones in $WORK/records.
examine_records() {
    { damaged_records; __changed_metadata | sed "s|^|$database/local/|"; } | sort -u | while read -r file; do
        name=$(say "${file%/*}" | split_names | cut -d ' ' -f 1)
        if grep -qxF "$name -" "$WORK/unfinished"; then continue; fi
        if [ -n "$IS_SELF_REPAIR" ] && ! grep -q "^$name " "$WORK/unfinished"; then
            note metadata_damaged "${file#"$ROOT"}" >&3
        else
            finding metadata_damaged "${file#"$ROOT"}" >&3 && say "$file"
        fi
    done 3>&1 >"$WORK/records"
}

# An entry changes with each installation, so its sum is the number of its lines, less those that say when and why.
metadata_sums() (
    [ -n "${database:-}" ] || read_config
    cd "$database/local" && printf '%s\n' ./*/desc ./*/files | xargs -d '\n' grep -saH '' | count_lasting_lines
)

# Reads "./ENTRY/MEMBER:LINE", and prints "metadata - COUNT ENTRY/MEMBER".
count_lasting_lines() {
    awk '
        { member = $0; sub(/\/(desc|files):.*/, "", member); rest = substr($0, length(member) + 2); split(rest, part, ":") }
        { member = substr(member, 3) "/" part[1]; line = substr(rest, length(part[1]) + 2); count[member] += 0 }
        line ~ /^%.*%$/ { is_lasting = line ~ /^%(NAME|VERSION|DEPENDS|PROVIDES|FILES|BACKUP)%$/; next }
        is_lasting && line != "" { count[member]++ }
        END { for (member in count) print "metadata", "-", count[member], member }
    '
}

# Usage: record_metadata NAMES_FILE RECORD
# An entry that a cut destroys takes with it why its package was installed.
record_metadata() {
    read_config
    grep -sl '^%REASON%' "$database"/local/*/desc | sed 's|/desc$||' | split_names | cut -d ' ' -f 1 >"$2/dependencies"
    packages | cut -d ' ' -f 1 >"$2/installed"
    [ -n "$BASELINE" ] || metadata_sums >"$2/metadata"
}

# Usage: settings_of NAMES_FILE
settings_of() {
    [ -n "${database:-}" ] || read_config
    packages | entries_named_in "$1" | while read -r entry; do
        sed -n 's|^\(.*\)	\([0-9a-f]*\)$|\2 /\1|p' "$database/local/$entry/files"
    done
}

damaged_records() {
    for entry in "$database"/local/*/; do
        [ -s "${entry}desc" ] || say "${entry}desc"
        [ -s "${entry}mtree" ] || say "${entry}mtree"
        # Only a package with no files has an empty list.
        [ -s "${entry}files" ] || { [ -f "${entry}files" ] && gzip -dc <"${entry}mtree" >"$WORK/mtree" &&
            ! grep -q '^\./[^.]' "$WORK/mtree"; } 2>/dev/null || say "${entry}files"
    done
    gzip -t "$database"/local/*/mtree 2>&1 | sed -n 's|^gzip: \(.*/mtree\): .*|\1|p' | grep -v '\*'
    __files_with_garbage "$database"/local/*/desc "$database"/local/*/files
    unended_records "$database"/local/*/desc "$database"/local/*/files 2>/dev/null
    duplicate_records "$database/local/" <"$WORK/installed"
}

# Usage: unended_records FILE...
# Prints those of the files that lack the blank line with which every section ends.
unended_records() {
    awk '
        FNR == 1 && last != "" { print file }
        { file = FILENAME; last = $0 }
        END { if (last != "") print file }
    ' /dev/null "$@"
}

# Usage: duplicate_records FOLDER/
# Reads "NAME VERSION". Where a name comes again, prints the paths of the desc files of both entries.
duplicate_records() {
    awk -v folder="$1" '
        { entry = folder $1 "-" $2 "/desc" }
        $1 in first { print first[$1]; print entry }
        { first[$1] = entry }
    '
}
