#!/bin/sh
# Freezes and runs an update with pacman.

stage() { read_config && stage_from "$WORK/config"; }

# Usage: stage_from CONFIG_FILE
stage_from() {
    __require_no_holders
    # A database folder of its own leaves the refresh to the update.
    ln -s "$database/local" "$STATE/scratch/local" && chmod 755 "$STATE" "$STATE/new" "$STATE/scratch"
    sed '/^CacheDir/d' "$1" >"$WORK/stage.conf"
    set -- --config "$WORK/stage.conf" --dbpath "$STATE/scratch" --cachedir "$STATE/new" --logfile /dev/null
    noting_errors system_pacman "$@" -Sy >&2 ||
        die "a mirror cannot be read; check the device's network, its mirrors and its clock ($(first_error))"
    fetch_update "$@" || { renew_keyrings "$@" && fetch_update "$@"; } ||
        die "cannot download the update; check the device's mirrors, its clock and pacman's keyring ($(first_error))"
    grep -q '^planned ' "$WORK/plan" || return 0
    # The mirror's own databases and signatures are kept, so that the update is verified as ever.
    cp "$STATE"/scratch/sync/*.db* "$STATE/new" || die "cannot keep the package databases"
    served_from "$STATE/new" <"$WORK/config" >"$STATE/new/pacman.conf"
    chmod -R a+rX "$STATE/new"
    packages | pending_in_plan "$WORK/plan"
}

# Usage: served_from FOLDER
# Reads the output of pacman-conf, and prints it with the folder as the only server of each repository.
served_from() {
    awk -v folder="$1" '
        !/^(Cache)?Server/
        /^\[/ && $0 != "[options]" { print "Server = file://" folder }
    '
}

# Usage: pending_in_plan PLAN_FILE
# Reads "NAME VERSION" for what is installed. Prints the "pending" lines for the plan that fetch_update wrote.
pending_in_plan() {
    awk '
        FILENAME == "-" { old[$1] = $2; next }
        $1 == "planned" { print "pending", $2, ($2 in old ? old[$2] : "-"), $3 }
        /^:: Replace / && !seen[$3]++ { print "pending", $3, old[$3], "-" }
    ' - "$1"
}

noting_errors() {
    "$@" 2>"$WORK/complaint"
    status=$?
    cat "$WORK/complaint" >&2
    return "$status"
}

first_error() { grep -m 1 '^error: ' "$WORK/complaint"; }

# Takes pacman's options for the staging. Writes the plan, and downloads and verifies its packages.
fetch_update() {
    noting_errors system_pacman "$@" -Sup --print-format 'planned %n %v' >"$WORK/plan" ||
        die "pacman cannot plan the upgrade ($(first_error))"
    ! grep -q '^planned ' "$WORK/plan" || noting_errors system_pacman "$@" -Suw >>"$WORK/plan"
}

# Prints the installed packages that bring pacman its keys.
keyrings() { grep -l '^usr/share/pacman/keyrings/.' "$database"/local/*/files | sed 's|/files$||' | split_names | cut -d ' ' -f 1; }

# An old image does not know the keys of newer packagers, so their keyrings are installed first and for good.
renew_keyrings() {
    grep -Eq 'signature|keyring' "$WORK/complaint" || return
    keyrings | planned_versions "$WORK/plan" >"$WORK/keyrings"
    [ -s "$WORK/keyrings" ] || return
    while read -r name version; do
        noting_errors system_pacman "$@" -Swdd "$name" </dev/null >&2 || return
        # A repair looks for it in the cache, should the power fail now.
        cp "$STATE/new/$name-$version"-*.pkg.tar* "${caches%%[[:space:]]*}" && sync && file=$(package_at_hand "$name" "$version") || return
        noting_errors system_pacman -U "$file" </dev/null >&2 || return
    done <"$WORK/keyrings"
}

# Usage: planned_versions PLAN_FILE
# Reads names, and prints "NAME VERSION" for those that the plan installs.
planned_versions() {
    awk '
        FILENAME == "-" { keyring[$1]; next }
        $1 == "planned" && $2 in keyring { print $2, $3 }
    ' - "$1"
}

update() {
    say phase refresh
    pacman -Syu
}
