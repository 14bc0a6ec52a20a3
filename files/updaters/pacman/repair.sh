#!/bin/sh
# The repair ladder for pacman.

ladder() {
    say restore_database database_damaged
    say unpack_tools tool_broken
    say remove_lock stale_lock
    say clear_cache cache_damaged
    say rebuild_keyring keyring_damaged
    say reinstall transaction_unfinished package_missing metadata_damaged
    say restore_files file_missing file_empty file_zeroed file_changed
    # Where the installed version can no longer be had.
    [ -z "$UPGRADE" ] || say upgrade_damaged file_missing file_empty file_zeroed file_changed
    say finish_setup setup_unfinished
    say fix_dependencies dependencies_broken
    say rebuild_boot_files boot_file modules_missing
}

repair_restore_database() {
    [ -s "$WORK/installed" ] || refuse "pacman's database is gone, and pacman keeps no copy: flash the device again" || return
    # The format has been 9 since pacman 4.2.
    set_aside "$database/local/ALPM_DB_VERSION" && say 9 >"$database/local/ALPM_DB_VERSION"
}

# Prints the entries that own the damaged files.
damaged_entries() { __damaged_files | entries_owning "$WORK/differing"; }

# Usage: entries_owning FILE
# Reads paths, and prints the entry of each from the file's "ENTRY PATH" lines.
entries_owning() {
    awk '
        FILENAME == "-" { damaged[$0]; next }
        substr($0, length($1) + 2) in damaged { print $1 }
    ' - "$1"
}

# pacman verified these very versions before it recorded them, so signature checks need never be turned off.
repair_unpack_tools() {
    __damaged_files | grep -E '^/usr/(bin|lib)/' | cut -c 2- >"$WORK/damaged"
    damaged_entries | sort -u | split_names | while read -r name version; do
        file=$(package_at_hand "$name" "$version") || refuse "no copy of $name $version is in ${caches%%[[:space:]]*}" || continue
        grep -xFf "$WORK/damaged" "$WORK/members" >"$WORK/unpack" || continue
        copy_damaged_aside <"$WORK/unpack" && untar -xpf "$file" -C "$ROOT/" -T "$WORK/unpack" && sed 's|^|replaced /|' "$WORK/unpack" >&4
    done
}

copy_damaged_aside() {
    while IFS= read -r path; do [ ! -s "$ROOT/${path#/}" ] || __copy_aside "$ROOT/${path#/}" || return; done
}

# The evidence of a transaction goes with its lock, its downloads and its entries, so it is written down first.
save_unfinished() {
    [ -s "$1" ] || return 0
    mkdir -p "$STATE" && sort -u "$1" "$WORK/unfinished" >"$STATE/unfinished.new" && sync &&
        mv "$STATE/unfinished.new" "$STATE/unfinished"
}

# Usage: extract_originals FOLDER
extract_originals() {
    cat >"$WORK/to-extract"
    entries_owning "$WORK/differing" <"$WORK/to-extract" | sort -u | split_names >"$WORK/wanted"
    if [ -n "$LOOKING" ]; then download_for_a_look; else (FROZEN='' && download; download_from_new_lists); fi </dev/null
    while read -r name version; do
        file=$(package_at_hand "$name" "$version" || { [ -n "$LOOKING" ] && package_at_hand "$name" "$(offered_version "$name")"; }) ||
            refuse "no copy of $name $version can be had; put one in ${caches%%[[:space:]]*}, or allow upgrades" || continue
        # tar would read a backslash as an escape, and a hard link needs its other name.
        cut -c 2- "$WORK/to-extract" | grep -xFf - "$WORK/members" >"$WORK/unpack"
        { [ "$(wc -l <"$WORK/unpack")" = "$(wc -l <"$WORK/to-extract")" ] && untar -xpf "$file" -C "$1" -T "$WORK/unpack" 2>/dev/null; } ||
            untar -xpf "$file" -C "$1"
    done <"$WORK/wanted"
}

was_elf() { __extracts_as_elf "$1"; }

repair_remove_lock() {
    [ -z "$(__details_of_findings tool_broken)" ] || refuse "pacman does not run: repair it from another system" || return
    save_unfinished "$WORK/unfinished" && set_aside "$lock"
}

repair_clear_cache() {
    save_unfinished "$WORK/unfinished" || return
    for file in $(__details_of_findings cache_damaged); do set_aside "$ROOT${file%.sig}.sig" && set_aside "$ROOT$file" || return; done
    ! __details_of_findings cache_damaged | grep -q '\.db$' || pacman -Sy
}

# Runs pacman, whose own answer to removing a package is no.
pacman_without_removals() {
    pacman "$@" >"$WORK/output" 2>&1
    result=$?
    cat "$WORK/output"
    removals=$(sed -n 's/.* Remove \([^ ]*\)? \[y\/N\].*/\1/p' "$WORK/output" | xargs)
    [ -z "$removals" ] || refuse "pacman would remove $removals" || return
    return "$result"
}

repair_reinstall() {
    __restore_saved_settings && finish_removals || return
    {
        grep -v ' -$' "$WORK/unfinished"
        __details_of_findings metadata_damaged | sed 's|/[a-z]*$||' | split_names
        for name in $(__details_of_findings package_missing); do __from_baseline "package $name" | sed "s/^/$name /"; done
    } >"$WORK/to-reinstall"
    [ ! -s "$WORK/to-reinstall" ] || reinstall <"$WORK/to-reinstall"
}

repair_upgrade_damaged() { damaged_entries | split_names | reinstall; }

# The transaction had already settled the dependencies. Only -n, which deletes the configuration too, is taken from it.
finish_removals() {
    # shellcheck disable=SC2046 # one word for each package
    set -- $(sed -n 's/ -$//p' "$WORK/unfinished")
    [ $# != 0 ] || return 0
    ! grep -Eq '^unwanted (-[A-Za-z]*n[A-Za-z]*|--nosave)$' "$WORK/evidence" || set -- --nosave "$@"
    pacman -Rdd "$@" || return
    grep -v ' -$' "$WORK/unfinished" >"$WORK/left"
    mv "$WORK/left" "$WORK/unfinished"
    if [ -s "$WORK/unfinished" ]; then __write_whole "$STATE/unfinished" <"$WORK/unfinished"; else rm -f "$STATE/unfinished"; fi
}

# pacman calls every package explicit that it installs from a file, unless its entry says otherwise.
intend_reasons() {
    while read -r name _; do
        case $(reason_of "$name") in
        dependency) __record_intent setup_unfinished "dependency $name" || return ;;
        unknown) say lost "whether $name was installed as a dependency; it is now marked as explicitly installed" >&4 ;;
        esac
    done <"$WORK/ready"
}

# True if another package of the transaction depends on it. A group's member, or a replacement, may have no such reason.
is_pulled_in() {
    cut -d ' ' -f 1 "$WORK/ready" | xargs env pacman --dbpath "$database" -Si 2>/dev/null | grep '^Depends On' | grep -Eq " $1( |[<=>]|\$)"
}

# Usage: reason_of NAME
# Prints dependency, explicit or unknown: by the record, by the package's entry, or by the command that was interrupted.
reason_of() {
    desc=$database/local/$(say "$1" | lines_named_in_input "$WORK/installed" | head -n 1 | tr ' ' -)/desc
    if grep -qsxF "$1" "$RECORD/installed"; then
        grep -qxF "$1" "$RECORD/dependencies" && say dependency
    elif grep -qsx %REASON% "$desc" || __open_intents setup_unfinished | grep -qxF "dependency $1"; then
        say dependency
    elif { [ -f "$desc" ] && ! grep -qxF "$desc" "$WORK/records"; } || grep -Eq "^command $1(-.*\\.pkg\\.tar.*)?\$" "$WORK/evidence"; then
        say explicit
    elif grep -qxF "had $1" "$WORK/evidence" || ! grep -q '^command ' "$WORK/evidence" || ! is_pulled_in "$1"; then
        say unknown
    else
        say dependency
    fi || say explicit
}

repair_finish_setup() {
    __open_intents setup_unfinished | while read -r kind name; do
        { ! query -Qq "$name" || in_root env pacman -D --asdeps "$name"; } </dev/null && __clear_intent setup_unfinished "$kind $name"
    done
}

repair_fix_dependencies() {
    # shellcheck disable=SC2046 # one word for each dependency
    set -- $(__details_of_findings dependencies_broken | cut -d ' ' -f 3 | sort -u)
    upgrades=$(pacman -Sp --print-format '%n' "$@" | lines_named_in_input "$WORK/installed" | cut -d ' ' -f 1 | xargs)
    [ -z "$upgrades" ] || [ -n "$UPGRADE" ] || refuse "pacman would upgrade $upgrades; allow upgrades" || return
    if [ -n "$upgrades" ]; then set -- -u "$@"; else set -- --asdeps "$@"; fi
    pacman_without_removals -S --overwrite '*' "$@"
}

# Reinstalling a kernel runs the hooks that copy it to /boot and build its initramfs.
repair_rebuild_boot_files() {
    if grep -Eqs '^[^#[:space:]]+[[:space:]]+/boot[[:space:]]' "$ROOT/etc/fstab" && ! mountpoint -q "$ROOT/boot"; then
        refuse "/boot is not mounted" || return
    fi
    grep -lE '^(usr/lib/modules/[^/]*/(vmlinuz|modules\.builtin)|boot/(kernel.*\.img|Image))$' "$database"/local/*/files |
        sed 's|/files$||' | split_names >"$WORK/kernels"
    [ -s "$WORK/kernels" ] || refuse "no package owns the kernel" || return
    __details_of_findings boot_file | cut -d ' ' -f 1 | copy_damaged_aside && reinstall <"$WORK/kernels"
}
