#!/bin/sh
# Freezes and runs an update with Nix.

stage() {
    __require_no_holders
    verb_caches
    remember_start >&2 || die "cannot read the Nix store and the system profile"
    (freeze) >"$WORK/coming"
    status=$?
    # Finding out what the update is has fetched and built it, which a trial must do itself.
    { restore_sources && delete_new_paths; } >&2 || die "cannot remove the update from the store again"
    [ "$status" = 0 ] || exit 1
    packages | pending_between "$WORK/coming"
}

# Usage: pending_between COMING_FILE
# Reads "NAME VERSION" for the present system, and prints the "pending" lines that lead to the one in the file.
# A new version is paired with an old one only if that is the only one of its name to leave.
pending_between() {
    awk '
        FILENAME == "-" { old[$0]; next }
        $0 in old { delete old[$0]; next }
        { new[$0] }
        END {
            for (line in old) { split(line, word); gone[word[1]] = gone[word[1]] " " word[2] }
            for (line in new) {
                split(line, word); was = "-"
                if (split(gone[word[1]], versions) == 1) { was = versions[1]; delete old[word[1] " " was]; gone[word[1]] = "" }
                print "pending", word[1], was, word[2]
            }
            for (line in old) print "pending", line, "-"
        }
    ' - "$1" | sort
}

remember_start() {
    [ -e "$SYSTEM" ] && nix path-info --all >"$STATE/old/paths" || return
    # As roots, these outlast a garbage collection.
    for profile in "$SYSTEM" "$CHANNELS"; do
        [ -e "$profile" ] || continue
        say "$profile"-*-link | tr ' ' '\n' >"$STATE/old/${profile##*/}.generations"
        nix-store --add-root "$STATE/old/${profile##*/}" --realise "$(resolve "$profile")" || return
    done
    ! has_flake || cp "$(flake)/flake.lock" "$STATE/old"
}

# Prints the packages of the new system.
freeze() {
    cache="file://$STATE/new/cache?compression=zstd"
    if has_flake; then
        or_die "cannot update the flake's inputs; check the device's network and its clock" freeze_flake
    else
        or_die "cannot update the channel nixos; check nix-channel --list, the network and the clock" freeze_channel
    fi
    cd "$WORK" || return
    require_room || return
    or_die "nixos-rebuild cannot build the new system" nixos-rebuild build
    system=$(readlink result) && rm result
    # What was built here is built again by each update. What was fetched keeps its signatures.
    deriver=$(nix-store --query --deriver "$system")
    [ -e "$deriver" ] || deriver=$system
    nix-store --query --requisites --include-outputs "$system" "$deriver" | grep -v '\.drv$' |
        nix path-info --sigs --stdin >signatures || die "cannot list the update"
    awk '$2 != "ultimate" || / ca:/ { print $1 }' signatures >fetched
    or_die "cannot copy the update" nix copy --stdin --to "$cache" <fetched
    nix-store --query --requisites "$system" | names_and_versions
}

# Nix knows the size of what it will fetch, and not of what it will build.
# shellcheck disable=SC2046 # one word for each size
require_room() {
    [ -n "$ROOM_FOR" ] || return 0
    set -- $(nixos-rebuild dry-build 2>&1 | sizes_in_kb)
    say "$2" /nix/store | __require_room_for "$1" 0 /nix/store
}

# Reads the output of a dry run, and prints the KB of its downloads and of their files.
sizes_in_kb() {
    awk -F '[ (]' '
        function kb(at) { return $at * 1024 ^ (index("BKMG", substr($(at + 1), 1, 1)) - 2) }
        /will be fetched \(.* download, .* unpacked\)/ { download += kb(NF - 5); files += kb(NF - 2) }
        END { printf "%.0f %.0f\n", download, files }
    '
}

__automatic_updaters() { say nixos-upgrade.service; }

freeze_flake() {
    if [ -n "$INBOX" ]; then lock_tested_inputs; else without_nix_caches nix flake update --flake "$(flake)"; fi || return
    cp "$(flake)/flake.lock" "$STATE/new" && without_nix_caches nix flake archive --to "$cache" "$(flake)"
}

freeze_channel() {
    if [ -n "$INBOX" ]; then
        tarball=$INBOX/nixos/nixexprs.tar.xz
    else
        url=$(nix-channel --list | awk '$1 == "nixos" { print $2 }')
        [ -n "$url" ] && tarball=$(nix-prefetch-url --print-path "$url/nixexprs.tar.xz" | grep '^/') || return
    fi
    mkdir "$STATE/new/nixos" && cp "$tarball" "$STATE/new/nixos/nixexprs.tar.xz" && (use_frozen_channel && nix-channel --update nixos)
}

# The frozen channel takes the place of the device's in a home of its own.
use_frozen_channel() {
    mkdir -p "$STATE/scratch/home" || return
    {
        grep -sv ' nixos$' "$HOME/.nix-channels"
        say "file://$STATE/new/nixos nixos"
    } >"$STATE/scratch/home/.nix-channels"
    HOME=$STATE/scratch/home
    configure 'use-xdg-base-directories = false'
}

# In a trial Nix sees only the frozen update, so every trial installs the same system whatever the channel does.
update() (
    say phase refresh
    [ -z "$FROZEN" ] || configure "substituters = file://$STATE/new/cache" 'substitute = true'
    if has_flake; then
        refresh && nixos-rebuild switch
    else
        [ -z "$FROZEN" ] || use_frozen_channel || exit
        nixos-rebuild switch --upgrade
    fi
)

refresh() (
    if ! has_flake; then
        [ -z "$FROZEN" ] || use_frozen_channel || exit
        nix-channel --update nixos
    elif [ -n "$FROZEN" ]; then
        cp "$STATE/new/flake.lock" "$(flake)"
    else
        without_nix_caches nix flake update --flake "$(flake)"
    fi
)
