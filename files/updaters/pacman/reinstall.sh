#!/bin/sh
# Installs packages again with pacman, in one transaction.

# Reads "NAME VERSION", and installs all in one transaction, so that their hooks run.
reinstall() {
    versions_to_install >"$WORK/wanted"
    [ -s "$WORK/wanted" ] || return 1
    [ -n "$FROZEN" ] || { download; download_from_new_lists; }
    # Only the package's own checksums show what its owner has changed, where its entry has lost them.
    if grep -q '/mtree$' "$WORK/records"; then (verb_examine) >&4 && __remember_evidence; fi
    : >"$WORK/overwritten"
    set --
    : >"$WORK/ready"
    absent=
    while read -r name version; do
        if file=$(package_at_hand "$name" "$version"); then
            set -- "$@" "${file#"$ROOT"}" && say "$name $version" >>"$WORK/ready"
            sed 's|^|/|; s|\\\\|\\|g' "$WORK/members" >>"$WORK/overwritten"
        elif [ -n "$UPGRADE" ]; then
            absent="$absent $name" && say "$name $version" >>"$WORK/ready"
        else
            refuse "no copy of $name $version can be had; put one in ${caches%%[[:space:]]*}, or allow upgrades"
        fi
    done <"$WORK/wanted"
    [ -s "$WORK/ready" ] && save_unfinished "$WORK/ready" && intend_reasons && clear_obstacles_to_reinstall || return
    cat "$WORK/unfinished" >>"$WORK/reinstalled"
    # Half an upgrade is unsupported, so a newer version comes with all the others.
    # shellcheck disable=SC2086 # one word for each package
    if [ -z "$absent" ]; then
        # A package whose dependency its owner has left out must be installed without it again.
        if __details_of_notes dependencies_broken | grep -q .; then set -- -dd "$@"; fi
        __keeping_changes pacman_without_removals -U --overwrite '*' "$@" || return
    else
        [ $# = 0 ] || __keeping_changes pacman_without_removals -Udd --overwrite '*' "$@" || return
        # Newer packages may be signed with keys that only the newer keyrings have.
        keys=$(keyrings)
        [ -z "$keys" ] || pacman -Sy --needed $keys
        pacman_without_removals -Syu --overwrite '*' $absent || return
    fi
    without_names "$WORK/ready" <"$WORK/unfinished" >"$STATE/unfinished"
    [ -s "$STATE/unfinished" ] || rm "$STATE/unfinished"
}

# Reads "NAME VERSION", and keeps the newest version of each name. A repair goes back only to a file that
# the interrupted command named.
versions_to_install() {
    cat "$WORK/asked-versions"
    without_names "$WORK/asked-versions" | with_installed_versions "$WORK/installed" | sort | {
        best=
        while read -r name version; do
            if [ "${best% *}" != "$name" ]; then
                [ -z "$best" ] || say "$best"
            elif [ "$(vercmp "$version" "${best#* }")" != 1 ]; then
                continue
            fi
            best="$name $version"
        done
        [ -z "$best" ] || say "$best"
    }
}

# Usage: with_installed_versions INSTALLED_FILE
# Reads "NAME VERSION". Prints each line once, and then the file's other versions of those names.
with_installed_versions() {
    awk '
        FILENAME == "-" { wanted[$1] }
        $1 in wanted && !seen[$0]++
    ' - "$1"
}

# Clears what would stop the packages that are ready: unreadable entries, and damaged files that pass for edits.
clear_obstacles_to_reinstall() {
    sed -n 's,/\(desc\|files\)$,,p' "$WORK/records" | sort -u | split_names | entries_named_in "$WORK/ready" |
        while read -r entry; do set_aside "$database/local/$entry" || exit; done || return
    __damaged_files | copy_damaged_aside || return
    __damaged_files | while IFS= read -r path; do
        [ -f "$RECORD/files$path" ] || say "$path"
    done >"$WORK/damaged"
    damaged_settings "$ROOT" "$WORK/ready" "$WORK/damaged" "$WORK/backup" <"$WORK/differing" | xargs -r -d '\n' rm -f
}

# Usage: entries_named_in FILE
# Reads "NAME VERSION", and prints NAME-VERSION for the names that start a line of the file.
entries_named_in() {
    awk '
        FILENAME != "-" { ready[$1]; next }
        $1 in ready { print $1 "-" $2 }
    ' "$1" -
}

# Usage: damaged_settings ROOT READY_FILE DAMAGED_FILE BACKUP_FILE
# Reads "ENTRY PATH". Prints, under ROOT, the damaged paths of the ready packages that pacman may keep as edits: those
# that it backs up, and those in /etc or /boot.
damaged_settings() {
    awk -v root="$1" '
        FILENAME == ARGV[1] { ready[$1]; next }
        FILENAME == ARGV[2] { damaged[$0]; next }
        FILENAME == ARGV[3] { backup["/" $0]; next }
        { path = substr($0, length($1) + 2); sub(/-[^-]*-[^-]*$/, "", $1) }
        $1 in ready && path in damaged && (path in backup || path ~ /^\/(etc|boot)\//) { print root path }
    ' "$2" "$3" "$4" -
}

# Usage: without_names FILE
# Reads "NAME VERSION", and drops the names that start a line of the file.
without_names() {
    awk '
        FILENAME == ARGV[1] { done[$1]; next }
        !($1 in done)
    ' "$1" -
}
