#!/bin/sh
# dnf 4, dnf5 and rpm: Ultramarine and Fedora.

# dnf5 cuts package names short to fit the width, and dnf 4 holds back the end of each line until its next step.
export FORCE_COLUMNS=200 DNF5_FORCE_COLUMNS=200 PYTHONUNBUFFERED=1 PYTHONDONTWRITEBYTECODE=1

DNF5_STATE=/usr/lib/sysimage/libdnf5
HISTORY="/var/lib/dnf $DNF5_STATE"
PID_FILES="/var/lib/dnf/rpmdb_lock.pid /var/cache/dnf/metadata_lock.pid /var/cache/dnf/download_lock.pid"
# Fedora has dnf pass over a repository that it cannot reach, and then find nothing to do.
EVERY_REPOSITORY='--setopt=*.skip_if_unavailable=0'

system_rpm() { rpm ${ROOT:+--root "$ROOT" --dbpath "$(__rpm_database)"} "$@"; }
system_dnf() { command dnf ${ROOT:+"--installroot=$ROOT"} "$@"; }

# In a trial dnf sees only the frozen update, so every trial installs the same packages whatever the mirror does.
dnf() { system_dnf ${FROZEN:+"--setopt=reposdir=$STATE/new" --repo=edgelab-frozen} "$@"; }

packages() { __rpm_packages; }

# Usage: __files_of PACKAGE...
__files_of() { [ $# = 0 ] || system_rpm -ql "$@" | grep '^/'; }

__automatic_updaters() { say dnf5-automatic.service dnf-automatic.service dnf-automatic-install.service; }

# Prints the repositories' settings. dnf5 lays overrides over its files, so it is asked, if it can answer.
repositories() {
    if is_live && command dnf '--dump-repo-config=*' >"$WORK/repositories" 2>/dev/null &&
        grep -q '^====' "$WORK/repositories"; then
        sed 's/^====.*/[repository]/' "$WORK/repositories"
        return
    fi
    for folder in /etc/yum.repos.d /etc/yum/repos.d /etc/distro.repos.d /usr/share/dnf5/repos.d; do
        cat "$ROOT$folder"/*.repo
    done 2>/dev/null
    cat "$ROOT/etc/dnf/dnf.conf" 2>/dev/null
}

signatures_waived() { repositories | __rpm_signatures_waived -; }

kernel_lock_holders() {
    __holder_by_kernel_lock "$ROOT$(__rpm_database)/.rpm.lock" "$ROOT/run/dnf/rpmtransaction.lock" "$ROOT/var/lib/dnf/system-repo.lock"
}

holders() {
    kernel_lock_holders
    # shellcheck disable=SC2086 # one word for each file
    __holder_by_pid_file $PID_FILES
}

cautions() {
    timers=$(__enabled_units dnf5-automatic.timer dnf-automatic.timer dnf-automatic-install.timer)
    [ -z "$timers" ] || caution "dnf's automatic updates are live: they can take its locks in a trial, and spend the update." \
        "Run: sudo systemctl disable --now $timers"
}
