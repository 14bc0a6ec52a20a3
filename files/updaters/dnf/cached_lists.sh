#!/bin/sh
# Examines dnf 4's compiled package lists.

# A list that is cut short near its end still loads, but without the checksums that each installation needs.
# No command of dnf shows those, so this plugin reads them.
CHECKSUM_PLUGIN='
import dnf

class Checksums(dnf.Plugin):
    name = "checksums"

    def sack(self):
        packages = self.base.sack.query().available()
        for repository in {it.reponame for it in packages if not (it.chksum and any(it.chksum[1]))}:
            print("Checksums are missing in", repository)
'

# dnf 4 drops a repository whose compiled lists it cannot read, and no refresh replaces them. It loads links to them here.
examine_cached_lists() {
    set -- /var/cache/dnf/*.solv
    if ! is_live || [ -n "$FROZEN" ] || [ ! -f "$1" ]; then return 0; fi
    rm -rf "$WORK/lists" && mkdir -p "$WORK/lists/var/cache" "$WORK/lists/etc/dnf" || return
    cp -Rs /var/cache/dnf "$WORK/lists/var/cache" && rm -f "$WORK"/lists/var/cache/dnf/*.json "$WORK"/lists/var/cache/dnf/*.pid
    find "$WORK/lists/var/cache/dnf" -name pubring -prune -exec rm -r {} +
    [ ! -d /etc/dnf/vars ] || cp -R /etc/dnf/vars "$WORK/lists/etc/dnf"
    release=$(__rpm_query -q --provides --whatprovides system-release | sed -n 's/^system-release([a-z0-9]*) = //p' | head -n 1)
    mkdir "$WORK/lists/plugins" && say "$CHECKSUM_PLUGIN" >"$WORK/lists/plugins/checksums.py"
    command dnf "--installroot=$WORK/lists" "--releasever=${release:-0}" --setopt=plugins=1 \
        "--setopt=pluginpath=$WORK/lists/plugins" --cacheonly repoquery none 2>&1 |
        sed -n -e "s|.*Loading repository '\\(.*\\)' has failed.*|finding cache_damaged /var/cache/dnf/\\1.solv|p" \
            -e 's|^Checksums are missing in \(.*\)|finding cache_damaged /var/cache/dnf/\1.solv|p'
}
