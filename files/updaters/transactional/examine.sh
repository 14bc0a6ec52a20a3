#!/bin/sh
# Examines a system that transactional-update updates.

examine() {
    locate
    : >"$WORK/superseded" && : >"$WORK/files"
    if is_busy; then
        finding busy "transactional-update or zypper is running"
        skipped packages "an update is under way"
        return
    fi
    if is_live; then
        examine_snapshots
        examine_rollback
        examine_cache
        __examine_settings /etc/zypp/*.conf /etc/zypp/repos.d/*.repo /etc/transactional-update.conf
    else
        skipped snapshots "the system is not running"
    fi
    if [ ! -d "$NEXT/usr" ]; then
        if is_live; then finding database_damaged "$NEXT holds no system"; fi
        skipped packages "no snapshot is mounted"
    elif tools_work; then
        # Only a running snapshot has its /etc, /var and the other subvolumes in place.
        if is_live && [ "$NEXT" = "$TREE" ]; then in_tree "$NEXT" examine_packages .; else in_tree "$NEXT" examine_packages "$SYSTEM"; fi
    else
        skipped packages "rpm does not run"
    fi
}

SYSTEM='^/(usr/(bin|sbin|lib|lib64|libexec|share|etc)|bin|sbin|lib|lib64)/'

is_busy() { is_live && [ -n "$(holders)" ]; }

examine_snapshots() {
    if [ -z "$default" ] || [ -z "$booted" ]; then
        finding probe_failed "btrfs does not say which snapshot is booted and which is the default"
        return
    fi
    unfinished=$(unfinished_snapshots)
    for number in $unfinished; do
        if [ "$number" = "$default" ]; then finding transaction_unfinished "snapshot $number"; else note snapshot_unfinished "$number"; fi
    done
    newest=$(snapshots | head -n 1)
    if [ "${newest:-0}" -gt "$default" ]; then
        note snapshot_unused "$newest is newer than the default, $default"
        # With no baseline to go by, this is the only sign that an update has yet to succeed.
        if [ -z "$BASELINE" ] && say "$unfinished" | grep -qx "$newest"; then say versions old; fi
    fi
    [ "$default" = "$booted" ] || say reboot "snapshot $default is the default, and $booted is running"
    btrfs device stats "$TREE/" 2>/dev/null | awk '$2 > 0 { print "finding filesystem_errors", $1 }'
}

# health-checker reboots after a rollback, and leaves no trace of it but in the journal of the boot before.
examine_rollback() {
    said=$(journalctl --quiet --boot=-1 --unit=health-checker.service --output=cat 2>/dev/null |
        grep -Eo "Machine didn't .*(do a rollback|rebooting a different snapshot)" | tail -n 1)
    [ -n "$said" ] || return 0
    # A trial's record holds only findings. This one ends once the update has made a new default.
    if [ -n "$BASELINE" ] && [ "$default" = "$booted" ]; then kind=finding; else kind=note; fi
    "$kind" rolled_back "health-checker: $said"
}

# The cache is outside the snapshots, and zypper trusts a part of it for as long as that part's cookie matches.
examine_cache() {
    for file in /var/cache/zypp/solv/*/solv /var/cache/zypp/raw/*/repodata/*; do
        if [ -f "$file" ] && { [ ! -s "$file" ] || __is_zeroed "$file"; }; then finding cache_damaged "$file"; fi
    done
}

# Fails if rpm does not run. The running tools no longer count once another snapshot is the default.
tools_work() {
    {
        ! is_live || (export ZYPP_LOGFILE=/dev/null ZYPPTMPDIR="$WORK" && tool_works zypper --version)
        tool_works rpm --version
    } >"$WORK/tools"
    status=$?
    if [ "$NEXT" = "$TREE" ]; then cat "$WORK/tools"; else sed 's/^finding/note/' "$WORK/tools"; fi
    return "$status"
}

examine_packages() {
    __rpm_read_database || return 0
    __rpm_duplicates "" <"$WORK/installed" | tee "$WORK/superseded" | sed 's/^/finding package_duplicate /'
    # rpm works on without a dependency that its owner has left out.
    __rpm_dependency_problems | while read -r problem; do
        if [ -s "$WORK/superseded" ]; then finding dependencies_broken "$problem"; else __finding_in_trial_else_note dependencies_broken "$problem"; fi
    done
    __rpm_examine_writing
    __rpm_examine_contents "$1"
}

was_elf() { __rpm_was_elf "$1"; }
