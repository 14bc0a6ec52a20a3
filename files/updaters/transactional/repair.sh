#!/bin/sh
# The repair ladder for transactional-update. The running snapshot is read-only, so a repair only makes another one the default.

ladder() {
    say clear_cache cache_damaged
    say roll_back transaction_unfinished tool_broken database_damaged package_duplicate dependencies_broken
    say reinstall package_missing file_missing file_empty file_zeroed file_changed
    say roll_back_files package_missing file_missing file_empty file_zeroed file_changed
    say rebuild_boot_files boot_file
}

repair_clear_cache() {
    for file in $(__details_of_findings cache_damaged); do
        set_aside "$(say "$file" | cut -d / -f 1-6)" || return
    done
}

is_sound() {
    snapshot=$TREE/.snapshots/$1/snapshot
    if [ -z "$(rpm --version)" ]; then
        # No package can be checked, but the snapshot's own tools can be tried.
        [ -n "$(chroot "$snapshot" rpm --version)" ]
        return
    fi
    ! in_tree "$snapshot" examine_packages "$SYSTEM" | grep '^finding ' | grep -vxFf "$WORK/known" >&2
}

last_sound_snapshot() {
    for number in $(snapshots); do
        if [ "$number" -lt "$default" ] && ! unfinished_snapshots | grep -qx "$number" && is_sound "$number"; then
            say "$number"
            return
        fi
    done
    refuse "no earlier snapshot is sound: upgrade from installation media, or flash the device again"
}

# The damaged snapshot stays on the disk. transactional-update may be among its casualties.
roll_back_to() {
    in_tree "$TREE/.snapshots/$1/snapshot" __rpm_packages | cut -d ' ' -f 1 >"$WORK/earlier"
    lost=$(packages | cut -d ' ' -f 1 | __unseen_lines "$WORK/earlier" | xargs)
    say lost "${lost:+the packages $lost, and }what has changed in /etc since snapshot $1; snapshot $default still has all of it" >&4
    transactional-update rollback "$1"
    locate
    [ "$default" = "$1" ] || btrfs subvolume set-default "$TREE/.snapshots/$1/snapshot"
}

repair_roll_back() {
    locate
    number=$(last_sound_snapshot) && roll_back_to "$number"
}

# A reinstall keeps a changed configuration file, and no other change.
deliberate_changes() { __details_of_notes file_changed file_empty file_zeroed file_missing | __rpm_owners | grep -v '^[^ ]* config .*' | cut -d ' ' -f 4-; }

# For a system that works but for some files, going back must cost nothing else.
repair_roll_back_files() {
    locate
    { __damaged_files | grep -E "$SYSTEM" || __details_of_findings package_missing; } | grep -q . || return 1
    changed=$(deliberate_changes | xargs)
    [ -z "$changed" ] || refuse "a rollback would undo the changes to $changed" || return
    number=$(last_sound_snapshot) || return
    if [ -z "$BASELINE" ] && changed=$(__details_of_notes file_changed file_empty file_missing | grep '^/etc/' | while IFS= read -r path; do
        cmp -s "$TREE$path" "$TREE/.snapshots/$number/snapshot$path" || say "$path"
    done | xargs) && [ -n "$changed" ]; then
        refuse "a rollback would undo the changes to $changed" || return
    fi
    in_tree "$TREE/.snapshots/$number/snapshot" __rpm_packages | cut -d ' ' -f 1 >"$WORK/earlier"
    __from_baseline pending | cut -d ' ' -f 1 >>"$WORK/earlier"
    lost=$(packages | cut -d ' ' -f 1 | grep -vxFf "$WORK/earlier" | xargs)
    [ -z "$lost" ] || refuse "a rollback to snapshot $number would remove $lost" || return
    roll_back_to "$number"
}

# shellcheck disable=SC2086 # one word for each package
repair_reinstall() {
    locate
    # A reinstall would undo a deliberate change to the same package, and bring back its deleted configuration.
    { deliberate_changes; __details_of_notes file_missing; } | __rpm_owners | cut -d ' ' -f 1 >"$WORK/altered"
    owners=$(__damaged_files | __rpm_owners | cut -d ' ' -f 1 | sort -u | grep -vxFf "$WORK/altered")
    wanted=$(
        say "$owners" | sed -n 's/^\(.*\)-\([^-]*-[^-]*\)\.\([^.]*\)$/\1.\3=\2/p'
        __details_of_findings package_missing
    )
    [ -n "$wanted" ] || refuse "a reinstall would undo the other changes to its package; put those back with recover_restore too" || return
    [ -z "$FROZEN" ] || use_frozen_update
    ask_zypper --xmlout install --dry-run --force --no-recommends $wanted >"$WORK/plan" || return
    others=$(read_plan <"$WORK/plan" | awk -v upgrade="$UPGRADE" '$4 == "-" || !upgrade && $3 != "-" && $3 != $4 { print $2 }' | xargs)
    [ -z "$others" ] || refuse "zypper would remove or change $others" || return
    # A damaged configuration file would be kept as the user's.
    __damaged_files | __rpm_owners | while read -r owner kind _ path; do
        if [ "$kind" = config ] && say "$owners" | grep -qxF "$owner"; then set_aside "$TREE$path"; fi
    done
    transact pkg install --force --no-recommends $wanted
}

repair_rebuild_boot_files() {
    locate
    # The running snapshot's files stay as they are, so one new snapshot is all that can be done before a reboot.
    [ "$default" = "$booted" ] || return 1
    __details_of_findings boot_file | while read -r file _; do [ ! -f "$file" ] || __copy_aside "$file"; done
    transact initrd bootloader
}
