#!/bin/sh
# Functions that give a Debian container tiny packages, a mirror of its own and an interrupted upgrade.

# Usage: package NAME VERSION [CONTROL_LINE...]
# Each of its scripts runs /run/hang-NAME-SCRIPT, if that exists, and hangs, which gives a cut its moment.
# The command $INSTALL adds to its files.
package() (
    name=$1 version=$2 tree=$(mktemp -d)
    shift 2
    mkdir -p /srv/pool "$tree/DEBIAN" "$tree/etc" "$tree/usr/lib/$name" && chmod 755 "$tree" && cd "$tree" || exit
    for file in "etc/$name.conf" "etc/$name.extra" "usr/lib/$name/code" "usr/lib/$name/data file"; do
        echo "$name $version" >"$file"
    done
    { cat /usr/bin/true && printf '\n%s\n' "$name $version"; } >"usr/lib/$name/program" && chmod 755 "usr/lib/$name/program"
    eval "${INSTALL:-}"
    find . -type f ! -path './etc/*' ! -path './DEBIAN/*' -printf '%P\0' | sort -z | xargs -0 md5sum >DEBIAN/md5sums
    find etc -type f -printf '/%p\n' | sort >DEBIAN/conffiles
    printf '%s\n' "Package: $name" "Version: $version" "Architecture: ${ARCH:-all}" "Maintainer: Tests <tests@site.example>" \
        "Description: test package" "$@" >DEBIAN/control
    for script in preinst postinst prerm postrm; do
        printf '#!/bin/sh\n[ ! -e %s ] || { . %s; touch /run/hanging; sleep 120 || :; }\n' "/run/hang-$name-$script" "/run/hang-$name-$script" >"DEBIAN/$script"
        chmod 755 "DEBIAN/$script"
    done
    find . -exec touch -h -d 2020-01-01 {} +
    dpkg-deb -Zgzip -b . "/srv/pool/${name}_${version#*:}.deb" >/dev/null
)

# Usage: publish NAME_VERSION...
# The mirror then offers these and nothing else.
publish() (
    rm -rf /srv/mirror /var/lib/apt/lists/*_* /etc/apt/sources.list.d/* && mkdir /srv/mirror && cd /srv/mirror || exit
    for deb; do
        cp "/srv/pool/$deb.deb" . && dpkg-deb -f "$deb.deb" || exit
        printf 'Filename: ./%s.deb\nSize: %s\nSHA256: %.64s\n\n' "$deb" "$(wc -c <"$deb.deb")" "$(sha256sum "$deb.deb")"
    done >Packages
    echo 'deb [trusted=yes] file:/srv/mirror ./' >/etc/apt/sources.list
    apt-get -qq update 2>/dev/null
)

# Installs version 1 of foo, bar and other, and offers version 2.
offer_update() {
    for name in foo bar other; do package $name 1 && package $name 2 || return; done
    dpkg -i /srv/pool/*_1.deb >/dev/null && publish foo_1 foo_2 bar_1 bar_2 other_1 other_2
}

# Usage: hang_in NAME-SCRIPT COMMAND...
# Returns with the command stuck in that maintainer script, and its processes listed in $stuck.
hang_in() {
    touch "/run/hang-$1"
    shift
    "$@" >/dev/null 2>&1 &
    stuck=$!
    timeout 60 sh -c 'until rm /run/hanging 2>/dev/null; do sleep 0.05; done' && rm /run/hang-* || return
    for status in /proc/[0-9]*/status; do
        sed -n 's/^P\{0,1\}Pid:\t//p' "$status" 2>/dev/null | xargs
    done | sort -n >/run/parents
    while read -r pid parent; do
        case " $stuck " in *" $parent "*) stuck="$stuck $pid" ;; esac
    done </run/parents
}

# As hang_in, then kills apt and dpkg with no chance to tidy up.
cut_in() {
    hang_in "$@" || return
    # shellcheck disable=SC2086 # one word for each process
    kill -KILL $stuck
    timeout 60 sh -c 'while grep -q POSIX /proc/locks; do sleep 0.05; done'
}
