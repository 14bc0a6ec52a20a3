#!/bin/sh
# Makes an update with pacman pending again.

# Mirrors carry one version only, so each old one is packed again from the files that are installed.
keep_old() {
    read_config
    mkdir "$STATE/old/local" "$STATE/old/sync" || return
    [ ! -d "$database/sync" ] || cp -a "$database/sync" "$STATE/old" || return
    awk '$3 != "-" { print $2 "-" $3 }' "$WORK/pending" | while read -r entry; do repack "$entry" || exit; done
}

repack() {
    tree=$STATE/scratch/tree entry=$database/local/$1
    rm -rf "$tree" && mkdir "$tree" && cp -a "$entry" "$STATE/old/local" && cp -p "$entry/mtree" "$tree/.MTREE" || return
    [ ! -f "$entry/install" ] || cp -p "$entry/install" "$tree/.INSTALL" || return
    package_info "$entry/desc" "$entry/files" >"$tree/.PKGINFO"
    listed_files "$entry/files" | while IFS= read -r path; do
        if [ -e "$ROOT/$path" ] || [ -L "$ROOT/$path" ]; then say "$path"; fi
    done >"$WORK/paths"
    (cd "$tree" && tar -cf "$STATE/old/$1.pkg.tar" .[A-Z]* --xattrs --xattrs-include='security.capability' \
        -C "$ROOT/" --no-recursion --verbatim-files-from -T "$WORK/paths")
}

# Usage: package_info DESC_FILE FILES_FILE
# Prints the .PKGINFO of a package, from its entry in the database.
package_info() {
    awk '
        BEGIN {
            n = split("NAME pkgname VERSION pkgver ARCH arch SIZE size DEPENDS depend PROVIDES provides BACKUP backup", word)
            for (i = 1; i < n; i += 2) field["%" word[i] "%"] = word[i + 1]
        }
        /^%.*%$/ { key = field[$0]; next }
        key && NF { sub(/\t.*/, ""); print key " = " $0 }
    ' "$@"
}

# Usage: listed_files FILES_FILE...
# Prints the paths in the section %FILES%.
listed_files() { awk '/^%.*%$/ { section = $0; next } section == "%FILES%" && NF' "$@" </dev/null; }

rewind() {
    read_config
    __require_no_holders
    : >"$WORK/added"
    # A new package's files go last: pacman itself may need them, or an old package may own them again.
    for name in $(__from_baseline pending | awk '$2 == "-" { print $1 }'); do
        query -Qlq "$name" >"$WORK/files" 2>/dev/null || continue
        # Only its hooks take a kernel out of /boot, where it would be left without its modules.
        if grep -q '/usr/lib/modules/[^/]*/vmlinuz$' "$WORK/files"; then
            system_pacman -Rdd "$name" || return
        else
            cat "$WORK/files" >>"$WORK/added" && system_pacman -Rdd --dbonly "$name" || return
        fi
    done
    set -- "$STATE"/old/*.pkg.tar
    # What was packed here has no signature.
    sed '/^LocalFileSigLevel/d; /^\[options\]/a LocalFileSigLevel = Optional' "$WORK/config" >"$WORK/rewind.conf"
    [ ! -f "$1" ] || system_pacman --config "$WORK/rewind.conf" -Udd --overwrite '*' "$@" || return
    # The original records know which configuration files were edited, and why each package was installed.
    cp -a "$STATE/old/local" "$database" && rm -rf "$database/sync" "$STATE/unfinished" && cp -a "$STATE/old/sync" "$database" || return
    query -Qlq | unowned_among "$WORK/added" | sort -ru | while IFS= read -r path; do
        case $path in */) rmdir "$path" 2>/dev/null ;; *) rm -f "$path" ;; esac
    done
    for cache in $caches; do
        for file in "$STATE"/new/*.pkg.tar*; do rm -f "$cache/${file##*/}"; done
    done
}

# True unless a package that was installed since the update depends on the new versions.
# shellcheck disable=SC2046 # one word for each package or file
__rewind_spares_other_packages() {
    read_config
    { __from_baseline package; __from_baseline pending; } | cut -d ' ' -f 1 >"$WORK/earlier"
    added=$(__from_baseline pending | awk '$2 == "-" { print $1 }')
    # shellcheck disable=SC2086 # one word for each package
    [ -z "$added" ] || [ -z "$(query -Qi $added | sed -n 's/^Required By *: //p' | xargs -n 1 | grep -vx None | __unseen_lines "$WORK/earlier")" ] || return
    query -Up $(find "$STATE/old" -maxdepth 1 -name '*.pkg.tar')
}

# Usage: unowned_among PATHS_FILE
# Reads the paths that packages own, and prints the file's other paths.
unowned_among() {
    awk '
        FILENAME == "-" { owned[$0]; next }
        !($0 in owned)
    ' - "$1"
}
