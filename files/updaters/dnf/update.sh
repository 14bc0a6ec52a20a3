#!/bin/sh
# Freezes and runs an update with dnf.

stage() {
    __require_no_holders
    system_dnf -y upgrade --refresh "$EVERY_REPOSITORY" --downloadonly "--destdir=$STATE/new" >"$WORK/plan" ||
        die "dnf cannot download the update; check the device's network and its clock, and disable any repository that is gone"
    cat "$WORK/plan" >&2
    set -- "$STATE"/new/*.rpm
    [ -f "$1" ] || return 0
    __rpm_describe "$@" >"$WORK/new" || die "cannot read the update's packages"
    packages | pending_in_plan "$WORK/new" "$WORK/plan"
    index "$@" >&2 || die "cannot index the update"
}

# Usage: pending_in_plan NEW_FILE PLAN_FILE
# Reads "NAME VERSION" for what is installed. Prints the "pending" lines for each "NAME VERSION" in
# NEW_FILE, and for what the plan of dnf 4 or dnf5 removes.
pending_in_plan() {
    awk '
        FILENAME == "-" { old[$1] = $2; copies[$1]++; next }
        FILENAME == ARGV[2] { print "pending", $1, ($1 in old ? old[$1] : "-"), $2; delete old[$1]; next }
        /^[^ ]/ { is_removal = /^Removing/; next }
        # What was built for the oldest kernel leaves with it.
        is_removal && $1 in old && copies[$1] == 1 { print "pending", $1, old[$1], "-"; next }
        # dnf 4 writes NAME.ARCH, and dnf5 the name alone.
        $1 == "replacing" {
            if (NF == 3) sub(/\.[^.]*$/, "", $2)
            if ($2 in old) print "pending", $2, old[$2], "-"
            delete old[$2]
        }
    ' - "$1" "$2" | sort -u
}

update() {
    say phase refresh
    held=$(__await_holders) || { say "Error: $held" && return 1; }
    dnf -y upgrade --refresh "$EVERY_REPOSITORY"
}
