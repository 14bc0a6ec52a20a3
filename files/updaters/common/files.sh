#!/bin/sh
# Decides, for each file that differs from its package, whether there is evidence of damage. Without evidence the
# difference is a note, and no repair touches the file. docs/reference/findings.md has the rule.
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
__judge_files() {
    : >>"$WORK/interrupted"
    __with_roles "$WORK/interrupted" | __judge_files_with_roles
}

__judge_files_with_roles() {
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
        elif __is_zeroed "$file"; then
            code=file_zeroed
        else
            code=file_changed
        fi
        if __find_evidence; then __finding "$code" "$path" && __say evidence "$evidence" "$path"; else __note "$code" "$path"; fi
    done
}

# Usage: __with_roles INTERRUPTED_FILE
# Reads "KIND PATH", and prints "KIND ROLE FROM TO PATH". A path's first line in the file counts, and "none" is no role.
__with_roles() {
    awk '
        { path = substr($0, index($0, "/")) }
        FILENAME == ARGV[1] { if (!(path in role)) role[path] = $1 " " $2 " " $3; next }
        { print $1, (path in role ? role[path] : "none 0 0"), path }
    ' "$1" -
}

# Sets $evidence for the file that __judge_files_with_roles is judging, or fails.
__find_evidence() {
    evidence=requested && __is_requested "$path" && return
    __is_owners_version "$path" && return 1
    evidence=recorded && __is_wiped_setting "$path" && return
    evidence=baseline && [ -n "$BASELINE" ] && return
    evidence=$(__earlier_evidence "$path") && return
    evidence=interrupted && __was_restored_by_rescue "$file" && return
    if [ "$kind" = config ]; then
        [ "$role" != none ] && __was_config_being_written && return
        # A typing mistake can stop a package manager too, and is its owner's to mend.
        evidence=needed && [ -z "$IS_SELF_REPAIR" ] && __is_listed "$path" blamed && { __is_blank "$file" || __has_garbage "$file"; }
        return
    fi
    case $role in
    outgoing) evidence=outgoing && return ;;
    installed) __is_as_transaction_left_it && return ;;
    none) [ -z "$IS_SELF_REPAIR" ] || return 1 ;;
    esac
    evidence=unusable && __is_unusable_program "$path" && return
    evidence=needed
    __is_listed "$path" blamed || { __is_listed "$path" needed && { [ "$code" = file_missing ] || __is_blank "$file"; }; }
}

__is_requested() { case $__NEWLINE$RESTORE$__NEWLINE in *"$__NEWLINE$1$__NEWLINE"*) ;; *) return 1 ;; esac }

# A package manager gives each file that it unpacks the package's own, older time. A write in place replaces that time.
__is_as_transaction_left_it() {
    __read_times "$file"
    [ "$born" -le "$to" ] && { [ "$modified" -le "$to" ] || [ "$modified" -le "$(__interruption_time)" ]; } || return 1
    [ "$code" != file_changed ] || [ "$modified" -lt "$born" ]
}

# pacman and rpm write a configuration file only if it is absent, or its owner has not changed it.
__was_config_being_written() {
    [ "$from" != 0 ] || return 1
    if [ "$code" = file_missing ]; then
        evidence=outgoing && [ "$role" = outgoing ]
        return
    fi
    __read_times "$file"
    __is_blank "$file" && [ "$born" -ge "$from" ] && [ "$born" -le "$to" ] && [ "$modified" -le "$born" ]
}

# Owners do empty scripts, and do install programs of their own. Nobody means to have one that cannot be loaded.
__is_unusable_program() {
    case $1 in /etc/*) return 1 ;; esac
    [ -f "$ROOT$1" ] && [ ! -L "$ROOT$1" ] || return 1
    ! __is_truncated_elf "$ROOT$1" || return 0
    case ${1##*/} in
    lib*.so.*[!0-9.]*) return 1 ;;
    lib*.so.[0-9]*) ! __is_elf "$ROOT$1" && return ;;
    # It may always have been a linker script.
    *.so) ! __is_elf "$ROOT$1" && __was_packaged_as_elf "$1" && return ;;
    *) [ -x "$ROOT$1" ] && __is_blank "$ROOT$1" && __was_packaged_as_elf "$1" && return ;;
    esac
    return 1
}

# The updater's was_elf may have to download the package, so it is asked once for each file.
__was_packaged_as_elf() {
    if ! grep -qsxF -e "yes $1" -e "no $1" "$WORK/was-elf"; then
        if __have was_elf && was_elf "$1" </dev/null >/dev/null 2>&1 4>&1; then __say "yes $1"; else __say "no $1"; fi >>"$WORK/was-elf"
    fi
    grep -qxF "yes $1" "$WORK/was-elf"
}

__damaged_files() { __details_of_findings file_missing file_empty file_zeroed file_changed; }

# Usage: __examine_settings FILE...
# For a package manager's settings and sources, which it may read past in silence, and which no package need own.
__examine_settings() { __report_each settings_damaged __files_with_garbage "$@"; }

# Usage: __finding_in_trial_else_note CODE DETAIL
# For what is damage in a trial, and may otherwise be the owner's choice.
__finding_in_trial_else_note() { if [ -n "$BASELINE" ]; then __finding "$@"; else __note "$@"; fi; }
