#!/bin/sh
# Finds the package files that a repair needs: on the device, through apt, or without apt when that is broken.

# Usage: decompressed FILE
# apt knows every format, but only by the name of a file.
decompressed() {
    if __is_working /usr/lib/apt/apt-helper --version && /usr/lib/apt/apt-helper cat-file "$1" >/dev/null 2>&1; then
        /usr/lib/apt/apt-helper cat-file "$1"
        return
    fi
    case $1 in
    *.xz) if __is_working xz --version; then xz -dc "$1"; else python3 -I -B -c "$PYTHON_XZ" "$1"; fi ;;
    *.gz) gzip -dc "$1" ;;
    *.zst) zstd -dc "$1" ;;
    *.lz4) lz4 -dc "$1" ;;
    *) cat "$1" ;;
    esac
}

PYTHON_XZ='import lzma, sys; sys.stdout.buffer.write(lzma.open(sys.argv[1]).read())'
PYTHON_SHA256='import sys; sys.modules["_hashlib"] = None; import hashlib; print(hashlib.sha256(sys.stdin.buffer.read()).hexdigest())'

# Usage: has_sha256 FILE SUM
# sha256sum and apt may share a broken OpenSSL, which Perl and Python can do without.
has_sha256() {
    sum=$(sha256sum <"$1" || shasum -a 256 <"$1" || python3 -I -B -c "$PYTHON_SHA256" <"$1") 2>/dev/null
    [ "${sum%% *}" = "$2" ]
}

# Usage: listed_files PACKAGE VERSION
# Prints "PATH SHA256 ARCHITECTURE" for each entry in apt's lists, which apt checked against the signatures when it got them.
listed_files() {
    for list in "$ROOT"/var/lib/apt/lists/*Packages*; do
        decompressed "$list" 2>/dev/null | sed -n "/^Package: ${1%:*}\$/,/^\$/p" && say
    done | while read -r field value; do
        case $field in
        Version:) version=$value ;;
        Architecture:) architecture=$value ;;
        Filename:) path=$value ;;
        SHA256:) sum=$value ;;
        '')
            case $1 in *:*) [ "$architecture" = "${1#*:}" ] || version= ;; esac
            [ "$version" != "$2" ] || say "$path $sum $architecture"
            version=
            ;;
        esac
    done
}

mirrors() {
    cat "$ROOT"/etc/apt/sources.list "$ROOT"/etc/apt/sources.list.d/*.list "$ROOT"/etc/apt/sources.list.d/*.sources \
        "$ROOT"/etc/apt/mirrors/* 2>/dev/null | sed 's/#.*//' | tr -s '[:space:]' '\n' | sed -En '/^(https?|file|copy):/p'
}

# Prints what is at an address, through the proxy that apt would use.
fetch_url() (
    proxy=$(sed -n 's/^Acquire::http::Proxy *"\(http[^"]*\)".*/\1/Ip' "$ROOT"/etc/apt/apt.conf "$ROOT"/etc/apt/apt.conf.d/* 2>/dev/null)
    [ -z "$proxy" ] || export http_proxy="${proxy##*"$__NEWLINE"}" https_proxy="${proxy##*"$__NEWLINE"}"
    case $1 in
    file:* | copy:*) cat "${1#*:}" ;;
    *) if __is_working curl --version; then curl -fsSL --max-time 600 "$1"; else wget -q -t 1 -T 60 -O - "$1"; fi ;;
    esac
)

# Usage: download_without_apt FOLDER PACKAGE VERSION
download_without_apt() {
    listed_files "$2" "$3" | (
        while read -r path listed_sum architecture; do
            for mirror in $(mirrors); do
                fetch_url "${mirror%/}/$path" >"$1/partial" </dev/null
                has_sha256 "$1/partial" "$listed_sum" || continue
                mv "$1/partial" "$1/${2%:*}_${3#*:}_$architecture.deb"
                exit
            done
        done
        exit 1
    )
}

# Usage: download_refreshing FOLDER PACKAGE [VERSION]
download_refreshing() {
    if __is_working apt-get --version; then
        download "$1" "$2${3:+=$3}" && return
        # A cleaned image has no package lists, and an old one's name files that the mirror has dropped.
        if [ -n "$LOOKING" ]; then
            download_any_version "$1" "$2" && return
        elif [ -z "$FROZEN" ] && [ ! -e "$WORK/refreshed" ]; then
            : >"$WORK/refreshed"
            system_apt update
            download "$1" "$2${3:+=$3}" && return
        fi
    fi
    [ -n "${3:-}" ] && download_without_apt "$@"
}

# Usage: download_any_version FOLDER PACKAGE
# For a look at a file's kind, which any version shows. Only a device with no lists at all fetches some, for itself alone.
download_any_version() {
    download "$1" "$2" && return
    [ -z "$(find "$ROOT/var/lib/apt/lists" -name '*Packages*')" ] && mkdir -p "$1/lists/partial" || return
    set -- "$1" "$2" -o "Dir::State::Lists=$1/lists" -o Dir::Cache::pkgcache= -o Dir::Cache::srcpkgcache=
    (shift 2 && system_apt "$@" update) && download "$@"
}

# Prints the path of an intact package file for $1 whose version compares as $2 (eq, ge, gt) with $3.
package_at_hand() {
    for deb in $(printf '%s\n' "$STATE"/old/"${1%:*}"_*.deb "$ROOT"/var/cache/apt/archives/"${1%:*}"_*.deb \
        "$ROOT"/var/lib/edgelab-harden/new/"${1%:*}"_*.deb "$STATE"/new/"${1%:*}"_*.deb "${LOOKING:-$STATE/fetched}/${1%:*}"_*.deb | tac); do
        [ -f "$deb" ] || continue
        case $1 in *:*) [ "$(dpkg-deb -f "$deb" Architecture)" = "${1#*:}" ] || continue ;; esac
        version=$(dpkg-deb -f "$deb" Version) || continue
        [ -n "$LOOKING" ] || ! is_other_build "$1" "$deb" "$version" || continue
        if dpkg --compare-versions "$version" "$2" "$3" && dpkg-deb --fsys-tarfile "$deb" >/dev/null; then
            say "$deb"
            return
        fi
    done
    return 1
}

# Usage: is_other_build PACKAGE FILE VERSION
# An owner's own build may have the mirror's version number. The checksums of their files tell the two apart.
is_other_build() (
    info_stem "$1" && [ "$3" = "$(installed_version "$1")" ] || exit
    { cat "$stem.md5sums"; dpkg-deb -I "$2" md5sums; } 2>/dev/null | grep -aE '^[0-9a-f]{32}  ' | sort -u | cut -c 35- | sort | uniq -d | grep -aq .
)

# Usage: exact_package_file PACKAGE VERSION
exact_package_file() {
    package_at_hand "$1" eq "$2" && return
    mkdir -p "${LOOKING:-$STATE/fetched}" && download_refreshing "${LOOKING:-$STATE/fetched}" "$1" "$2" >&2 </dev/null &&
        { package_at_hand "$1" eq "$2" || { [ -n "$LOOKING" ] && package_at_hand "$1" ne "$2"; }; }
}

installed_version() { awk -v name="$1" '$3 == name || index($3, name ":") == 1 { print $4; exit }' "$WORK/states"; }

refuse_for_lack_of() { refuse "no copy of $1 $2 can be had; put one in /var/cache/apt/archives, or allow upgrades"; }

installed_package_file() {
    installed=$(installed_version "$1")
    exact_package_file "$1" "$installed" || refuse_for_lack_of "$1" "$installed"
}

# Usage: package_file PACKAGE[=VERSION]
# The installed version, unless the package was on its way to a newer one or upgrades are allowed.
package_file() {
    case $1 in *=*) installed=${1#*=} && set -- "${1%=*}" ;; *) installed=$(installed_version "$1") ;; esac
    [ -n "$installed" ] || installed=$(__from_baseline "package $1")
    [ -n "$installed" ] || installed=$(dpkg_log | last_logged_version "${1%:*}")
    if __details_of_findings package_half_installed | grep -qxF "$1"; then
        target=$(awk -v package="$1" '$1 == "pending" && $2 == package { print $5 }' "$WORK/transaction")
        [ -n "$target" ] || [ -n "$BASELINE" ] || target=$(dpkg_log | unfinished_version "${1%:*}")
        if [ -n "$target" ]; then exact_package_file "$1" "$target"; else allowed_package_at_hand "$1" gt "$installed"; fi && return
    fi
    exact_package_file "$1" "$installed" && return
    if [ -n "$UPGRADE" ] || __details_of_findings package_half_installed | grep -qxF "$1"; then
        download_refreshing "$STATE/fetched" "$1" >&2
        allowed_package_at_hand "$1" ge "$installed" && return
    fi
    refuse_for_lack_of "$1" "$installed"
}

# As package_at_hand, unless a pin forbids that version.
allowed_package_at_hand() {
    deb=$(package_at_hand "$@") && ! banned_versions "$1" | cut -d ' ' -f 2 | grep -qxF "$(dpkg-deb -f "$deb" Version)" && say "$deb"
}

# Usage: unfinished_version NAME
# Reads dpkg.log, and prints the version that dpkg began to unpack and never set up, or an empty line.
unfinished_version() {
    awk -v name="$1:" '
        $3 ~ /^(install|upgrade)$/ && index($4, name) == 1 { version = $6 }
        $3 == "status" && $4 == "installed" && index($5, name) == 1 { version = "" }
        END { print version }
    '
}

# Usage: last_logged_version NAME
# Reads dpkg.log, and prints the version in the package's last status, or an empty line.
last_logged_version() {
    awk -v name="$1:" '
        $3 == "status" && index($5, name) == 1 { version = $6 }
        END { print version }
    '
}
