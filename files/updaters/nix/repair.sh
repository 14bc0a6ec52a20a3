#!/bin/sh
# The repair ladder for Nix.

STORE_DAMAGE="file_missing store_path_empty store_path_changed derivation_damaged"

ladder() {
    say restore_database database_damaged
    say clear_cache cache_damaged
    say restore_lock metadata_damaged
    say repair_paths file_missing store_path_empty store_path_changed
    say delete_paths "$STORE_DAMAGE"
    say evaluate_again "$STORE_DAMAGE"
    say roll_back profile_broken "$STORE_DAMAGE"
    say rebuild_boot_files boot_file
    say finish_transaction transaction_unfinished
    say activate service_down
}

# shellcheck disable=SC2086 # one word for each code
damaged_paths() { __details_of_findings $STORE_DAMAGE; }

# True when the path is registered, and the last examination found no damage in it or in what it needs.
is_intact() {
    nix-store --query --requisites "$1" >"$WORK/closure" 2>/dev/null && ! damaged_paths | grep -qxFf "$WORK/closure"
}

can_write() { is_live || refuse "Nix repairs only the running system; use nixos-enter"; }

repair_restore_database() {
    __details_of_findings database_damaged | grep -q '/schema$' || refuse "Nix keeps no copy of its database: flash the device again" || return
    # The version of every Nix since 2.0.
    __copy_aside "$ROOT/nix/var/nix/db/schema" && printf 10 >"$ROOT/nix/var/nix/db/schema"
}

repair_clear_cache() {
    for cache in $(__details_of_findings cache_damaged); do
        for file in "$ROOT$cache"*; do set_aside "$file" || return; done
    done
}

repair_restore_lock() {
    can_write || return
    lock=$(flake)/flake.lock
    if [ -n "$FROZEN" ]; then
        cp "$STATE/old/flake.lock" "$WORK/lock"
    else
        git -C "${lock%/*}" show HEAD:./flake.lock >"$WORK/lock"
    fi && { __copy_aside "$lock" && cp "$WORK/lock" "$lock"; return; }
    [ -n "$UPGRADE" ] || refuse "no copy of flake.lock is left; put one back, or allow upgrades" || return
    set_aside "$lock" && refresh
}

keep_damaged() { [ -e "$ASIDE$1" ] || __copy_aside "$1"; }

# Fetches each path again, or builds it from its derivation. One call for each, since the first failure ends a call.
repair_repair_paths() {
    can_write || return
    [ -z "$FROZEN" ] || configure "extra-substituters = file://$STATE/new/cache"
    copy_database
    damaged_paths | grep -v '\.drv$' | bad_paths >"$WORK/bad"
    # Sorted so that nothing is built from inputs that are still damaged.
    xargs -r nix-store --query --requisites <"$WORK/bad" >"$WORK/sorted"
    grep -xFf "$WORK/bad" "$WORK/sorted" | while read -r path; do
        keep_damaged "$path" && nix-store --repair-path "$path" </dev/null
    done
}

# Removes the profile's damaged generations. If the current one is among them, the newest intact one takes its place.
drop_generations() {
    intact='' spoilt=''
    for link in $(printf '%s\n' "$1"-*-link | sort -V); do
        [ -L "$link" ] || continue
        if is_intact "$link"; then intact=$link; else spoilt="$spoilt $link"; fi
    done
    if ! is_intact "$1"; then
        [ -n "$intact" ] || refuse "$1 has no intact generation" || return
        __copy_aside "$1" && ln -sfn "${intact##*/}" "$1" || return
    fi
    for link in $spoilt; do set_aside "$link" || return; done
}

# What nothing uses is made again by the next rebuild. Nix itself refuses to delete a path that is in use.
delete_unused() {
    configure 'keep-derivations = false' 'keep-outputs = false'
    nix-store --gc --print-dead >"$WORK/dead" || return
    damaged_paths | grep -xFf "$WORK/dead" | xargs -r nix-store --query --referrers-closure >"$WORK/doomed"
    [ -s "$WORK/doomed" ] || return 0
    while read -r path; do keep_damaged "$path" || return; done <"$WORK/doomed"
    nix store delete --stdin <"$WORK/doomed"
}

repair_delete_paths() {
    can_write || return
    # A channel cannot be fetched again while its damaged copy is registered.
    if [ -L "$CHANNELS" ] && ! is_intact "$CHANNELS"; then drop_generations "$CHANNELS"; fi
    delete_unused
}

# Evaluating writes the derivations and their sources again, and with those Nix can rebuild what no cache has.
repair_evaluate_again() {
    can_write || return
    [ -z "$FROZEN" ] || configure "extra-substituters = file://$STATE/new/cache"
    [ -z "$UPGRADE" ] || refresh
    if has_flake; then
        nix eval --repair --no-update-lock-file --no-eval-cache \
            "$(flake)#nixosConfigurations.\"$(uname -n)\".config.system.build.toplevel.drvPath"
    else
        nix-instantiate --repair '<nixpkgs/nixos>' -A system
    fi
    repair_repair_paths
}

# Nix's database still knows what a damaged manifest referred to.
packages_in_profile() { nix-store --query --references "$1" "$(readlink -f "$1/manifest.nix")" | grep -v manifest | sort -u; }

# Nothing can fetch or build the manifest of a profile that nix-env made.
roll_back_other_profiles() {
    for profile in "$PROFILES"/default "$PROFILES"/per-user/*/profile /root/.local/state/nix/profiles/profile \
        /home/*/.local/state/nix/profiles/profile; do
        { [ -L "$profile" ] && ! is_intact "$profile"; } || continue
        packages_in_profile "$profile" >"$WORK/had"
        drop_generations "$profile" || continue
        lacking=$(packages_in_profile "$profile" | comm -13 - "$WORK/had" | cut -c 45- | xargs)
        [ -z "$lacking" ] || say lost "$lacking from the profile $profile, which was rolled back; install that again" >&4
    done
}

repair_roll_back() {
    can_write || return
    if [ -L "$CHANNELS" ] && ! is_intact "$CHANNELS"; then drop_generations "$CHANNELS"; fi
    if [ -z "$UPGRADE" ] && [ "$(resolve /run/current-system)" = "$(resolve "$SYSTEM")" ] && ! is_intact "$SYSTEM"; then
        refuse "the running generation cannot be fetched or built again; run nixos-rebuild switch --rollback, or allow upgrades"
        return
    fi
    drop_generations "$SYSTEM" || return
    [ -z "$spoilt$(__details_of_findings profile_broken)" ] || write_menu
    roll_back_other_profiles
    delete_unused
}

# Never a rebuild, which would also apply whatever has changed in /etc/nixos.
write_menu() {
    can_write || return
    is_intact "$SYSTEM" || refuse "the newest generation is damaged, and must not become the one that boots" || return
    __copy_aside "$MENU" && "$SYSTEM/bin/switch-to-configuration" boot || return
    pinned=$(sed -n 's/^note boot_entry_pinned //p' "$WORK/examination")
    if [ -n "$pinned" ] && grep -qxF "LABEL $pinned" "$MENU"; then sed -i "s/^DEFAULT .*/DEFAULT $pinned/" "$MENU"; fi
}

repair_rebuild_boot_files() {
    if is_live && is_intact "$SYSTEM"; then
        for file in $(__details_of_findings boot_file | grep -o '^/boot/nixos/[^/ ]*'); do set_aside "$file" || return; done
    fi
    write_menu
}

repair_finish_transaction() { write_menu; }

# A system that booted from damaged files has not been set up by them, and restarting its services is not enough.
repair_activate() {
    if ! is_live || ! is_intact "$SYSTEM"; then return 1; fi
    [ ! -e /run/current-system ] || [ "$(resolve /run/current-system)" = "$(resolve "$SYSTEM")" ] || return 0
    # With nothing repaired, the service is down for some other reason.
    [ -d "$ASIDE" ] || return 0
    # An activation starts every service, also one that was stopped on purpose.
    [ ! -s "$WORK/stopped" ] || return 0
    "$SYSTEM/bin/switch-to-configuration" test
}
