#!/bin/sh
# Undoes what an update's scripts did to /etc, which no old package puts back. That is how most updates lock a device out.
# What changes after the installation is the owner's, and stays. In $STATE/rollout/settings:
#   wanted     The list of what a rollback is to leave
#   files/     Copies of those files, up to 1 MB each
#   granted    What getcap printed for the update's programs, since no package manager keeps an owner's capabilities
#   settled    The list as the installation left it. There is none while packages are changing.

# Prints "TYPE MODE OWNER SIZE TIME PATH". Accounts stay, since files may belong to them. The other files that are left out
# are generated, or are half of a database.
# shellcheck disable=SC2046 # one word for each path
__list_settings() {
    find /etc $(! __have __state_of_settings || __state_of_settings) -xdev -regextype posix-extended \( -name .git -o -name 'edgelab-*' \
        -o -name "*$__NEWLINE*" -o -regex '/etc/((passwd|group|g?shadow|sub[ug]id)-?|ld.so.cache|alternatives|selinux|pacman.d/gnupg)' \) -prune \
        -o -type d -printf 'd %m %U:%G 0 0 %p\n' -o \( -type f -o -type l \) -printf '%y %m %U:%G %s %T@ %p\n' 2>/dev/null | sort -k 6
}

# Usage: __paths_that_differ LIST LIST
__paths_that_differ() { sort "$1" "$2" | uniq -u | cut -d ' ' -f 6- | sort -u; }

# Usage: __entries_of PATHS_FILE yes | no
# Reads a list, and prints the entries whose paths are in the file, or those whose paths are not.
__entries_of() {
    awk -v wanted="$2" '
        FILENAME == ARGV[1] { named[$0]; next }
        (substr($0, index($0, "/")) in named ? "yes" : "no") == wanted
    ' "$1" -
}

# Reads a list. A file that has gone meanwhile is no failure.
__copy_settings() {
    awk '$1 != "d" && $4 <= 1048576' | cut -d ' ' -f 6- | xargs -r -d '\n' cp -a --remove-destination --parents -t "$STATE/rollout/settings/files"
    return 0
}

# A snapshot and a Nix generation have their own /etc.
# shellcheck disable=SC2046 # one word for each package
__keep_settings() {
    __have __files_of || return 0
    rm -rf "$STATE/rollout/settings" && mkdir -p "$STATE/rollout/settings/files" && __list_settings >"$WORK/settings-now" &&
        __copy_settings <"$WORK/settings-now" && __write_whole "$STATE/rollout/settings/wanted" <"$WORK/settings-now" || return
    __files_of $(__replaced_packages) | xargs -r -d '\n' getcap 2>/dev/null | __write_whole "$STATE/rollout/settings/granted"
}

# Prints "account UID" for each process, and "open PATH" for each file in /etc that is open for writing.
__accounts_and_files_in_use() { stat -c 'account %u' /proc/[0-9]*; find /proc/[0-9]*/fd -lname '/etc/*' -perm -u+w -printf 'open %l\n'; }

# Usage: __live_data IN_USE_FILE
# Reads a list. Prints the paths of the files that are a running service's data: those that belong to its own account, and
# those that it has open for writing, with their journals.
__live_data() {
    awk '
        FILENAME == ARGV[1] { if ($1 == "open") written[substr($0, 6)]; else runs[$2]; next }
        $1 != "f" { next }
        { path = substr($0, index($0, "/")); split($3, owner, ":"); database = path; sub(/-(wal|shm|journal)$/, "", database) }
        owner[1] == 0 { is_roots[path] }
        owner[1] in runs { is_services[path] }
        path in written || database in written { print path }
        END { for (path in is_services) if (!(path in is_roots)) print path }
    ' "$1" -
}

__has_kept_settings() { [ -e "$STATE/rollout/settings/wanted" ]; }

__note_settings_now() { ! __has_kept_settings || __list_settings | __write_whole "$STATE/rollout/settings/settled"; }

# If the job was ended while packages were changing, and the device ran on, nothing tells the owner's changes from theirs.
__forget_settings_if_out_of_date() {
    [ -n "$ROLLOUT_AT_BOOT" ] || [ -e "$STATE/rollout/settings/settled" ] || rm -rf "$STATE/rollout/settings"
}

# Before packages change again. What has changed since they last did becomes part of what a rollback is to leave.
__keep_later_settings() {
    kept=$STATE/rollout/settings
    [ -e "$kept/settled" ] || return 0
    __list_settings >"$WORK/settings-now"
    __paths_that_differ "$kept/settled" "$WORK/settings-now" >"$WORK/later"
    while IFS= read -r path; do [ -d "$path" ] || rm -rf "$kept/files$path"; done <"$WORK/later"
    __entries_of "$WORK/later" yes <"$WORK/settings-now" | tee "$WORK/wanted" | __copy_settings
    __entries_of "$WORK/later" no <"$kept/wanted" >>"$WORK/wanted"
    sort -k 6 "$WORK/wanted" | __write_whole "$kept/wanted" && rm "$kept/settled" && sync
}

# What it replaces or deletes is set aside first. Fails only if that does.
__restore_settings() {
    __has_kept_settings || return 0
    kept=$STATE/rollout/settings
    ! __have __forget_added_packages || __forget_added_packages >&2
    __list_settings >"$WORK/settings-now"
    __accounts_and_files_in_use >"$WORK/in-use" 2>/dev/null
    cat "$kept/wanted" "$WORK/settings-now" | __live_data "$WORK/in-use" >"$WORK/live"
    __paths_that_differ "$kept/wanted" "$WORK/settings-now" | __unseen_lines "$WORK/live" >"$WORK/changed"
    cut -d ' ' -f 6- "$kept/wanted" >"$WORK/wanted-paths"
    __entries_of "$WORK/changed" yes <"$WORK/settings-now" | tee "$WORK/outgoing" | while read -r type _ _ _ _ path; do
        [ "$type" != f ] || cmp -s "$path" "$kept/files$path" || __copy_aside "$path" || exit
    done 4>"$WORK/copies" || return
    sed 's/^aside //' "$WORK/copies" >>"$STATE/rollout/aside"
    __entries_of "$WORK/wanted-paths" no <"$WORK/outgoing" | tac | while read -r type _ _ _ _ path; do
        if [ "$type" = d ]; then rmdir --ignore-fail-on-non-empty "$path"; else rm -f "$path"; fi
    done
    __entries_of "$WORK/changed" yes <"$kept/wanted" | while read -r type mode owner _ _ path; do
        __put_back_setting "$path" "$type" "$mode" "$owner" || __say doing "warning: could not put back $path"
    done
    [ ! -f "$kept/granted" ] || while read -r path capabilities; do setcap "$capabilities" "$path" >&2; done <"$kept/granted"
    sync
}

# Usage: __put_back_setting PATH TYPE MODE OWNER
__put_back_setting() {
    if [ "$2" = d ]; then
        [ -L "$1" ] || { mkdir -p "$1" && chown "$4" "$1" && chmod "$3" "$1"; }
        return
    fi
    cp -aT --remove-destination "$kept/files$1" "$1.edgelab-new" && sync -f "${1%/*}" && mv -fT "$1.edgelab-new" "$1" && return
    rm -f "$1.edgelab-new"
    return 1
}

# Usage: __is_setting_as_before PATH
__is_setting_as_before() { [ -f "$1" ] && cmp -s "$1" "$STATE/rollout/settings/files$1"; }
