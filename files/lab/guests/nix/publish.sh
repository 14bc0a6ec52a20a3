#!/bin/sh
# Usage: publish.sh DATA_PACKAGES FILES_IN_EACH
# Sets up Nix, and publishes releases 1 and 2 under /srv/nix: a channel for each, and one signed binary cache.
set -eu
here=$(dirname "$0") packages=$1 files=$2
export HOME=/tmp/publish
mkdir -p "$HOME" /etc/nix /etc/nixos /srv/nix /nix/var/nix/gcroots
install -m 755 "$here/nixos-rebuild" "$here/nixos-boot" /usr/local/bin
ln -s /run/current-system /run/booted-system /nix/var/nix/gcroots

# The key guards nothing. It comes from a fixed seed, so that each build gives the same cache.
seed() { printf '%032d' 0; }
public() {
    { printf '\060\056\002\001\000\060\005\006\003\053\145\160\004\042\004\040' && seed; } |
        openssl pkey -inform DER -pubout -outform DER | tail -c 32
}
echo "lab:$({ seed && public; } | base64 -w 0)" >"$HOME/key"

# The builders are Debian's shell and tools, which a sandbox would hide.
cat >/etc/nix/nix.conf <<EOF
substituters = file:///srv/nix/cache
trusted-public-keys = lab:$(public | base64)
nix-path = nixpkgs=/nix/var/nix/profiles/per-user/root/channels/nixos nixos-config=/etc/nixos/configuration.nix
extra-platforms = lab
tarball-ttl = 0
build-users-group =
sandbox = false
EOF
echo '{ hostName = "lab"; }' >/etc/nixos/configuration.nix

# Prints $2 numbered lines that belong to $1 and to this release.
lines() { seq -f "%.0f of $1 in release $release" "$2"; }

build() {
    mkdir -p "$1"
    case ${1#*-} in
    linux-*) lines linux 100000 | gzip -1 -n >"$1/Image" ;;
    libedge-*) echo "reading() { echo \"release $release: \$(cat /proc/loadavg)\"; }" >"$1/libedge.sh" ;;
    edge-app-*)
        mkdir "$1/bin"
        sed "s|@libedge@|$library|" "$here/edge-app" >"$1/bin/edge-app"
        chmod +x "$1/bin/edge-app"
        ;;
    *) lines "${1#*-}" $((files * 400)) | split -d -a 3 -l 400 - "$1/table-" ;;
    esac
}

for release in 1 2; do
    tree=$HOME/nixos-$release
    cp -R "$here/nixpkgs" "$tree"
    echo "{ release = \"$release\"; dataPackages = $packages; }" >"$tree/release.nix"
    mkdir "/srv/nix/release-$release"
    tar -C "$HOME" --sort=name --mtime=@1 --owner=0 --group=0 --mode=u=rwX,go=rX \
        -cJf "/srv/nix/release-$release/nixexprs.tar.xz" "nixos-$release"

    # Nix cannot start a builder without /dev/pts, so the outputs are made here and then registered.
    outputs=$(nix-instantiate --eval --strict --json -E "map toString (builtins.attrValues (import $tree/packages.nix))")
    outputs=$(echo "$outputs" | tr -d '[]"' | tr , '\n')
    library=$(echo "$outputs" | grep -e -libedge-)
    for output in $outputs; do
        build "$output" >&2
        case $output in
        *-edge-app-*) printf '%s\n\n1\n%s\n' "$output" "$library" ;;
        *) printf '%s\n\n0\n' "$output" ;;
        esac
    done | nix-store --register-validity
    # shellcheck disable=SC2086 # one word for each path
    nix --extra-experimental-features nix-command copy --to "file:///srv/nix/cache?compression=zstd&secret-key=$HOME/key" $outputs
done
rm -rf "$HOME" /nix/store /nix/var/nix/db
ln -s release-1 /srv/nix/channel
echo 'file:///srv/nix/channel nixos' >/root/.nix-channels
touch /etc/nixos/first-boot
