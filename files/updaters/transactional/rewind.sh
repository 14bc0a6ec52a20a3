#!/bin/sh
# Makes an update with transactional-update pending again.

keep_old() {
    locate
    sed -n 's|.*<cleanup>\(.*\)</cleanup>.*|\1|p' "$TREE/.snapshots/$default/info.xml" >"$STATE/old/cleanup"
    say "$default $(snapshots | head -n 1)" >"$STATE/old/snapshot" && snapper modify --cleanup-algorithm '' "$default"
}

# After a rollout, snapper may clean the old snapshot up again.
verb_release() {
    [ -s "$STATE/old/cleanup" ] && read -r start _ <"$STATE/old/snapshot" || return 0
    snapper modify --cleanup-algorithm "$(cat "$STATE/old/cleanup")" "$start"
}

rewind() {
    __require_no_holders
    locate
    read -r start newest <"$STATE/old/snapshot" || return
    [ "$default" = "$start" ] || transactional-update rollback "$start" || return
    # The trials' snapshots would fill the disk. The running one has to wait for the next rewind.
    spent=$(snapshots | awk -v newest="$newest" -v booted="$booted" '$1 > newest && $1 != booted')
    # shellcheck disable=SC2086 # one word for each snapshot
    [ -z "$spent" ] || snapper delete $spent || return
    rm -rf /var/cache/zypp/*/edgelab-frozen
}
