#!/bin/sh
# Decides, for each file that differs from its package, whether there is evidence of damage. Without evidence the
# difference is a note, and no repair touches the file. docs/findings.md has the rule.
# Each finding is followed by "evidence WORD PATH", where the word is one of:
#   requested     recover_restore names the file
#   outgoing      An interrupted transaction has yet to replace it
#   interrupted   An interrupted transaction wrote it, and nobody has written it since
#   recorded      It held settings before the interrupted transaction, and that transaction wiped them
#   baseline      It was intact at the trial's baseline
#   unusable      It is a program or a library that cannot be loaded
#   needed        The package manager, the boot or the login fails without it
# An updater lists its interrupted transaction's files in $WORK/interrupted, as "ROLE FROM TO PATH". The role is
# "outgoing", "installed", or "leaving" for a package that is being removed. An installed file was written between the
# times FROM and TO, in milliseconds.

# Reads "config PATH" for a configuration file that differs from its package, and "other PATH" for any other file.
judge_files() {
    : >>"$WORK/interrupted"
    with_roles "$WORK/interrupted" | judge_files_with_roles
}

judge_files_with_roles() {
    while read -r kind role from to path; do
        file=$ROOT$path
        if [ "$role" = leaving ]; then
            continue
        elif [ ! -e "$file" ] && [ ! -L "$file" ]; then
            # Small images leave out thousands of these, and a baseline would have to list them all.
            case ${BASELINE:+$path} in /usr/share/doc/* | /usr/share/man/* | /usr/share/info/* | /usr/share/locale/*) continue ;; esac
            code=file_missing
        elif [ -L "$file" ] || [ ! -f "$file" ]; then
            code=file_changed
        elif [ ! -s "$file" ]; then
            code=file_empty
        elif is_zeroed "$file"; then
            code=file_zeroed
        else
            code=file_changed
        fi
        if find_evidence; then finding "$code" "$path" && say evidence "$evidence" "$path"; else note "$code" "$path"; fi
    done
}

# Usage: with_roles INTERRUPTED_FILE
# Reads "KIND PATH", and prints "KIND ROLE FROM TO PATH". A path's first line in the file counts, and "none" is no role.
with_roles() {
    awk '
        { path = substr($0, index($0, "/")) }
        FILENAME == ARGV[1] { if (!(path in role)) role[path] = $1 " " $2 " " $3; next }
        { print $1, (path in role ? role[path] : "none 0 0"), path }
    ' "$1" -
}

# Sets $evidence for the file that judge_files_with_roles has in hand, or fails.
find_evidence() {
    evidence=requested && is_requested "$path" && return
    is_kept "$path" && return 1
    evidence=recorded && is_wiped_setting "$path" && return
    evidence=baseline && [ -n "$BASELINE" ] && return
    evidence=$(earlier_evidence "$path") && return
    evidence=interrupted && was_put_back "$file" && return
    if [ "$kind" = config ]; then
        [ "$role" != none ] && was_config_being_written && return
        # A typing mistake can stop a package manager too, and is its owner's to mend.
        evidence=needed && [ -z "$IS_SELF_REPAIR" ] && is_listed "$path" blamed && { is_blank "$file" || [ -n "$(garbled "$file")" ]; }
        return
    fi
    case $role in
    outgoing) evidence=outgoing && return ;;
    installed) is_as_transaction_left_it && return ;;
    none) [ -z "$IS_SELF_REPAIR" ] || return 1 ;;
    esac
    evidence=unusable && is_unusable_program "$path" && return
    evidence=needed
    is_listed "$path" blamed || { is_listed "$path" needed && { [ "$code" = file_missing ] || is_blank "$file"; }; }
}

is_requested() { case $NEWLINE$RESTORE$NEWLINE in *"$NEWLINE$1$NEWLINE"*) ;; *) return 1 ;; esac }

# A package manager gives each file that it unpacks the package's own, older time. A write in place replaces that time.
is_as_transaction_left_it() {
    read_times "$file"
    [ "$born" -le "$to" ] && { [ "$modified" -le "$to" ] || [ "$modified" -le "$(interruption_time)" ]; } || return 1
    [ "$code" != file_changed ] || [ "$modified" -lt "$born" ]
}

# pacman and rpm write a configuration file only if it is absent, or its owner has not changed it.
was_config_being_written() {
    [ "$from" != 0 ] || return 1
    if [ "$code" = file_missing ]; then
        evidence=outgoing && [ "$role" = outgoing ]
        return
    fi
    read_times "$file"
    is_blank "$file" && [ "$born" -ge "$from" ] && [ "$born" -le "$to" ] && [ "$modified" -le "$born" ]
}

# Owners do empty scripts, and do install programs of their own. Nobody means to have one that cannot be loaded.
is_unusable_program() {
    case $1 in /etc/*) return 1 ;; esac
    [ -f "$ROOT$1" ] && [ ! -L "$ROOT$1" ] || return 1
    ! is_truncated_elf "$ROOT$1" || return 0
    case ${1##*/} in
    lib*.so.*[!0-9.]*) return 1 ;;
    lib*.so.[0-9]*) ! is_elf "$ROOT$1" && return ;;
    # It may always have been a linker script.
    *.so) ! is_elf "$ROOT$1" && was_packaged_as_elf "$1" && return ;;
    *) [ -x "$ROOT$1" ] && is_blank "$ROOT$1" && was_packaged_as_elf "$1" && return ;;
    esac
    return 1
}

# The updater's was_elf may have to download the package, so it is asked once for each file.
was_packaged_as_elf() {
    if ! grep -qsxF -e "yes $1" -e "no $1" "$WORK/was-elf"; then
        if have was_elf && was_elf "$1" </dev/null >/dev/null 2>&1 4>&1; then say "yes $1"; else say "no $1"; fi >>"$WORK/was-elf"
    fi
    grep -qxF "yes $1" "$WORK/was-elf"
}

damaged_files() { found file_missing file_empty file_zeroed file_changed; }

# Usage: examine_settings FILE...
# For a package manager's settings and sources, which it may read past in silence, and which no package need own.
examine_settings() { garbled "$@" | sed "s|^$ROOT|finding settings_damaged |"; }

# Usage: suspect CODE DETAIL
# For what is damage in a trial, and may otherwise be the owner's choice.
suspect() { if [ -n "$BASELINE" ]; then finding "$@"; else note "$@"; fi; }
