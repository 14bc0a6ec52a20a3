#!/bin/sh
# Makes an update with Nix pending again.

# The old generation is all that a rewind needs, and stage has made it a root.
keep_old() { [ -e "$STATE/old/system" ]; }

restore_profile() {
    old=$STATE/old/${1##*/}
    [ -e "$old" ] || return 0
    for link in "$1"-*-link; do
        grep -qxF "$link" "$old.generations" || rm -f "$link"
    done
    for link in "$1"-*-link; do
        if [ "$(readlink "$link")" = "$(readlink "$old")" ]; then ln -sfn "${link##*/}" "$1"; fi
    done
    [ "$(resolve "$1")" = "$(readlink "$old")" ] || nix-env --profile "$1" --set "$(readlink "$old")"
}

restore_sources() {
    rm -rf "$STATE/scratch/home"
    restore_profile "$CHANNELS" && { ! has_flake || cp "$STATE/old/flake.lock" "$(flake)"; }
}

# The booted system and its processes do not count as users of a path: a reboot follows, and the update must not find it.
delete_new_paths() {
    nix-store --gc --print-roots >"$WORK/roots" || return
    awk '$1 !~ /^"?(\/proc\/|\/run\/booted-system|\{)/ { print $NF }' "$WORK/roots" |
        xargs -r nix-store --query --requisites >"$WORK/in-use" || return
    nix path-info --all | grep -vxF -f "$STATE/old/paths" -f "$WORK/in-use" |
        nix store delete --stdin --ignore-liveness
}

rewind() {
    __require_no_holders
    restore_profile "$SYSTEM" && restore_sources || return
    # While the boot menu still names the new system, that must stay in the store.
    "$SYSTEM/bin/switch-to-configuration" boot || return
    # This also fails for a unit that does not start, which the check of the starting state will name.
    "$SYSTEM/bin/switch-to-configuration" test
    [ "$(resolve /run/current-system)" = "$(resolve "$SYSTEM")" ] || return
    # After a rollback the new paths may be in use, and nothing needs them gone.
    [ -n "$IS_ROLLBACK" ] || delete_new_paths
}
