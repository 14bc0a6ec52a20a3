#!/bin/sh
# The repair ladder for apt.

ladder() {
    say set_settings_aside settings_damaged
    say restore_database database_damaged
    say set_journal_aside journal_damaged
    say restore_state state_damaged
    say unpack_tools tool_broken
    say clear_cache cache_damaged
    # An empty maintainer script runs with success, and its package would never be set up.
    say restore_lists metadata_damaged
    say restore_files file_missing file_empty file_zeroed file_changed
    say dpkg_configure dpkg_interrupted package_unconfigured
    say reinstall package_half_installed package_missing reinstall_unfinished
    # First, since any other run of apt hides the unfinished one in its history.
    say finish_transaction transaction_unfinished
    say fix_dependencies dependencies_broken package_unconfigured
    say finish_setup setup_unfinished
    say rebuild_boot_files boot_file modules_missing
    say unpack_tools tool_error
}

# A damaged file stops apt from downloading the package that has its original, so it is set aside first.
# Only a package's own file has an original, and only one that apt or dpkg rejects may be replaced.
repair_set_settings_aside() {
    __details_of_findings settings_damaged | while IFS= read -r path; do
        if [ -n "$(say "$path" | file_lists_owning)" ] && [ -n "$(__files_with_garbage "$ROOT$path")" ] && __is_listed "$path" blamed; then
            __record_intent file_missing "$path" && set_aside "$ROOT$path"
        else
            refuse "$path is damaged; write it again, remove it or, if a package has it, name it in recover_restore"
        fi
    done
}

repair_set_journal_aside() {
    for entry in $(__details_of_findings journal_damaged); do set_aside "$ROOT$entry" || return; done
}

# Reads a status file, and prints the packages that are held.
held_packages() { awk '/^Package: / { name = $2 } /^$/ { name = "" } /^Status: hold / && name { print name }'; }

# Usage: keep_holds STATUS_FILE
keep_holds() {
    for held in $(__whole_lines "$1" | held_packages); do __record_intent setup_unfinished "hold $held" || return; done
}

# Usage: intend_later_versions STATUS_FILE
# A copy of the database lacks the upgrades since. dpkg's log has those, and installing them again records them.
intend_later_versions() {
    dpkg_log | installed_since "$1" >"$WORK/later"
    # shellcheck disable=SC2046 # one word for each package
    __record_intent reinstall_unfinished $(cat "$WORK/later")
}

# Usage: installed_since STATUS_FILE
# Reads dpkg.log. Prints PACKAGE=VERSION for each package that it last shows installed in another version than the file has.
installed_since() {
    awk '
        FILENAME == ARGV[1] { if ($1 == "Package:") name = $2; if ($1 == "Version:") has[name " " $2]; if ($1 == "Version:") known[name]; next }
        $3 == "status" { last[$5] = $4 == "installed" ? $6 : "" }
        END {
            for (package in last) {
                name = package; sub(/:.*/, "", name)
                if (last[package] && name in known && !((name " " last[package]) in has)) print package "=" last[package]
            }
        }
    ' "$1" -
}

repair_restore_database() {
    # shellcheck disable=SC2045 # these names are plain
    for backup in $(ls -t "$database/status-old" "$ROOT"/var/backups/dpkg.status* 2>/dev/null); do
        if ! gzip -cdf "$backup" >"$WORK/status" 2>/dev/null || ! status_is_whole "$WORK/status"; then continue; fi
        keep_holds "$database/status" && intend_later_versions "$WORK/status" && __copy_aside "$database/status" &&
            __write_whole "$database/status" <"$WORK/status"
        return
    done
    # A dpkg-query that is damaged itself can read none of them.
    __blame_files_matching '*/bin/dpkg-query' && repair_unpack_tools
    status_is_whole "$database/status" || refuse "no intact copy of dpkg's database is left: flash the device again"
}

repair_clear_cache() {
    for list in $(__details_of_findings cache_damaged); do set_aside "$ROOT$list" || return; done
    __await_holders && refresh system_apt
}

repair_dpkg_configure() { intend_marks && dpkg_keeping_config --configure -a; }

# Usage: carry_out_setup_intent "hold PACKAGE" | "mark PACKAGE" | "unmark PACKAGE" | "configure PACKAGE" | "select ALTERNATIVE PATH"
carry_out_setup_intent() {
    case $1 in
    hold) say "$2 hold" | dpkg --set-selections ;;
    mark) ! is_unpacked "$2" || apt-mark ${ROOT:+-o "Dir=$ROOT"} auto "$2" ;;
    unmark) ! is_unpacked "$2" || apt-mark ${ROOT:+-o "Dir=$ROOT"} manual "$2" ;;
    configure) __without_starting_services __guarding_boot_files dpkg-reconfigure "$2" ;;
    select)
        # shellcheck disable=SC3013 # every sh has it
        [ ! -f "$database/alternatives/$2" ] || [ "/etc/alternatives/$2" -ef "$3" ] || update-alternatives --set "$2" "$3"
        ;;
    esac
}

is_unpacked() { query -L "$1" >/dev/null 2>&1; }

# Usage: repair_finish_setup [WORD]
# The intents are sorted, so an alternative is registered before it is chosen.
repair_finish_setup() {
    for_each=$(__open_intents setup_unfinished | grep "^${1:-.}") || return 0
    say "$for_each" | while read -r action name path; do
        carry_out_setup_intent "$action" "$name" "$path" </dev/null && __clear_intent setup_unfinished "$action $name${path:+ $path}"
    done
}

# Runs apt, unless its plan is to remove packages.
apt_without_removals() {
    removals=$(apt -s "$@" | awk '$1 == "Remv" { print $2 }' | while read -r name; do
        __from_baseline pending | grep -q "^$name:.* -\$" || grep -Eq "^(remove|purge) $name " "$WORK/asked" || say "$name"
    done | xargs)
    [ -z "$removals" ] || refuse "apt would remove $removals" || return
    apt "$@"
}

repair_fix_dependencies() {
    [ -z "$FROZEN" ] || apt update
    apt_without_removals --fix-broken install
}

# Reinstalling a kernel runs the hooks that build its initramfs and copy both to the firmware's partition.
repair_rebuild_boot_files() {
    kernels=$(newest_kernels)
    [ -n "$kernels" ] || refuse "no package owns the kernel" || return
    __details_of_findings boot_file | while read -r file _; do __copy_aside "$ROOT$file"; done
    # An older kernel's own files can be damaged too.
    packages=$({
        say "$kernels"
        {
            say /usr/lib/raspi-firmware
            __details_of_findings modules_missing | sed 's|^|/boot/vmlinuz-|'
            __details_of_findings boot_file | sed -n 's|^/boot/[^/ -]*-\([^/ ]*\) .*|/boot/vmlinuz-\1|p'
        } | file_lists_owning | sed 's|.*/||; s|\.list$||'
    } | sort -u)
    # shellcheck disable=SC2086 # one word for each package
    if is_live && ! lacks_packaged_modules; then
        : >"$WORK/overwritten"
        __keeping_changes __without_starting_services __guarding_boot_files dpkg-reconfigure $packages
    else
        reinstall $packages
    fi
}

# A kernel that lingers on the firmware's partition lacks its modules too, but only needs replacing.
lacks_packaged_modules() { [ -n "$(__details_of_findings modules_missing | sed 's|^|/boot/vmlinuz-|' | file_lists_owning)" ]; }
