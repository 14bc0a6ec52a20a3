#!/bin/sh
# Puts back single files, and keeps the owner's changes through a reinstall.
#   $STATE/kept   Links to the owner's changed files, and in .deleted the paths of the deleted ones

# A reinstall would run the package's scripts, and overwrite its other files.
# The updater's extract_originals FOLDER reads paths, and puts each file under the folder as its package has it.
repair_restore_files() {
    originals=$STATE/fetched/originals
    rm -rf "$originals" && mkdir -p "$originals" && chmod 700 "$originals" || return
    __restore_saved_settings
    sed -n '/^evidence outgoing /d; s/^evidence //p' "$WORK/examination" | while read -r evidence path; do
        { [ "$evidence" != requested ] && [ -f "$RECORD/files$path" ]; } || __say "$evidence $path"
    done >"$WORK/restorable"
    [ ! -s "$WORK/restorable" ] || cut -d ' ' -f 2- "$WORK/restorable" | extract_originals "$originals"
    while read -r evidence path; do
        original=$originals$path
        [ -e "$original" ] || [ -L "$original" ] || continue
        [ "$evidence" != needed ] || ! __is_another_build "$ROOT$path" "$(wc -c <"$original")" || continue
        __replace_file "$path" "$original"
    done <"$WORK/restorable"
    rm -rf "$STATE/fetched"
}

# A file that its owner had changed gets its own bytes back, and never the package's.
__restore_saved_settings() {
    sed -n '/^evidence requested /d; s/^evidence [a-z]* //p' "$WORK/examination" | while IFS= read -r path; do
        [ ! -f "$RECORD/files$path" ] || __replace_file "$path" "$RECORD/files$path" || exit
    done
}

# Usage: __replace_file PATH SOURCE
# The file keeps its owner, mode and labels, which an override or a script may have set.
__replace_file() {
    target=$ROOT$1
    if [ -d "$2" ] && [ ! -L "$2" ]; then
        mkdir -p "$target" && chown --reference="$2" "$target" && chmod --reference="$2" "$target"
        return
    fi
    [ ! -d "$target" ] || [ -L "$target" ] || __refuse "$1 is a folder now; move it away, and run this again" || return
    __copy_aside "$target" && mkdir -p "${target%/*}" && cp -a --remove-destination "$2" "$target.edgelab-new" || return
    if [ -f "$target" ] && [ ! -L "$target" ] && [ ! -L "$2" ]; then
        cp --attributes-only --preserve=mode,ownership,xattr "$target" "$target.edgelab-new"
    fi
    __put_in_place "$target" || return
    ! __is_live || ! __have restorecon || restorecon "$target"
    __say replaced "$1" >&4
}

# Before a transaction is finished, which replaces these files with those of its new versions.
__copy_outgoing_aside() {
    sed -n 's/^evidence outgoing //p' "$WORK/examination" | while IFS= read -r path; do
        [ ! -s "$ROOT$path" ] || [ -e "$ASIDE$path" ] || __copy_aside "$ROOT$path" || exit
    done
}

# Usage: __extracts_as_elf PATH
# A was_elf for the updaters whose database does not know. It downloads into a temporary folder, and writes nowhere else.
__extracts_as_elf() (
    LOOKING=$(mktemp -d) && chmod 755 "$LOOKING" && mkdir -m 700 "$LOOKING/tree" || exit
    trap 'rm -rf "$LOOKING"' EXIT
    __say "$1" | extract_originals "$LOOKING/tree"
    __is_elf "$LOOKING/tree$1"
)

# Usage: __is_owners_version PATH
# True if the file is as its owner had it before this repair.
# shellcheck disable=SC3013 # every sh has -ef
__is_owners_version() {
    if [ -L "$STATE/kept$1" ]; then
        [ "$(readlink "$STATE/kept$1")" = "$(readlink "$ROOT$1")" ]
    elif [ -f "$STATE/kept$1" ]; then
        [ "$STATE/kept$1" -ef "$ROOT$1" ] || { cmp -s "$STATE/kept$1" "$ROOT$1" && [ "$(stat -c %a "$STATE/kept$1")" = "$(stat -c %a "$ROOT$1")" ]; }
    else
        [ -f "$STATE/kept/.deleted" ] && [ ! -e "$ROOT$1" ] && grep -qxF "$1" "$STATE/kept/.deleted"
    fi
}

# Usage: __details_of_notes CODE...
__details_of_notes() {
    for code; do
        sed -n "s/^note $code //p" "$WORK/examination"
        __from_baseline "known $code"
    done
}

# Usage: __keeping_changes COMMAND...
# Runs a command that overwrites the paths in $WORK/overwritten, and then redoes the owner's changes to them.
__keeping_changes() {
    __forget_changes && __keep_changes || return
    "$@"
    reinstall_status=$?
    repair_restore_changes || return
    return "$reinstall_status"
}

# A hard link loses nothing that an application writes to its open file meanwhile.
__keep_changes() {
    { { __details_of_notes file_changed file_empty file_zeroed; cat "$WORK/unverified" 2>/dev/null; } | grep -xFf "$WORK/overwritten"; __owners_boot_files; } |
        while IFS= read -r file; do if [ -f "$ROOT$file" ] || [ -L "$ROOT$file" ]; then __say "$file"; fi; done >"$WORK/changed"
    { __details_of_notes file_missing | grep -xFf "$WORK/overwritten"; __details_of_notes boot_file | sed -n 's/ is missing$//p'; } |
        while IFS= read -r file; do [ -e "$ROOT$file" ] || __say "$file"; done >"$WORK/deleted"
    [ -s "$WORK/changed" ] || [ -s "$WORK/deleted" ] || return 0
    mkdir -p "$STATE/kept" && chmod 700 "$STATE/kept" && cp "$WORK/deleted" "$STATE/kept/.deleted" || return
    while IFS= read -r file; do
        mkdir -p "$STATE/kept${file%/*}" && __link_or_copy "$ROOT$file" "$STATE/kept$file" || return
    done <"$WORK/changed"
    __record_intent changes_kept "${STATE#"$ROOT"}/kept"
}

# A kernel without its modules must go, and its initramfs with it.
__owners_boot_files() {
    __details_of_notes boot_file | while read -r path _; do
        case $(__details_of_findings modules_missing):${path##*/} in
        ?*:kernel* | ?*:vmlinu* | ?*:initr*) __copy_aside "$ROOT$path" ;;
        *) __say "$path" ;;
        esac
    done
}

# The boot loader's files are overwritten in place, which would change a link too.
__link_or_copy() { case $1 in "$ROOT"/boot/*) false ;; *) ln -fP "$1" "$2" 2>/dev/null ;; esac || cp -a --remove-destination "$1" "$2"; }

# Prints the paths of the kept files that differ from the files in their place.
__replaced_changes() {
    [ ! -d "$STATE/kept" ] || find "$STATE/kept" ! -type d ! -name .deleted -printf '/%P\n' | while IFS= read -r file; do
        __is_owners_version "$file" || __say "$file"
    done
}

repair_restore_changes() {
    [ -n "$(__open_intents changes_kept)" ] || return 0
    __replaced_changes | while IFS= read -r file; do
        __copy_aside "$ROOT$file" && __link_or_copy "$STATE/kept$file" "$ROOT$file.edgelab-new" && __put_in_place "$ROOT$file" || exit
    done || return
    sort -r "$STATE/kept/.deleted" | while IFS= read -r file; do
        if [ -d "$ROOT$file" ] && [ ! -L "$ROOT$file" ]; then rmdir "$ROOT$file" || :; else __set_aside "$ROOT$file" || exit; fi
    done || return
    __clear_intent changes_kept "$(__open_intents changes_kept)" && rm -rf "$STATE/kept"
}

# A kept file that is the only one left, as after an upgrade of its package, is set aside first.
__forget_changes() {
    [ -d "$STATE/kept" ] || return 0
    [ -z "$(__open_intents changes_kept)" ] || return 1
    __replaced_changes | while IFS= read -r file; do __copy_aside "$STATE/kept$file" "$file" || exit; done && rm -rf "$STATE/kept"
}
