#!/bin/sh
# Freezes and runs an update with dnf.

# Usage: download_update FOLDER [OPTION...]
# Prints the "pending" lines.
download_update() {
    folder=$1
    shift
    require_room "$@" || exit
    system_dnf -y "$@" upgrade --refresh "$EVERY_REPOSITORY" --downloadonly "--destdir=$folder" >"$WORK/plan" ||
        die "dnf cannot download the update; check the device's network and its clock, and disable any repository that is gone"
    cat "$WORK/plan" >&2
    set -- "$folder"/*.rpm
    [ -f "$1" ] || return 0
    __rpm_describe "$@" >"$WORK/new" || die "cannot read the update's packages"
    packages | pending_in_plan "$WORK/new" "$WORK/plan"
}

# Takes dnf's options. New dependencies are not known yet, and are left to rpm's own check. A rollback needs a copy of /boot.
# shellcheck disable=SC2046 # one word for each package or size
require_room() {
    [ -n "$ROOM_FOR" ] || return 0
    system_dnf -q -y "$@" repoquery --refresh --upgrades --latest-limit=1 --qf 'size %{name} %{downloadsize} %{installsize}\n' |
        grep '^size ' >"$WORK/sizes" || return 0
    { [ "$ROOM_FOR" != rollback ] || say "$(du -sk /boot 2>/dev/null | cut -f 1 | grep . || say 0)" "$STATE"; } |
        __require_room_for $(sizes_in_kb <"$WORK/sizes") "$ROOT/var/cache" $(cut -d ' ' -f 2 "$WORK/sizes" | sort -u)
}

# Reads "size NAME DOWNLOAD_BYTES INSTALLED_BYTES", and prints the KB of the downloads and of their files.
sizes_in_kb() { awk '{ download += $3; files += $4 } END { printf "%.0f %.0f\n", download / 1024, files / 1024 }'; }

stage() {
    __require_no_holders
    download_update "$STATE/new"
    set -- "$STATE"/new/*.rpm
    [ ! -f "$1" ] || index "$@" >&2 || die "cannot index the update"
}

verb_preview() {
    __open_preview
    download_update "$PREVIEW" "--setopt=cachedir=$PREVIEW/cache" "--setopt=logdir=$PREVIEW"
}

# Usage: pending_in_plan NEW_FILE PLAN_FILE
# Reads "NAME VERSION" for what is installed. Prints the "pending" lines for the downloads, as __rpm_describe lists them in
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
