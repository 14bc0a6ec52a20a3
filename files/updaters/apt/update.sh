#!/bin/sh
# Freezes and runs an update with apt.

# Usage: planned_upgrade APT_FUNCTION
# Ubuntu offers a phased update to some machines only, so like devices would get different plans.
planned_upgrade() {
    "$1" -s --allow-downgrades -o APT::Get::Never-Include-Phased-Updates=true full-upgrade >"$WORK/plan" && packages | pending_in_plan "$WORK/plan"
}

stage() {
    __require_no_holders
    refresh system_apt >&2 || die "a package source cannot be read; check the device's network, its sources and its clock"
    planned_upgrade system_apt >"$WORK/staged" || die "apt-get cannot plan the upgrade"
    cat "$WORK/staged"
    [ -s "$WORK/staged" ] || return 0
    # shellcheck disable=SC2046 # one word for each package
    download "$STATE/new" $(awk '$4 != "-" { print $2 "=" $4 }' "$WORK/staged") >&2 || die "cannot download the update"
    freeze_downloads
}

freeze_downloads() {
    index "$STATE/new" || die "cannot index the update"
    printf '%s\n' 'Package: *' 'Pin: origin ""' 'Pin-Priority: 1001' >"$STATE/scratch/preferences"
}

# Usage: pending_in_plan PLAN_FILE
# Reads "NAME:ARCHITECTURE VERSION" for what is installed. Prints the "pending" lines for the plan of apt-get -s.
pending_in_plan() {
    awk '
        FILENAME == "-" { old[$1] = $2; split($1, part, ":"); full[part[1]] = $1; next }
        $1 == "Inst" {
            name = $2; sub(/:.*/, "", name); was = full[name]
            match($0, /\([^ ]*/); new = substr($0, RSTART + 1, RLENGTH - 1)
            match($0, /\[[^] ]*\]\)/); name = name ":" substr($0, RSTART + 1, RLENGTH - 3)
            # An upgrade can change the architecture, to or from "all".
            if ($3 ~ /^\[/ && !(name in old)) print "pending", was, old[was], "-"
            print "pending", name, (name in old ? old[name] : "-"), new
        }
        $1 == "Remv" { name = $2 in old ? $2 : full[$2]; print "pending", name, old[name], "-" }
    ' - "$1"
}

download() (
    cd "$1" && shift && system_apt -o APT::Sandbox::User=root ${LOOKING:+-o Dir::Cache::pkgcache=/proc/none/cache} download "$@"
)

index() (
    cd "$1" || exit
    for deb in *.deb; do
        # An epoch is written as %3a, which apt would decode.
        case $deb in *%*) plain=$(say "$deb" | tr % _) && mv "$deb" "$plain" && deb=$plain ;; esac
        dpkg-deb -f "$deb" || exit
        printf 'Filename: ./%s\nSize: %s\nSHA256: %.64s\n\n' "$deb" "$(wc -c <"$deb")" "$(sha256sum "$deb")"
    done >Packages
    printf 'Date: Sat, 01 Jan 2000 00:00:00 UTC\nSHA256:\n %.64s %s Packages\n' "$(sha256sum Packages)" "$(wc -c <Packages)" >Release
    say "deb [trusted=yes] copy:$1 ./" >sources.list
)

adopt() { index "$STATE/new"; }

update() {
    say phase refresh
    held=$(__await_holders) || { say "E: $held" && return 1; }
    refresh apt || return
    say phase download
    apt -o APT::Status-Fd=3 full-upgrade 3>&1
}
