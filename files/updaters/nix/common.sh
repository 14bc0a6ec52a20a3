#!/bin/sh
# nixos-rebuild: NixOS, from root's channels or from the flake in /etc/nixos.

PROFILES=/nix/var/nix/profiles
SYSTEM=$PROFILES/system
CHANNELS=$PROFILES/per-user/root/channels
SWITCH_LOCK=/run/nixos/switch-to-configuration.lock
MENU=/boot/extlinux/extlinux.conf
# Root's channel list is in its home, and only a login is sure to set these two.
HOME=~root
export HOME NIX_PATH="${NIX_PATH:-nixpkgs=$CHANNELS/nixos:nixos-config=/etc/nixos/configuration.nix:$CHANNELS}"

nix() { command nix --extra-experimental-features 'nix-command flakes' "$@"; }
has_flake() { [ -e "$ROOT/etc/nixos/flake.nix" ]; }
flake() { dirname "$(readlink -f /etc/nixos/flake.nix)"; }

configure() {
    NIX_CONFIG=$(printf '%s\n' "${NIX_CONFIG:-}" "$@")
    export NIX_CONFIG
}

# Follows a profile's links, which are absolute even under ROOT.
resolve() {
    target=$1
    for _ in 1 2 3 4 5; do
        next=$(readlink "$ROOT$target") || break
        case $next in /*) target=$next ;; *) target=${target%/*}/$next ;; esac
    done
    say "$target"
}

# Opening the store writes to its database, so whatever only looks is given a copy.
copy_database() {
    rm -rf "$WORK/state" && mkdir -p "$WORK/state/db" || return
    cp "$ROOT"/nix/var/nix/db/schema "$ROOT"/nix/var/nix/db/db.sqlite* "$WORK/state/db" && rm -f "$WORK/state/db/db.sqlite-shm"
}

query_store_copy() (
    export NIX_REMOTE="local?real=$ROOT/nix/store&state=$WORK/state&log=$WORK/state" XDG_CACHE_HOME="$WORK/state"
    configure 'build-users-group =' 'gc-reserved-space = 0' 'substituters ='
    "$@"
)

# Reads store paths, and prints "NAME VERSION+HASH", sorted, or "NAME HASH" for a path with no version.
# A rebuild can change a package and leave its version, so the hash is part of that.
names_and_versions() {
    awk '{
        sub(/.*\//, ""); name = substr($0, 34); version = ""
        if (match(name, /-[0-9]/)) { version = substr(name, RSTART + 1) "+"; name = substr(name, 1, RSTART - 1) }
        print name, version substr($0, 1, 8)
    }' | sort
}

packages() {
    copy_database 2>/dev/null && query_store_copy nix-store --query --requisites "$(resolve "$SYSTEM")" 2>/dev/null | names_and_versions
}

# A rebuild beside ours would lose its new paths to delete_new_paths.
holders() { __holder_by_kernel_lock "$SWITCH_LOCK" /nix/var/nix/gc.lock /nix/var/nix/temproots/*; }

# Usage: or_die SENTENCE COMMAND...
# Quotes the command's own error, since a clean-up has the last word in the log. A trace opens with a bare "error:".
or_die() {
    sentence=$1
    shift
    rm -f "$WORK/succeeded"
    { "$@" 2>&1 && : >"$WORK/succeeded"; } | tee "$WORK/said" >&2
    [ ! -e "$WORK/succeeded" ] || return 0
    reason=$({ grep '^ *error: .' "$WORK/said" || grep . "$WORK/said" | tail -n 1; } | sed 's/^ *//; q')
    die "$sentence${reason:+ ($reason)}"
}

# Nix remembers what a server said, and falls back on that when it gets no answer.
without_nix_caches() (
    XDG_CACHE_HOME=$(mktemp -d -p /var/tmp) || exit
    export XDG_CACHE_HOME
    trap 'rm -rf "$XDG_CACHE_HOME"' EXIT
    "$@"
)

# Nix only warns of a cache that it cannot reach, and then compiles everything. The roles call this too.
verb_caches() {
    for cache in $(nix show-config 2>/dev/null | sed -n 's/^substituters = //p' | grep -o 'https\?://[^ ]*'); do
        or_die "a binary cache cannot be reached; check the device's network, its clock and nix.settings.substituters" \
            without_nix_caches nix store ping --option download-attempts 2 --option connect-timeout 30 --store "$cache"
    done
}

cautions() {
    timers=/etc/systemd/system/timers.target.wants
    [ ! -e "$timers/nixos-upgrade.timer" ] ||
        caution "NixOS upgrades itself, which can spend the update. Set system.autoUpgrade.enable = false, or run provision."
    [ ! -e "$timers/nix-gc.timer" ] ||
        caution "Nix collects its garbage on a timer, which can keep the store busy in a trial. Set nix.gc.automatic = false."
}
