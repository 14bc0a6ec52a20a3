#!/bin/sh
# What installing the old packages again does not put back, or leaves behind. With this, a rewound device is like one that
# was never updated. An update that an earlier release froze has none of these notes.

# The files in which packages' scripts remember what they have done to /etc. A rollback restores them with it.
__state_of_settings() {
    say /var/lib/ucf /var/lib/pam /var/lib/apt/extended_states /var/lib/systemd/deb-systemd-*
}

# Keeps dpkg's own lists for the old packages, since a package that is packed again has other ones.
keep_records() {
    mkdir "$STATE/old/info" "$STATE/old/checksums" && ls "$ROOT/var/cache/apt/archives" >"$STATE/old/cached" || return
    states | awk '$1 == "config-files" { print $3 }' >"$STATE/old/removed-earlier"
    awk '$3 != "-" { print $2 }' "$WORK/pending" | while read -r package; do
        # shellcheck disable=SC2016 # dpkg-query's own variable
        info_stem "$package" && query -W -f '${Conffiles}\n' "$package" >"$STATE/old/checksums/$package" || exit
        for member in "$stem.list" "$stem.conffiles"; do [ ! -e "$member" ] || cp -p "$member" "$STATE/old/info" || exit; done
    done
}

# With the checksum of a placeholder, dpkg would ask about an edited file at the next upgrade. It takes the right ones from
# its journal.
restore_records() {
    [ -d "$STATE/old/checksums" ] || return 0
    for checksums in "$STATE"/old/checksums/*; do
        [ -f "$checksums" ] || continue
        info_stem "${checksums##*/}"
        [ -e "$STATE/old/info/${stem##*/}.conffiles" ] || rm -f "$stem.conffiles"
        grep -q . "$checksums" || continue
        query -s "${checksums##*/}" | sed '/^Conffiles:/,/^[^ ]/{/^Conffiles:/d; /^ /d}' && say Conffiles: && cat "$checksums" && say
    done >"$WORK/journal"
    for member in "$STATE"/old/info/*; do
        [ ! -f "$member" ] || cmp -s "$member" "$ROOT/var/lib/dpkg/info/${member##*/}" ||
            __copy_whole "$member" "$ROOT/var/lib/dpkg/info/${member##*/}" || return
    done
    [ ! -s "$WORK/journal" ] || { __require_no_holders && __write_whole "$ROOT/var/lib/dpkg/updates/0000" <"$WORK/journal" && dpkg --configure -a; }
}

# Keeps the files that the update will overwrite or take over, and that none of its old versions has.
# shellcheck disable=SC2046 # one word for each package
keep_unowned_files() {
    __files_of $(awk '$3 != "-" { print $2 }' "$WORK/pending") >"$WORK/owned"
    mkdir "$STATE/old/unowned" && for deb in "$STATE"/new/*.deb; do
        dpkg-deb -I "$deb" md5sums | sed 's|^[^ ]*  |/|'
        dpkg-deb -I "$deb" conffiles | grep '^/'
    done 2>/dev/null | __unseen_lines "$WORK/owned" | while IFS= read -r path; do
        [ ! -f "$ROOT$path" ] || printf '.%s\n' "$path"
    done | (cd "$ROOT/" && xargs -r -d '\n' cp -a --parents -t "$STATE/old/unowned")
}

restore_unowned_files() {
    [ ! -d "$STATE/old/unowned" ] || find "$STATE/old/unowned" ! -type d -printf '/%P\n' | while IFS= read -r path; do
        [ -e "$ROOT$path" ] || [ -L "$ROOT$path" ] || __copy_whole "$STATE/old/unowned$path" "$ROOT$path" || exit
    done
}

# After a cut, apt's history still asks for the update, and an examination would call it unfinished.
end_abandoned_run() {
    history=$ROOT/var/log/apt/history.log
    [ ! -f "$history" ] || [ -z "$(tr -d '\000' <"$history" | unended_run)" ] || date '+%nEnd-Date: %F  %T' >>"$history"
}

# The owner's own packages stay in the cache.
remove_update_from_cache() {
    __from_baseline pending | while read -r package _ version; do
        for deb in "$ROOT"/var/cache/apt/archives/"${package%:*}"_*"${version#*:}"_*.deb; do
            grep -qsxF "${deb##*/}" "$STATE/old/cached" || rm -f "$deb" "${deb%/*}/partial/${deb##*/}"
        done
    done
}

# Ends the records of the packages that a rollback has removed. Except for a kernel's, their scripts do not run, since a
# script's purge may delete data. The caller puts /etc back afterwards.
__forget_added_packages() {
    for package in $(added_packages | __unseen_lines "$STATE/old/removed-earlier"); do
        states | grep -q "^config-files [^ ]* $package " || continue
        info_stem "$package"
        case $package in linux-image-*) ;; *) rm -f "$stem.postrm" ;; esac
        dpkg --purge "$package" || return
    done
    restore_unowned_files
}
