#!/bin/sh
# apt and dpkg: Raspberry Pi OS, DietPi, Debian and Ubuntu.

export DEBIAN_FRONTEND=noninteractive APT_LISTCHANGES_FRONTEND=none NEEDRESTART_MODE=l

dpkg() { command dpkg ${ROOT:+"--root=$ROOT"} "$@"; }
query() { dpkg-query "--admindir=$ROOT/var/lib/dpkg" "$@"; }
dpkg_keeping_config() { dpkg --force-confdef --force-confold "$@"; }

system_apt() {
    apt-get -q -y ${ROOT:+-o "Dir=$ROOT" -o "Dpkg::Options::=--root=$ROOT"} -o Dpkg::Use-Pty=0 -o DPkg::Lock::Timeout=120 \
        -o Dpkg::Options::=--force-confdef -o Dpkg::Options::=--force-confold "$@"
}

# In a trial apt sees only the frozen update, so every trial installs the same packages whatever the mirror does.
apt() {
    if [ -n "$FROZEN" ]; then
        mkdir -p "$STATE/scratch/lists/partial"
        set -- -o "Dir::Etc::SourceList=$STATE/new/sources.list" -o Dir::Etc::SourceParts=- \
            -o "Dir::State::Lists=$STATE/scratch/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache= "$@"
        # The plan has followed the device's pins and its default release, which know nothing of this source.
        [ ! -e "$STATE/scratch/preferences" ] || set -- -o "Dir::Etc::Preferences=$STATE/scratch/preferences" \
            -o Dir::Etc::PreferencesParts=/dev/null --allow-downgrades "$@"
        set -- -o APT::Default-Release= "$@"
    fi
    system_apt "$@"
}

# shellcheck disable=SC2016 # dpkg-query's own variables
states() { query -W -f '${db:Status-Status} ${db:Status-Eflag} ${Package}:${Architecture} ${Version}\n'; }

packages() { states 2>/dev/null | awk '$1 != "not-installed" && $1 != "config-files" { print $3, $4 }'; }

# Usage: __files_of PACKAGE...
__files_of() { [ $# = 0 ] || query -L "$@" | grep '^/'; }

# The daily job keeps a lock of its own between its runs of apt.
holders() {
    __holder_by_kernel_lock "$ROOT/var/lib/apt/daily_lock" "$ROOT/var/lib/apt/lists/lock" "$ROOT/var/cache/apt/archives/lock" \
        "$ROOT/var/lib/dpkg/lock-frontend" "$ROOT/var/lib/dpkg/lock"
}

# Usage: refresh apt | system_apt
# Left to itself, apt only warns of a source that it cannot reach. Its summary would hide the error that names one.
refresh() {
    "$1" -o APT::Update::Error-Mode=any update 2>"$WORK/complaint"
    status=$?
    grep -v '^E: Some index files' "$WORK/complaint" >&2
    return "$status"
}

cautions() {
    timers=$(__enabled_units apt-daily.timer apt-daily-upgrade.timer)
    if [ -n "$timers" ]; then
        caution "apt's automatic updates are live: they can take its locks in a trial and, with unattended-upgrades," \
            "spend the update. Run: sudo systemctl disable --now $timers"
    fi
    if [ -f /boot/dietpi.txt ] && ! grep -q '^[[:blank:]]*CONFIG_CHECK_APT_UPDATES=0' /boot/dietpi.txt; then
        caution "DietPi checks for updates after each boot, which takes apt's locks." \
            "Set CONFIG_CHECK_APT_UPDATES=0 in /boot/dietpi.txt."
    fi
    if logs_are_in_memory; then
        caution "The logs are in memory, so a cut erases apt's history: a repair then completes only the packages that" \
            "the cut hit, and the rest of the update stays pending."
    fi
}

logs_are_in_memory() {
    is_live && log_mounts=$(findmnt -n -o FSTYPE,SOURCE -T /var/log/apt/ 2>/dev/null) || return 1
    case ${log_mounts##*"$__NEWLINE"} in "tmpfs "* | "ramfs "* | */dev/zram*) ;; *) return 1 ;; esac
}
