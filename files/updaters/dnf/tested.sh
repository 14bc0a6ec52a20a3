#!/bin/sh
# Brings a device to the versions that a run has tested, with dnf. rollout/plan.sh describes the lines.

ANY_REPOSITORY='--setopt=*.skip_if_unavailable=1'

# Prints whatever could hold a package back.
__hold_settings() { cat /etc/dnf/dnf.conf /etc/dnf/versionlock.toml /etc/dnf/plugins/versionlock.list /etc/yum.repos.d/* /etc/dnf/repos.override.d/*; }

__is_newer() { __rpm_is_newer "$@"; }

__package_caches() { say /var/cache/dnf /var/cache/libdnf5; }

# With the device's own repositories. A check keeps their lists out of the device's cache.
own_dnf() { system_dnf ${IS_CHECK:+"--setopt=cachedir=$PREVIEW/cache"} "--setopt=logdir=$PREVIEW" "$@"; }

# As the installation will run: with the tested versions alone, if the run kept them.
tested_dnf() {
    if [ -z "$INBOX" ]; then
        own_dnf "$@"
        return
    fi
    system_dnf "--setopt=cachedir=$PREVIEW/tested" "--setopt=logdir=$PREVIEW" "--setopt=reposdir=$PREVIEW" --repo=edgelab-tested "$@"
}

# shellcheck disable=SC2046 # one word for each package
__plan_tested() {
    [ -n "$IS_CHECK" ] || __require_no_holders
    __find_due_versions
    if ! own_dnf -y makecache --refresh "$EVERY_REPOSITORY" >&2; then
        unreadable="dnf cannot read a repository; check the device's network and its clock, and disable any repository that is gone"
        # Priorities may keep a package from the tested version, and only the repositories' lists show that.
        ! repositories | __rpm_repositories_have_setting ^priority= - | grep -qvx priority=99 || die "$unreadable"
        __without_own_sources "$unreadable"
    fi
    own_dnf "$ANY_REPOSITORY" --assumeno upgrade 2>&1 | planned_packages | tee "$WORK/offered" | sed 's/^/offered /'
    excluded_packages | sed 's/^/held /'
    printf '%s\n' '[edgelab-tested]' 'name=Tested update' "baseurl=file://$INBOX" gpgcheck=0 repo_gpgcheck=0 \
        skip_if_unavailable=0 module_hotfixes=1 >"$PREVIEW/tested.repo"
    tested_dnf --assumeno upgrade $([ -n "$INBOX" ] || tr ' ' - <"$WORK/due") >"$WORK/plan" 2>&1
    cat "$WORK/plan" >&2
    sed -En 's/^ *(- |Problem[ 0-9]*: )(.*)/conflict \2/p' "$WORK/plan" | tail -n 3
    planned_packages <"$WORK/plan" >"$WORK/new"
    [ -s "$WORK/new" ] || return 0
    pending_in_plan "$WORK/new" "$WORK/plan" <"$WORK/installed"
    tested_dnf -q -y repoquery --qf 'size %{name} %{downloadsize} %{installsize}\n' $(tr ' ' - <"$WORK/new") | require_room
}

# Reads the table of dnf 4 or dnf5, and prints "NAME VERSION" for what it would install.
planned_packages() {
    awk '
        /^[^ ]/ { is_new = /^(Upgrading|Installing)/; next }
        is_new && /^ [^ ]/ && NF > 4 { sub(/^0:/, "", $3); print $1, $3 }
    ' | sort -u
}

# Prints the due packages that the device's own dnf would not upgrade, though a repository has a newer version or excludes them.
excluded_packages() {
    __due_packages_not_offered "$WORK/offered" >"$WORK/not-offered"
    [ -s "$WORK/not-offered" ] || return 0
    {
        __due_packages_matching "$(repositories | __rpm_repositories_have_setting '^exclude(pkgs)?=' - | cut -d = -f 2- | tr , ' ')"
        own_dnf "$ANY_REPOSITORY" -q -y repoquery --upgrades --qf '%{name}\n'
    } | grep -xFf "$WORK/not-offered"
}

# Reads "size NAME DOWNLOAD_BYTES INSTALLED_BYTES". A rollback needs a copy of /boot too.
# shellcheck disable=SC2046 # one word for each package or size
require_room() {
    grep '^size ' | sort -u >"$WORK/sizes"
    { [ "$ROOM_FOR" != rollback ] || say "$(du -sk /boot 2>/dev/null | cut -f 1 | grep . || say 0)" "$STATE"; } |
        __require_room_for $(sizes_in_kb <"$WORK/sizes") "$ROOT/var/cache" $(cut -d ' ' -f 2 "$WORK/sizes" | sort -u)
}

# Reads "size NAME DOWNLOAD_BYTES INSTALLED_BYTES", and prints the KB of the downloads and of their files.
sizes_in_kb() { awk '{ download += $3; files += $4 } END { printf "%.0f %.0f\n", download / 1024, files / 1024 }'; }

# One version that the repositories lack would stop them all.
# shellcheck disable=SC2046,SC2086 # one word for each package
__download_versions() {
    listed=$(system_dnf -q -y repoquery --qf '%{name}-%{evr}\n' $(awk '{ print $1 "-" $2 }') | sort -u | grep .) || return
    if system_dnf download --help >/dev/null 2>&1; then
        system_dnf -y download "--destdir=$1" "--arch=$(uname -m)" --arch=noarch $listed
    else
        # dnf 4 without its plugins.
        system_dnf -y install --downloadonly "--destdir=$1" $listed
    fi
}

__stage_tested() { __stage_planned_files && { index "$STATE"/new/*.rpm >&2 || die "cannot index the update"; }; }

__describe_frozen() { __rpm_describe_frozen "$1" ./*.rpm; }
