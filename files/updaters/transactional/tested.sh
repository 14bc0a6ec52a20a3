#!/bin/sh
# Brings a device to the versions that a run has tested, with transactional-update. rollout/plan.sh describes the lines.

# Prints whatever could hold a package back.
__hold_settings() { cat "$(tree)/etc/zypp/locks"; }

__is_newer() { __rpm_is_newer "$@"; }

__package_caches() { say /var/cache/zypp/packages; }

# The run's packages come with no list that zypper could plan with, so zypper checks this plan only once they are staged.
__plan_tested() {
    require_booted_default
    __find_due_versions
    zypper_cache=${IS_CHECK:+$PREVIEW}
    : >"$WORK/offered"
    if refresh && plan_upgrade >"$WORK/offered"; then
        __new_versions <"$WORK/offered" | tee "$WORK/offered-versions" | sed 's/^/offered /'
        # A lock, or a repository's priority.
        __due_packages_not_offered "$WORK/offered-versions" | sed 's/^/held /'
    else
        __without_own_sources "$CANNOT_REFRESH"
    fi
    sed -n 's/^solvable_name: */held /p' "$TREE/etc/zypp/locks" 2>/dev/null
    if [ -n "$INBOX" ]; then whole_update "$WORK/baseline" "$WORK/offered" <"$WORK/installed"; else cut -d ' ' -f 1-4 "$WORK/offered"; fi
    # The new snapshot holds all the new files beside the old ones. Packages seldom unpack to over four times their size.
    bytes=$(__from_baseline bytes | grep . || sed -n 's/.*<install-summary.* download-size="\([0-9]*\)".*/\1/p' "$WORK/plan")
    __require_room_for $((${bytes:-0} / 1024)) $((${bytes:-0} / 256)) /var/cache </dev/null
}

# Usage: whole_update BASELINE_FILE OFFERED_FILE
# Reads "NAME VERSION" for what is installed. Prints the "pending" lines that bring each package to the version that the bench
# ended with, and the "pending" lines of the offered file for the packages that the bench did not have.
whole_update() {
    awk '
        FILENAME == "-" { has[$0]; version[$1] = $2; next }
        $1 == "bench" { on_bench[$2] = $3; if (($2 " " $3) in has) same[$2] }
        $1 == "tested" {
            tested[$2]
            if ($4 == "-" ? (($2 " " $3) in has) : !(($2 " " $4) in has) && ($2 in version || $3 == "-"))
                print "pending", $2, ($4 == "-" ? $3 : $2 in version ? version[$2] : "-"), $4
        }
        $1 == "pending" && $3 != "-" && !($2 in on_bench) && !($2 in tested) { print $1, $2, $3, $4 }
        END { for (name in on_bench) if (name in version && !(name in same) && !(name in tested)) print "pending", name, version[name], on_bench[name] }
    ' - "$1" "$2" | sort -u
}

__download_versions() {
    locate
    while read -r name version _; do ask_zypper --no-refresh --pkg-cache-dir "$1" download "$name=$version" </dev/null; done
}

__stage_tested() {
    if [ -z "$INBOX" ]; then
        stage
        return
    fi
    require_booted_default
    __stage_planned_files >/dev/null && describe_repository && mkdir "$STATE/scratch/repos.d" &&
        cp "$STATE/new/frozen.repo" "$STATE/scratch/repos.d" || return
    zypper_cache=$STATE/scratch/cache
    ask_zypper --reposd-dir "$STATE/scratch/repos.d" refresh >&2 || die "zypper cannot read the tested packages"
    plan_upgrade --reposd-dir "$STATE/scratch/repos.d" >"$WORK/staged" || die "zypper cannot plan the upgrade to the tested versions"
    cut -d ' ' -f 1-4 "$WORK/staged"
}

__describe_frozen() { locate && in_tree "$TREE" __rpm_describe_frozen "$1" packages/*.rpm; }
