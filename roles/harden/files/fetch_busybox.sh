#!/bin/sh
# Copies a static BusyBox to where no package touches it: the installed one, or else the distro's, which is not installed.

target=$PROGRAMS/busybox
scratch=$(mktemp -d -p /var/tmp)
trap 'rm -rf "$scratch"' EXIT
chmod 755 "$scratch" && mkdir "$scratch/alone" && cd "$scratch" || exit

# Usage: take_from ROOT
# It must run with nothing beside it, and have every tool that the rescue uses.
take_from() {
    for file in "$1"/usr/bin/busybox "$1"/usr/sbin/busybox "$1"/bin/busybox; do
        cp "$file" alone/busybox 2>/dev/null || continue
        tools='sh|cat|cut|env|find|grep|head|ln|mkdir|mount|readlink|reboot|rm|sleep|sync|timeout|touch|wc'
        if [ "$(chroot alone /busybox --list 2>/dev/null | grep -Ecx "$tools")" = 18 ]; then return 0; fi
    done
    return 1
}

unpack_apt() {
    download() { apt-get -q -o APT::Sandbox::User=root download busybox-static; }
    { download || { apt-get -q update && download; }; } && dpkg-deb -x busybox-static_*.deb .
}

# With lists of its own: the mirror may have dropped what the system's offer, and new ones invite half an upgrade.
unpack_pacman() {
    mkdir lists && pacman -Sywdd --noconfirm --dbpath "$scratch/lists" --cachedir "$scratch" --logfile /dev/null busybox || return
    rm -f ./*.sig && bsdtar -xf busybox-*.pkg.tar*
}

unpack_dnf() {
    dnf -y download --destdir=. busybox || dnf -y install --downloadonly --destdir=. busybox || return
    for package in busybox-*.rpm; do rpm -K "$package" && rpm2archive - <"$package" | tar -xz || return; done
}

# Usage: fetch_busybox apt | pacman | dnf
fetch_busybox() {
    if ! take_from "" && ! { "unpack_$1" >&2 && take_from .; }; then
        echo "The rescue needs a static BusyBox. Install busybox-static with apt, or busybox with pacman or dnf." >&2
        exit 1
    fi
    folder "${target%/*}"
    made "$target"
    install -m 755 alone/busybox "$target.new" && sync "$target.new" && mv "$target.new" "$target"
}
