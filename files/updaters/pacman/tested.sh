#!/bin/sh
# Brings a device to the versions that a run has tested, with pacman. rollout/plan.sh describes the lines.
# The tested lists are the mirror's whole databases, so a plan shows any package that would be left behind.

# Prints whatever could hold a package back.
__hold_settings() { pacman-conf IgnorePkg IgnoreGroup; }

__is_newer() { [ "$(vercmp "$1" "$2")" -gt 0 ]; }

__package_caches() { read_config && say "$caches"; }

# Prints the device's settings with the inbox as its mirror. A repository that the bench lacked stays as the device last saw it.
served_from_inbox() {
    for repository in $repositories; do
        [ -e "$INBOX/$repository.db" ] || cp "$database/sync/$repository".db* "$INBOX" ||
            die "the repository $repository was not tested, and the device has no list of it"
    done
    chmod -R a+rX "$INBOX" && served_from "$INBOX" <"$WORK/config"
}

# Usage: plan_upgrade NAME CONFIG_FILE
# Refreshes a database folder of that name in $PREVIEW, and writes its "pending" lines to $WORK/NAME.
plan_upgrade() {
    mkdir "$PREVIEW/$1" && ln -s "$database/local" "$PREVIEW/$1/local" || return
    plan=$WORK/$1
    set -- --config "$2" --dbpath "$PREVIEW/$1" --logfile /dev/null
    noting_errors system_pacman "$@" -Sy >&2 && noting_errors system_pacman "$@" -Sup --print-format 'planned %n %v' >"$WORK/plan" &&
        pending_in_plan "$WORK/plan" <"$WORK/installed" >"$plan"
}

# shellcheck disable=SC2046 # one word for each package or size
__plan_tested() {
    read_config
    __find_due_versions
    if plan_upgrade own "$WORK/config"; then
        __new_versions <"$WORK/own" | sed 's/^/offered /'
    else
        __without_own_sources "pacman cannot plan the upgrade; check the device's network, its mirrors and its clock ($(first_error))"
    fi
    chosen=own
    if [ -n "$INBOX" ]; then
        chosen=tested
        served_from_inbox >"$WORK/tested.conf" || return
        plan_upgrade tested "$WORK/tested.conf" || die "pacman cannot plan the upgrade ($(first_error))"
        # The bench has installed a keyring before its update, and the device may have to do so too.
        keyrings | planned_versions "$WORK/plan" | sed 's/^/need /'
    fi
    cat "$WORK/$chosen"
    __due_packages_matching "$(option IgnorePkg)" | sed 's/^/held /'
    __new_versions <"$WORK/$chosen" | cut -d ' ' -f 1 | grep . >"$WORK/planned" || return 0
    __require_room_for $(system_pacman --dbpath "$PREVIEW/$chosen" -Si $(cat "$WORK/planned") | sizes_in_kb) \
        "${caches%%[[:space:]]*}" $(cat "$WORK/planned") </dev/null
}

# Reads the output of pacman -Si, and prints the KB of the downloads and of their files.
sizes_in_kb() {
    awk '
        /^(Download|Installed) Size/ { kb[$1] += $4 * 1024 ^ (index("BKMG", substr($5, 1, 1)) - 2) }
        END { printf "%.0f %.0f\n", kb["Download"], kb["Installed"] }
    '
}

# Asks the device's mirrors for the files that the tested lists name. One that they have dropped would stop them all.
__download_versions() {
    read_config
    mkdir -p "$1/db/sync" && cp "$INBOX"/*.db* "$1/db/sync" && sed '/^CacheDir/d' "$WORK/config" >"$WORK/download.conf" || return
    while read -r name _; do
        system_pacman --config "$WORK/download.conf" --dbpath "$1/db" --cachedir "$1" --logfile /dev/null -Swdd "$name" </dev/null
    done
}

__stage_tested() {
    read_config
    if [ -n "$INBOX" ]; then served_from_inbox; else cat "$WORK/config"; fi >"$WORK/sources.conf" && stage_from "$WORK/sources.conf"
}

__describe_frozen() {
    read_config
    for file in *.pkg.tar*; do
        signed=${file%.sig}
        package=$(say "${signed%-*}" | split_names)
        gpg --homedir "$keyring" --no-auto-check-trustdb --status-fd 1 --verify "$signed.sig" "$signed" >"$1/$signed.txt" 2>/dev/null
        if grep -Eq 'TRUST_(FULLY|ULTIMATE)' "$1/$signed.txt"; then
            say "$file $package verified by $(sed -n 's/.* VALIDSIG \([^ ]*\).*/\1/p' "$1/$signed.txt")"
        else
            say "$file $package unverified since it has no signature from a trusted key"
        fi
    done
}
