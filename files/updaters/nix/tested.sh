#!/bin/sh
# Builds a device's own configuration from the nixpkgs that a run has tested. rollout/plan.sh describes the lines.

# Only the build shows what will change, so there is no "pending" line. The system's version is that of its nixpkgs.
__plan_tested() {
    own=$(sed -n 's/^nixos-system-[^ ]* \([^+]*\)+.*/\1/p' "$WORK/installed" | head -n 1)
    tested=$(__from_baseline tested | sed -n 's/^nixos-system-[^ ]* [^ ]* \([^+]*\)+.*/\1/p' | head -n 1)
    [ -z "$tested" ] || [ "$(printf '%s\n' "$own" "$tested" | sort -V | tail -n 1)" = "$tested" ] || say ahead nixpkgs
    if has_flake; then say need flake.lock -; else say need channel -; fi
}

__package_caches() { :; }

# A channel offers only its newest version.
__download_versions() { cat >/dev/null; }

__stage_tested() { stage; }

# Gives each input of the device's flake the revision that the bench locked for the same address. The other inputs stay.
lock_tested_inputs() {
    # shellcheck disable=SC2016 # Nix's own syntax
    OWN_LOCK=$(flake)/flake.lock TESTED_LOCK=$INBOX/flake.lock nix eval --impure --raw --expr '
        with builtins; let
          read = name: fromJSON (readFile (getEnv name));
          own = read "OWN_LOCK";
          tested = node: filter (it: it ? original && it.original == node.original or null) (attrValues (read "TESTED_LOCK").nodes);
          relock = _: node: if tested node == [ ] then node else node // { inherit (head (tested node)) locked; };
        in toJSON (own // { nodes = mapAttrs relock own.nodes; })
    ' >"$WORK/flake.lock" && cp "$WORK/flake.lock" "$(flake)"
}

# A device takes store paths from its own binary caches, so the cache's files belong to no package.
__describe_frozen() {
    [ ! -e flake.lock ] || say "flake.lock flake.lock - unverified since a lock has checksums, and no signature"
    [ ! -d nixos ] || say "nixos/nixexprs.tar.xz channel - unverified since a channel has no signature"
    if nix store verify --store "file://$STATE/new/cache" --all --no-contents >"$1/nix.txt" 2>&1; then
        verdict="verified by the keys that Nix trusts, or by its content address"
    else
        verdict="unverified since Nix does not trust every path of the cache"
    fi
    find cache -type f | sed "s|\$| - - $verdict|"
}
