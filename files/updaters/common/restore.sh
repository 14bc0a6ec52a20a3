#!/bin/sh
# Puts back single files, and keeps the owner's changes through a reinstall.
#   $STATE/kept   Links to the owner's changed files, and in .deleted the paths of the deleted ones

# A reinstall would run the package's scripts, and overwrite its other files.
# The updater's extract_originals FOLDER reads paths, and puts each file under the folder as its package has it.
repair_restore_files() {
    originals=$STATE/fetched/originals
    rm -rf "$originals" && mkdir -p "$originals" && chmod 700 "$originals" || return
    restore_saved_settings
    sed -n '/^evidence outgoing /d; s/^evidence //p' "$WORK/examination" | while read -r evidence path; do
        { [ "$evidence" != requested ] && [ -f "$RECORD/files$path" ]; } || say "$evidence $path"
    done >"$WORK/restorable"
    [ ! -s "$WORK/restorable" ] || cut -d ' ' -f 2- "$WORK/restorable" | extract_originals "$originals"
    while read -r evidence path; do
        original=$originals$path
        [ -e "$original" ] || [ -L "$original" ] || continue
        [ "$evidence" != needed ] || ! is_another_build "$ROOT$path" "$(wc -c <"$original")" || continue
        replace_file "$path" "$original"
    done <"$WORK/restorable"
    rm -rf "$STATE/fetched"
}

# A file that its owner had changed gets its own bytes back, and never the package's.
restore_saved_settings() {
    sed -n '/^evidence requested /d; s/^evidence [a-z]* //p' "$WORK/examination" | while IFS= read -r path; do
        [ ! -f "$RECORD/files$path" ] || replace_file "$path" "$RECORD/files$path" || exit
    done
}

# Usage: replace_file PATH SOURCE
# The file keeps its owner, mode and labels, which an override or a script may have set.
replace_file() {
    target=$ROOT$1
    if [ -d "$2" ] && [ ! -L "$2" ]; then
        mkdir -p "$target" && chown --reference="$2" "$target" && chmod --reference="$2" "$target"
        return
    fi
    [ ! -d "$target" ] || [ -L "$target" ] || refuse "$1 is a folder now; move it away, and run this again" || return
    copy_aside "$target" && mkdir -p "${target%/*}" && cp -a --remove-destination "$2" "$target.edgelab-new" || return
    if [ -f "$target" ] && [ ! -L "$target" ] && [ ! -L "$2" ]; then
        cp --attributes-only --preserve=mode,ownership,xattr "$target" "$target.edgelab-new"
    fi
    put_in_place "$target" || return
    ! is_live || ! have restorecon || restorecon "$target"
    say replaced "$1" >&4
}

# Before a transaction is finished, which replaces these files with those of its new versions.
copy_outgoing_aside() {
    sed -n 's/^evidence outgoing //p' "$WORK/examination" | while IFS= read -r path; do
        [ ! -s "$ROOT$path" ] || [ -e "$ASIDE$path" ] || copy_aside "$ROOT$path" || exit
    done
}

# Usage: extracts_as_elf PATH
# A was_elf for the updaters whose database does not know. It downloads into a temporary folder, and writes nowhere else.
extracts_as_elf() (
    LOOKING=$(mktemp -d) && chmod 755 "$LOOKING" && mkdir -m 700 "$LOOKING/tree" || exit
    trap 'rm -rf "$LOOKING"' EXIT
    say "$1" | extract_originals "$LOOKING/tree"
    is_elf "$LOOKING/tree$1"
)

# Usage: is_kept PATH
# True if the file is as its owner had it before this repair.
# shellcheck disable=SC3013 # every sh has -ef
is_kept() {
    if [ -L "$STATE/kept$1" ]; then
        [ "$(readlink "$STATE/kept$1")" = "$(readlink "$ROOT$1")" ]
    elif [ -f "$STATE/kept$1" ]; then
        [ "$STATE/kept$1" -ef "$ROOT$1" ] || { cmp -s "$STATE/kept$1" "$ROOT$1" && [ "$(stat -c %a "$STATE/kept$1")" = "$(stat -c %a "$ROOT$1")" ]; }
    else
        [ -f "$STATE/kept/.deleted" ] && [ ! -e "$ROOT$1" ] && grep -qxF "$1" "$STATE/kept/.deleted"
    fi
}

# Usage: left_alone CODE...
left_alone() {
    for code; do
        sed -n "s/^note $code //p" "$WORK/examination"
        from_baseline "known $code"
    done
}

# Usage: keeping_changes COMMAND...
# Runs a command that overwrites the paths in $WORK/overwritten, and then redoes the owner's changes to them.
keeping_changes() {
    forget_changes && keep_changes || return
    "$@"
    reinstall_status=$?
    repair_restore_changes || return
    return "$reinstall_status"
}

# A hard link loses nothing that an application writes to its open file meanwhile.
keep_changes() {
    { { left_alone file_changed file_empty file_zeroed; cat "$WORK/unverified" 2>/dev/null; } | grep -xFf "$WORK/overwritten"; owners_boot_files; } |
        while IFS= read -r file; do if [ -f "$ROOT$file" ] || [ -L "$ROOT$file" ]; then say "$file"; fi; done >"$WORK/changed"
    { left_alone file_missing | grep -xFf "$WORK/overwritten"; left_alone boot_file | sed -n 's/ is missing$//p'; } |
        while IFS= read -r file; do [ -e "$ROOT$file" ] || say "$file"; done >"$WORK/deleted"
    [ -s "$WORK/changed" ] || [ -s "$WORK/deleted" ] || return 0
    mkdir -p "$STATE/kept" && chmod 700 "$STATE/kept" && cp "$WORK/deleted" "$STATE/kept/.deleted" || return
    while IFS= read -r file; do
        mkdir -p "$STATE/kept${file%/*}" && link_or_copy "$ROOT$file" "$STATE/kept$file" || return
    done <"$WORK/changed"
    intend changes_kept "${STATE#"$ROOT"}/kept"
}

# A kernel without its modules must go, and its initramfs with it.
owners_boot_files() {
    left_alone boot_file | while read -r path _; do
        case $(found modules_missing):${path##*/} in
        ?*:kernel* | ?*:vmlinu* | ?*:initr*) copy_aside "$ROOT$path" ;;
        *) say "$path" ;;
        esac
    done
}

# The boot loader's files are overwritten in place, which would change a link too.
link_or_copy() { case $1 in "$ROOT"/boot/*) false ;; *) ln -fP "$1" "$2" 2>/dev/null ;; esac || cp -a --remove-destination "$1" "$2"; }

# Prints the paths of the kept files that differ from the files in their place.
replaced_changes() {
    [ ! -d "$STATE/kept" ] || find "$STATE/kept" ! -type d ! -name .deleted -printf '/%P\n' | while IFS= read -r file; do
        is_kept "$file" || say "$file"
    done
}

repair_restore_changes() {
    [ -n "$(intended changes_kept)" ] || return 0
    replaced_changes | while IFS= read -r file; do
        copy_aside "$ROOT$file" && link_or_copy "$STATE/kept$file" "$ROOT$file.edgelab-new" && put_in_place "$ROOT$file" || exit
    done || return
    sort -r "$STATE/kept/.deleted" | while IFS= read -r file; do
        if [ -d "$ROOT$file" ] && [ ! -L "$ROOT$file" ]; then rmdir "$ROOT$file" || :; else set_aside "$ROOT$file" || exit; fi
    done || return
    fulfil changes_kept "$(intended changes_kept)" && rm -rf "$STATE/kept"
}

# A kept file that is the only one left, as after an upgrade of its package, is set aside first.
forget_changes() {
    [ -d "$STATE/kept" ] || return 0
    [ -z "$(intended changes_kept)" ] || return 1
    replaced_changes | while IFS= read -r file; do copy_aside "$STATE/kept$file" "$file" || exit; done && rm -rf "$STATE/kept"
}
