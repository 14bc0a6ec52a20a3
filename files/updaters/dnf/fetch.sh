#!/bin/sh
# Finds the package files that a repair needs, and opens one without rpm.

# Prints an intact package file for each NEVRA that can be had, and fails if one cannot.
fetch() {
    status=0
    for package; do
        package_at_hand "$package" && continue
        if system_dnf download --help >/dev/null 2>&1; then
            system_dnf -y download --refresh "--destdir=$STATE/fetched" "$package"
        else
            # dnf 4 without its plugins.
            if is_installed "$package"; then action=reinstall; else action=install; fi
            system_dnf -y "$action" --refresh --downloadonly "--destdir=$STATE/fetched" "$package"
        fi >&2
        package_at_hand "$package" || refuse "no copy of $package can be had; put one in /var/cache/dnf" || status=1
    done
    return "$status"
}

package_at_hand() {
    package_files | grep -F "/${1%-*-*}-" | while IFS= read -r file; do
        if [ "$(__rpm_describe "$file" | cut -d ' ' -f 3)" = "$1" ] && is_authentic "$file" && ! is_other_build "$1" "$file"; then say "$file" && break; fi
    done | grep .
}

# Usage: is_other_build NEVRA FILE
# An owner's own build may have the mirror's version number.
is_other_build() {
    installed_builds=$(system_rpm -q --qf '%{SHA256HEADER}\n' "$1" 2>/dev/null) &&
        ! say "$installed_builds" | grep -qxF "$(system_rpm -qp --nosignature --qf '%{SHA256HEADER}' "$2")"
}

package_files() {
    find "$ROOT/var/cache/dnf" "$ROOT/var/cache/libdnf5" "$STATE/fetched" "$STATE/new" "$ROOT/var/lib/edgelab-harden/new" \
        -name '*.rpm' -size +0 2>/dev/null
}

# rpm itself only warns of a signature that it cannot check, and dnf checks none on a file.
is_authentic() {
    verdict=$(system_rpm -K "$1") || return
    case $verdict in *"signatures OK") ;; *) signatures_waived ;; esac
}

# Prints a package's archive without rpm. It follows the lead and two headers, of which the first is padded.
payload() {
    at=96
    for padding in 8 1; do
        at=$(od -A n -t u1 -j $((at + 8)) -N 8 "$1" | header_end "$at" "$padding")
    done
    case $(od -A n -t x1 -j "$at" -N 1 "$1") in " 28") unpack=zstd ;; " fd") unpack=xz ;; *) unpack=gzip ;; esac
    tail -c "+$((at + 1))" "$1" | "$unpack" -dc
}

# Usage: header_end OFFSET PADDING
# Reads the eight bytes, in decimal, that give the number of entries and the size of the data of the header at OFFSET.
# Prints the offset of what follows it, rounded up to a multiple of PADDING.
header_end() {
    awk -v at="$1" -v padding="$2" '
        {
            for (i = 1; i <= 4; i++) { entries = entries * 256 + $i; size = size * 256 + $(i + 4) }
            print int((at + 16 + 16 * entries + size + padding - 1) / padding) * padding
        }
    '
}
