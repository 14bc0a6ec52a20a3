#!/bin/sh
# Downloads the package files that a repair needs.

# Fetches those wanted versions that the mirrors offered, unless the cache has them whole.
download() {
    offers_of "$WORK/wanted" <"$WORK/offered" >"$WORK/fetch"
    set --
    while read -r name version archive; do
        if file=$(package_at_hand "$name" "$version"); then
            if [ ! -d "$keyring" ] || is_signature "$file.sig"; then continue; fi
            set_aside "$file.sig"
        else
            for cache in $caches; do set_aside "$cache/$archive" && set_aside "$cache/$archive.sig"; done
        fi
        set -- "$@" "$name"
    done <"$WORK/fetch"
    [ $# != 0 ] || return 0
    # An unreadable entry stops even a download, so this one sees none.
    blank=$STATE/blank
    mkdir -p "$blank" && rm -f "$blank/db.lck" && ln -sfn "${database#"$ROOT"}/sync" "$blank/sync" || return
    # One package that the mirror has dropped fails them all.
    pacman --dbpath "${blank#"$ROOT"}" -Swdd "$@" || [ $# = 1 ] || for name; do pacman --dbpath "${blank#"$ROOT"}" -Swdd "$name"; done
    rm -rf "$blank"
}

# Usage: offers_of WANTED_FILE
# Reads the lines of offered_packages, and prints "NAME VERSION FILE" for each "NAME VERSION" in the file.
offers_of() {
    awk '
        FILENAME == ARGV[1] { wanted[$0]; next }
        ($1 " " $2) in wanted { print $1, $2, $3 }
    ' "$1" -
}

is_signature() { gpg --homedir "$keyring" --list-packets "$1" 2>/dev/null >"$WORK/packets" && grep -q '^:signature' "$WORK/packets"; }

# A cleaned image has no package lists. New ones go to a folder of their own, since pacman -S would act on the system's.
download_from_new_lists() {
    while read -r name version; do
        package_at_hand "$name" "$version" >/dev/null || say "$name=$version"
    done <"$WORK/wanted" >"$WORK/lacking"
    [ -s "$WORK/lacking" ] || return 0
    blank=$STATE/blank
    rm -rf "$blank" && mkdir -p "$blank" && chmod 755 "$STATE" "$blank" || return
    ! pacman --dbpath "${blank#"$ROOT"}" -Sy || while read -r wanted; do
        pacman --dbpath "${blank#"$ROOT"}" -Swdd "$wanted" </dev/null
    done <"$WORK/lacking"
    rm -rf "$blank"
}

offered_version() { awk -v name="$1" '$1 == name { print $2 }' "$WORK/offered"; }

# Any version shows a file's kind. Nothing of it is installed, so its signature is not checked, which would write to the keyring.
download_for_a_look() {
    read -r name version <"$WORK/wanted" && ! package_at_hand "$name" "$version" >/dev/null || return 0
    mkdir "$LOOKING/db" && ln -s "$database/sync" "$LOOKING/db/sync" || return
    sed 's/^SigLevel.*/SigLevel = Never/; /^CacheDir/d; /^DownloadUser/d' "$WORK/config" >"$LOOKING/config"
    command pacman --noconfirm --config "$LOOKING/config" --dbpath "$LOOKING/db" --cachedir "$LOOKING" --logfile /dev/null -Swdd "$name"
}
