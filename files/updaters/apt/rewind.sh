#!/bin/sh
# Makes an update with apt pending again.

NOT_KEPT="# The original was not kept."

# Mirrors drop old versions, so each is packed again from the files that are installed.
keep_old() {
    awk '$3 != "-" { print $2 }' "$WORK/pending" | while read -r package; do repack "$package" || exit; done &&
        keep_records && keep_unowned_files
}

repack() {
    tree=$STATE/scratch/tree
    rm -rf "$tree" && mkdir -p "$tree/DEBIAN" || return
    query -L "$1" | paths_and_places >"$WORK/paths"
    awk -F '\t' '$1 == $2 && $1 != "/." { print "." $1 }' "$WORK/paths" | while IFS= read -r path; do
        # A link that stands in for one of the package's folders, such as /lib, belongs to somebody else.
        if [ -L "$ROOT/$path" ] && grep -qF "${path#.}/" "$WORK/paths"; then continue; fi
        if [ -e "$ROOT/$path" ] || [ -L "$ROOT/$path" ]; then say "$path"; fi
    done | tar -C "$ROOT/" --no-recursion --verbatim-files-from -T - -cf - | tar -C "$tree" -xpf - || return
    awk -F '\t' '$1 != $2' "$WORK/paths" | while read -r path from; do
        [ ! -e "$ROOT$from" ] || cp -a "$ROOT$from" "$tree$path"
    done
    for member in $(query --control-list "$1"); do
        cp -p "$(query --control-path "$1" "$member")" "$tree/DEBIAN/$member" || return
    done
    # shellcheck disable=SC2016 # dpkg-query's own variable
    query -W -f '${Conffiles}\n' "$1" | while read -r path sum flag; do
        if [ -z "$path" ] || { [ -n "$flag" ] && [ ! -f "$tree$path" ]; }; then continue; fi
        # Packed as it is, an edited file would pass for the original, and the next update would overwrite it.
        if [ ! -f "$tree$path" ] || [ "$(md5sum <"$tree$path")" != "$sum  -" ]; then
            say "$path" >>"$STATE/old/edited.list"
            [ ! -e "$ROOT$path" ] || (cd "$ROOT/" && mkdir -p "$STATE/old/edited" && cp -a --parents ".$path" "$STATE/old/edited")
            mkdir -p "$tree${path%/*}" && rm -f "$tree$path" && say "$NOT_KEPT" >"$tree$path"
        fi
        say "$path"
    done >"$tree/DEBIAN/conffiles"
    query -s "$1" | control_fields >"$tree/DEBIAN/control"
    dpkg-deb --nocheck -Znone -b "$tree" "$STATE/old/${1%:*}_old_${1#*:}.deb" && rm -rf "$tree"
}

# Reads the output of dpkg-query -L, and prints "PATH<tab>PLACE". The place is the path, unless the file is diverted.
paths_and_places() {
    awk '
        /^\// { if (path) print path "\t" from; path = from = $0; next }
        /diverted (by .* )?to: / { from = $NF }
        END { print path "\t" from }
    '
}

# Reads a package's entry in the database, and prints it without the fields that only an installed package has.
control_fields() {
    awk '
        /^[^ ]/ { drop = /^(Status|Conffiles|Config-Version):/ }
        !drop
    '
}

# An update may have removed or renamed an edited file, and the old package has only a placeholder for it.
restore_edited_settings() {
    [ ! -f "$STATE/old/edited.list" ] || while IFS= read -r path; do
        [ "$(head -c 100 "$ROOT$path" 2>/dev/null)" != "$NOT_KEPT" ] || rm "$ROOT$path"
        [ "$(head -c 100 "$ROOT$path.dpkg-dist" 2>/dev/null)" != "$NOT_KEPT" ] || rm "$ROOT$path.dpkg-dist"
        [ -e "$ROOT$path" ] || [ ! -e "$STATE/old/edited$path" ] || __copy_whole "$STATE/old/edited$path" "$ROOT$path" || return
    done <"$STATE/old/edited.list"
}

added_packages() { __from_baseline pending | awk '$2 == "-" { print $1 }'; }

rewind() {
    __require_no_holders
    # Unpacking ends a hold that the owner has set since the download.
    dpkg --get-selections | grep '[[:space:]]hold$' >>"$STATE/old/holds"
    set -- "$STATE"/old/*.deb
    [ ! -f "$1" ] || dpkg_keeping_config --force-depends --force-breaks --force-conflicts --force-overwrite --unpack "$@" || return
    added=$(added_packages)
    # A purge may delete data that a renamed package took over.
    if [ -n "$IS_ROLLBACK" ]; then removal=--remove; else removal=--purge; fi
    # A kernel package asks before it removes the running kernel, and takes silence for a refusal.
    # shellcheck disable=SC2086 # one word for each package
    [ -z "$added" ] || with_kernel_removal dpkg --force-depends "$removal" $added || return
    restore_unowned_files && restore_edited_settings && dpkg_keeping_config --configure -a && restore_edited_settings || return
    # Pi OS's hooks copy a kernel for the firmware only as it is set up, and put no older one back when it is removed.
    # shellcheck disable=SC2046 # one word for each package
    ! say "$added" | grep -q '^linux-image-' || __guarding_boot_files dpkg-reconfigure $(newest_kernels) || return
    { [ ! -s "$STATE/old/holds" ] || dpkg --set-selections <"$STATE/old/holds"; } && rm -f "$STATE/old/holds" || return
    restore_records && end_abandoned_run && remove_update_from_cache && rm -rf "$STATE/scratch/lists"
}

# True if apt could put the old versions back without installing or removing any other package.
# shellcheck disable=SC2046 # one word for each package or file
__rewind_spares_other_packages() {
    __from_baseline pending | awk '{ sub(/:.*/, "", $1); print ($2 == "-" ? "Remv" : "Inst"), $1 }' >"$WORK/expected"
    system_apt -s --no-install-recommends --allow-downgrades --allow-change-held-packages install \
        $(find "$STATE/old" -maxdepth 1 -name '*.deb') $(sed -n 's/^Remv \(.*\)/\1-/p' "$WORK/expected") >"$WORK/plan" &&
        [ -z "$(awk '/^(Inst|Remv) / { sub(/:.*/, "", $2); print $1, $2 }' "$WORK/plan" | __unseen_lines "$WORK/expected")" ]
}

# Reads "NAME:ARCHITECTURE VERSION", and keeps apt and unattended-upgrades from installing those versions.
__block_versions() {
    pins=$ROOT/etc/apt/preferences.d/edgelab-failed-versions
    while read -r package version; do
        printf '%s\n' "Explanation: edgelab.testbed.update rolled this version back." "Package: ${package%:*}:any" \
            "Pin: version $version" "Pin-Priority: -1" ""
    done | __write_whole "$pins" && chmod 644 "$pins"
}

# Prints the package of the newest kernel of each flavour. Since Linux 7.3, Debian's only copy the kernel to /boot.
newest_kernels() {
    {
        grep -H '^/boot/vmlinu[xz]-' "$ROOT"/var/lib/dpkg/info/*.list | sed 's|^.*/\([^/]*\)\.list:/boot/vmlinu.-\(.*\)|\2 \1|'
        for modules in "$ROOT"/usr/lib/modules/*/vmlinuz*; do
            release=${modules%/*} && release=${release##*/}
            [ ! -e "$ROOT/var/lib/dpkg/info/linux-image-$release.postinst" ] || say "$release linux-image-$release"
        done
    } | newest_of_each_flavour
}

# Reads "RELEASE PACKAGE", and prints the package of the newest release of each flavour, which is what follows its numbers.
newest_of_each_flavour() {
    sort -V | awk '
        { flavour = $1; sub(/^[^-]*(-[0-9]+)?/, "", flavour); newest[flavour] = $2 }
        END { for (flavour in newest) print newest[flavour] }
    ' | sort -u
}

with_kernel_removal() (
    printf '#!/bin/sh\n' >"$STATE/scratch/linux-check-removal" && chmod +x "$STATE/scratch/linux-check-removal"
    PATH=$STATE/scratch:$PATH
    "$@"
)
