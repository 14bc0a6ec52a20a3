#!/bin/sh
# Freezes and runs an update with transactional-update.

CANNOT_REFRESH="zypper cannot refresh; check the device's network and its clock, and disable any repository that is gone"

stage() {
    require_booted_default
    refresh || die "$CANNOT_REFRESH"
    plan_upgrade >"$WORK/staged" || die "zypper cannot plan the upgrade; see what 'transactional-update --interactive dup' asks"
    cut -d ' ' -f 1-4 "$WORK/staged"
    wanted=$(awk '$4 != "-" { print $2 "." $5 "=" $4 }' "$WORK/staged")
    [ -n "$wanted" ] || return 0
    # shellcheck disable=SC2086 # one word for each package
    ask_zypper --no-refresh --pkg-cache-dir "$STATE/scratch" download $wanted >&2 || die "cannot download the update"
    mkdir "$STATE/new/packages" && find "$STATE/scratch" -name '*.rpm' -exec mv -t "$STATE/new/packages" {} + && describe_repository
}

require_booted_default() {
    __require_no_holders
    locate
    [ -n "$default" ] || die "there is no default snapshot: this is not a transactional system"
    [ "$default" = "$booted" ] || die "snapshot $default waits for a reboot; reboot the device first"
}

refresh() {
    if ! ask_zypper refresh 2>"$WORK/complaint" >"$WORK/refreshed"; then
        # Its closing advice would hide the lines that say which repository failed, and why.
        grep -Ev '^(Please check|Skipping repos|Some of the repos|Could not refresh)' "$WORK/complaint" | xargs -d '\n' | tr -s ' ' >&2
        return 1
    fi
    cat "$WORK/refreshed" "$WORK/complaint" >&2
}

# Takes zypper's global options, and prints the lines of read_plan.
# shellcheck disable=SC2120 # a rollout has some
plan_upgrade() {
    ask_zypper "$@" --no-refresh --xmlout dup --dry-run --auto-agree-with-product-licenses >"$WORK/plan" && read_plan <"$WORK/plan"
}

describe_repository() {
    check=1
    __rpm_all_signed "$STATE"/new/packages/* || ! __rpm_signatures_waived "$TREE"/etc/zypp/repos.d/*.repo || check=0
    printf '%s\n' '[edgelab-frozen]' 'name=Frozen update' enabled=1 autorefresh=1 type=plaindir \
        "baseurl=dir:$STATE/new/packages" "gpgcheck=$check" repo_gpgcheck=0 "pkg_gpgcheck=$check" >"$STATE/new/frozen.repo"
}

__automatic_updaters() { say transactional-update.service; }

# In a trial zypper sees only the frozen update. It looks for repositories inside the snapshot, which shares /var/cache.
use_frozen_update() {
    shared=/var/cache/edgelab-testbed
    mkdir -p "$shared/repos.d" "$shared/services.d" && cp "$STATE/new/frozen.repo" "$shared/repos.d" || return
    vendor=/usr/etc/zypp/zypp.conf
    [ ! -f /etc/zypp/zypp.conf ] || vendor=/etc/zypp/zypp.conf
    {
        cat "$vendor" /usr/etc/zypp/zypp.conf.d/*.conf /etc/zypp/zypp.conf.d/*.conf 2>/dev/null
        printf '\n[main]\nreposdir = %s\nservicesdir = %s\n' "$shared/repos.d" "$shared/services.d"
    } >"$shared/zypp.conf"
    export ZYPP_CONF="$shared/zypp.conf"
}

# A transaction starts from the booted snapshot, and would otherwise discard one that waits for a reboot.
transact() {
    held=$(__await_holders) || { say "ERROR: $held" && return 1; }
    # MicroOS sets this for its services and its login shells, and a command through ssh and sudo is neither.
    if cat /usr/lib/systemd/system.conf.d/*.conf /etc/systemd/system.conf.d/*.conf 2>/dev/null |
        grep '^DefaultEnvironment=.*ZYPP_SINGLE_RPMTRANS=' | tail -n 1 | grep -q ZYPP_SINGLE_RPMTRANS=1; then
        export ZYPP_SINGLE_RPMTRANS=1
    fi
    locate
    [ "$default" = "$booted" ] || set -- --continue "$@"
    transactional-update --no-selfupdate -n "$@"
}

update() {
    say phase refresh
    if [ -n "$FROZEN" ]; then
        # No cleanup, which would give up the snapshot that rewind needs.
        use_frozen_update && transact dup
    else
        transact cleanup dup
    fi
}
