#!/bin/sh
# Installs what is missing for a target of the Makefile: "run", "image" for a run with IMAGE, "test",
# "test-integration", "test-all" or "bench".
set -eu
cd "$(dirname "$0")/.."

case $(uname -m) in
aarch64) qemu="qemu-system-arm" other_qemu="qemu-system-x86" extras="qemu-efi-aarch64"
    other_compiler="gcc-x86-64-linux-gnu libc6-dev-amd64-cross" ;;
*) qemu="qemu-system-x86" other_qemu="qemu-system-arm" extras="ovmf syslinux syslinux-common qemu-user-static arch-test"
    other_compiler="gcc-aarch64-linux-gnu libc6-dev-arm64-cross" ;;
esac
packages="python3-venv openssh-client mmdebstrap uidmap mount debian-archive-keyring e2fsprogs mtools zstd $qemu qemu-utils"
# Ubuntu has Chromium only as a snap, under another name.
browser=chromium
! grep -qs '^ID=ubuntu' /etc/os-release || browser=chromium-browser
requirements=run
case ${1:-run} in
run) ;;
image) packages="$packages $other_qemu ovmf qemu-efi-aarch64 xz-utils openssl" ;;
*)
    # Before Linux 5.13, an ordinary user's podman needs fuse-overlayfs for its overlay driver.
    packages="$packages git shellcheck podman runc fuse-overlayfs xz-utils openssl fdisk $other_qemu"
    requirements="run test"
    ;;
esac
case ${1:-run} in
test-integration | test-all | bench)
    packages="$packages curl jq sqlite3 gcc g++ make cpio libc6-dev libbotan-2-dev $other_compiler cmake mbw stress-ng $browser"
    needs_importer=1
    # The tests of pqc fetch liboqs with `cargo info`, which Debian 12 has only in cargo-web.
    if ! cargo info --help >/dev/null 2>&1; then
        if grep -qs '^VERSION_CODENAME=bookworm' /etc/os-release; then packages="$packages cargo-web"; else packages="$packages cargo"; fi
    fi
    ;;
esac
[ "${1:-run}" != test-all ] || packages="$packages $extras systemd-boot-efi btrfs-progs dosfstools"

die() {
    echo "setup: $*" >&2
    exit 1
}

as_root() {
    if [ "$(id -u)" = 0 ]; then
        "$@"
    elif command -v sudo >/dev/null; then
        sudo "$@"
    else
        die "sudo is missing. As root, run: apt-get install$missing"
    fi
}

install_system_packages() {
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu. For the lab, install the equivalents of: $packages"
        return
    fi
    # shellcheck disable=SC2086 # a list of words
    present=$(dpkg-query -W -f '${db:Status-Status}=${Package} ' $packages 2>/dev/null || true)
    missing=
    for package in $packages; do
        case " $present" in *" installed=$package "*) ;; *) missing="$missing $package" ;; esac
    done
    [ -n "$missing" ] || return 0
    echo "Installing system packages, as root:$missing"
    as_root apt-get -qq update || echo "setup: some package lists are out of date; trying anyway" >&2
    # shellcheck disable=SC2086 # a list of words
    as_root env DEBIAN_FRONTEND=noninteractive apt-get -qq install --no-install-recommends $missing >/dev/null
}

# Debian 12's podman gives an ordinary user the driver vfs, which copies a whole image for each container.
choose_podman_driver() {
    settings=${XDG_CONFIG_HOME:-$HOME/.config}/containers/storage.conf
    store=${XDG_DATA_HOME:-$HOME/.local/share}/containers/storage
    if [ "$(id -u)" = 0 ] || ! command -v podman >/dev/null || [ -e "$settings" ] || [ -d "$store/overlay" ]; then return; fi
    if [ -d "$store" ]; then
        echo "setup: your podman uses the slow driver vfs. docs/how-to/contributing.md says how to change that." >&2
        return
    fi
    echo "Choosing podman's overlay driver in $settings"
    # With a file that lacks these two folders, "podman commit" fails.
    folders=$(podman --storage-driver=overlay info --format 'runroot = "{{.Store.RunRoot}}"{{println}}graphroot = "{{.Store.GraphRoot}}"')
    mkdir -p "${settings%/*}"
    printf '[storage]\ndriver = "overlay"\n%s\n' "$folders" >"$settings"
}

create_environment() {
    if .venv/bin/python -c '' 2>/dev/null && [ -e .venv/bin/pip ]; then return; fi
    for python in ${PYTHON:-python3 python3.13 python3.12 python3.11}; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
            echo "Creating .venv with $("$python" --version)"
            "$python" -m venv --clear .venv
            return
        fi
    done
    die "Python 3.11 or newer is needed. Install it with its venv module, then run: make setup PYTHON=python3.11"
}

install_python_packages() {
    for set in $requirements; do
        file=tools/requirements-$set.txt
        cmp -s "$file" ".venv/installed-$set" && continue
        echo "Installing into .venv: $(sed -n 's/==.*//p' "$file" | uniq | xargs)"
        .venv/bin/pip install --quiet --disable-pip-version-check --no-compile -r "$file"
        # pip would also compile the bundled collections, which takes minutes and which Ansible never reads.
        .venv/bin/python -m compileall -qq -j 0 -x /ansible_collections/ .venv/lib || true
        cp "$file" ".venv/installed-$set"
    done
}

# In an environment of its own, since it wants older versions of ansible-lint and attrs.
install_importer() {
    cmp -s tools/requirements-importer.txt .venv/installed-importer && return
    echo "Installing into .venv/importer: galaxy-importer"
    .venv/bin/python -m venv --clear .venv/importer
    .venv/importer/bin/pip install --quiet --disable-pip-version-check --no-compile -r tools/requirements-importer.txt
    cp tools/requirements-importer.txt .venv/installed-importer
}

install_system_packages
case $packages in *podman*) choose_podman_driver ;; esac
create_environment
install_python_packages
[ -z "${needs_importer:-}" ] || install_importer
# Apart from the rest, since labgrid would replace pyserial with its own. Only its driver for Kasa strips is used.
[ "${1:-run}" != bench ] || [ -d .venv/labgrid ] || .venv/bin/pip install --quiet --no-deps --target .venv/labgrid labgrid==26.0.1
