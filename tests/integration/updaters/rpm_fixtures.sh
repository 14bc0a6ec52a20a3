#!/bin/sh
# Functions that give a Debian container tiny rpm packages, a mirror of its own and an interrupted upgrade.

# Usage: package NAME VERSION [SPEC_LINE...]
# Its scriptlets hang while /run/hang-NAME-SCRIPTLET exists, which gives a cut its moment.
package() (
    name=$1 version=$2 top=$(mktemp -d)
    shift 2
    {
        printf '%s\n' "Name: $name" "Version: $version" "Release: 1" "Summary: test" "License: none" \
            "BuildArch: ${ARCH:-noarch}" "AutoReqProv: no" "$@" %description %install \
            "mkdir -p %{buildroot}/etc %{buildroot}/usr/lib/$name; cd %{buildroot}" \
            "echo $name $version | tee etc/$name.conf etc/$name.extra usr/lib/$name/code 'usr/lib/$name/data file' usr/lib/$name/only-$version" \
            "(cat /usr/bin/true; echo; echo $name $version) >usr/lib/$name/program; chmod 755 usr/lib/$name/program" \
            "ln -s code usr/lib/$name/link" "${INSTALL:-}" %files "%config(noreplace) /etc/$name.*" "/usr/lib/$name" "${FILES:-}"
        for scriptlet in pre post preun posttrans; do
            printf '%s\n' "%$scriptlet -p <lua>" "if posix.access('/run/hang-$name-$scriptlet') then" \
                "io.open('/run/hanging', 'w'):close(); posix.sleep(120) end"
        done
        echo "local mark = io.open('/etc/finished-$name', 'w'); mark:write('$version'); mark:close()"
    } >"$top/spec"
    rpmbuild --quiet -bb "$top/spec" -D "_topdir $top" -D '_rpmdir /srv/pool' -D '__os_install_post %{nil}' \
        -D '_binaries_in_noarch_packages_terminate_build 0' -D '_build_id_links none' \
        -D '_rpmfilename %%{NAME}-%%{VERSION}.rpm' >"$top/log" 2>&1 || { cat "$top/log" >&2 && exit 1; }
)

# Usage: publish NAME-VERSION...
# The mirror then offers these and nothing else.
publish() (
    rm -rf /srv/mirror /var/cache/*dnf*/mirror* /var/cache/zypp/raw /var/cache/zypp/solv/mirror && mkdir /srv/mirror || exit
    for package; do cp "/srv/pool/$package.rpm" /srv/mirror || exit; done
    createrepo_c --quiet --general-compress-type=gz /srv/mirror
)

# Usage: offer_update ROOT REPOSITORY_FOLDER
# Installs version 1 of foo, bar and other, and offers version 2.
offer_update() {
    mkdir -p /etc/rpm "$2" && echo '%_dbpath /usr/lib/sysimage/rpm' >/etc/rpm/macros
    printf '%s\n' '[mirror]' name=mirror baseurl=file:///srv/mirror gpgcheck=0 autorefresh=1 >"$2/mirror.repo"
    for name in foo bar other; do package $name 1 && package $name 2 || return; done
    rpm --root "$1" -i /srv/pool/*-1.rpm && publish foo-1 foo-2 bar-1 bar-2 other-1 other-2
    # A container's sync would flush the whole host.
    ln -s /bin/true /usr/local/bin/sync
}

# Usage: hang_in NAME-SCRIPTLET COMMAND...
# Returns with the command stuck in that scriptlet, as the process group $stuck.
hang_in() {
    touch "/run/hang-$1"
    shift
    setsid "$@" >/dev/null 2>&1 &
    stuck=$!
    timeout 60 sh -c 'until rm /run/hanging 2>/dev/null; do sleep 0.05; done' && rm /run/hang-*
}

# As hang_in, then kills the command with no chance to tidy up.
cut_in() {
    hang_in "$@" || return
    kill -KILL "-$stuck"
    wait "$stuck" || true
}
