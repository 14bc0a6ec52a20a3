#!/bin/sh
# Installs packages again with dpkg, and takes single files from them.

repair_reinstall() {
    # shellcheck disable=SC2046 # one word for each package
    intend_marks && reinstall $(__details_of_findings package_half_installed package_missing reinstall_unfinished | fullest_names)
}

# Reads NAME and NAME:ARCHITECTURE. Prints each once, in any order, but no bare name that also came with an architecture.
fullest_names() {
    sort | awk -F : '
        !($1 in shown) || NF > 1 { shown[$1]; if (NF > 1) full[$1]; all[$0] }
        END { for (p in all) if (p ~ /:/ || !(p in full)) print p }
    '
}

# Reads paths, and prints the file lists that hold them. A diverted file is listed under its original path.
file_lists_owning() {
    undiverted "$ROOT/var/lib/dpkg/diversions" >"$WORK/owned"
    [ -s "$WORK/owned" ] || return 0
    grep -lxFf "$WORK/owned" "$ROOT"/var/lib/dpkg/info/*.list
}

# Usage: undiverted DIVERSIONS_FILE
# Reads paths, and prints each as it was before any diversion. The file need not exist.
undiverted() {
    awk -v table="$1" '
        BEGIN { while ((getline from <table) > 0 && (getline to <table) > 0 && (getline <table) > 0) original[to] = from }
        { print ($0 in original ? original[$0] : $0) }
    '
}

# Usage: extract_originals FOLDER
extract_originals() {
    cat >"$WORK/to-extract"
    file_lists_owning <"$WORK/to-extract" >"$WORK/owners"
    while read -r list; do
        package=${list##*/} && package=${package%.list}
        places_in_package "$ROOT/var/lib/dpkg/diversions" "${package%:*}" "$WORK/to-extract" <"$list" >"$WORK/places"
        # Many packages list the same folder.
        cut -f 2 "$WORK/places" | while IFS= read -r path; do [ -e "$1$path" ] || say lacking; done | grep -q . || continue
        { deb=$(installed_package_file "$package") && rm -rf "$1/.package" && mkdir "$1/.package"; } || continue
        cut -f 1 "$WORK/places" | sed 's|^|.|' >"$WORK/members-wanted"
        # A hard link cannot be extracted without its other name.
        payload "$deb" | tar -C "$1/.package" -xp --no-recursion --verbatim-files-from -T "$WORK/members-wanted" 2>/dev/null ||
            payload "$deb" | tar -C "$1/.package" -xp
        while IFS='	' read -r member path; do
            if [ -d "$1/.package$member" ] && [ ! -L "$1/.package$member" ]; then
                mkdir -p "$1$path" && chmod --reference="$1/.package$member" "$1$path" && chown --reference="$1/.package$member" "$1$path"
            else
                mkdir -p "$1${path%/*}" && cp -a "$1/.package$member" "$1$path"
            fi
        done <"$WORK/places"
    done <"$WORK/owners"
}

# Usage: places_in_package DIVERSIONS_FILE PACKAGE WANTED_FILE
# Reads the package's file list. Prints "MEMBER<tab>PATH" for each of its files that is installed at a wanted path.
places_in_package() {
    awk -v table="$1" -v package="$2" '
        BEGIN { while ((getline from <table) > 0 && (getline to <table) > 0 && (getline by <table) > 0) if (by != package) moved[from] = to }
        FILENAME == ARGV[1] { wanted[$0]; next }
        { path = $0 in moved ? moved[$0] : $0 }
        path in wanted { print $0 "\t" path }
    ' "$3" -
}

was_elf() { __extracts_as_elf "$1"; }

# Usage: reinstall PACKAGE[=VERSION]...
# shellcheck disable=SC2086 # one word for each package or file
reinstall() {
    asked=$*
    debs=$(for package; do package_file "$package"; done | sort -u)
    [ -n "$debs" ] || return 1
    # shellcheck disable=SC2016 # dpkg-deb's own variables
    names=$(for deb in $debs; do dpkg-deb -W --showformat '${Package}:${Architecture}\n' "$deb"; done)
    # Installing a package drops its hold.
    __record_intent reinstall_unfinished $names && keep_holds "$database/status" && __copy_outgoing_aside || return
    : >"$WORK/unverified"
    for deb in $debs; do
        unverified_changes "$deb" >>"$WORK/unverified"
        __details_of_findings metadata_damaged | info_files_of "$(dpkg-deb -f "$deb" Package)" | while read -r file; do set_aside "$ROOT$file"; done
        # dpkg itself keeps the owner's configuration files.
        dpkg-deb -I "$deb" conffiles >"$WORK/conffiles" 2>/dev/null
        payload "$deb" | tar -t --quoting-style=literal | sed 's|^\.||; s|/$||' | __unseen_lines "$WORK/conffiles"
    done >"$WORK/overwritten"
    __keeping_changes install_again $debs
    rm -rf "$STATE/fetched"
}

# Usage: unverified_changes PACKAGE_FILE
# Prints the links and modes that differ from those of an installed package, which dpkg --verify does not compare.
unverified_changes() {
    [ -z "$BASELINE$UPGRADE" ] && ! cut -d ' ' -f 4 "$WORK/transaction" | grep -qxF "$(dpkg-deb -f "$1" Package)" || return 0
    __damaged_files >"$WORK/damaged"
    payload "$1" | tar -C "$ROOT/" --compare --quoting-style=literal 2>&1 |
        sed -En 's/^(tar: )?\.(.*): ((Symlink|File type|Mode) differs|.*Cannot readlink: Invalid argument)$/\2/p' | sed 's/: Warning$//' |
        __unseen_lines "$WORK/damaged" | while IFS= read -r path; do [ -d "$ROOT$path" ] || say "$path"; done
}

# Usage: info_files_of NAME
# Reads paths in dpkg's folder info, and passes those of the package, whatever its architecture.
info_files_of() {
    awk -v name="$1" '
        { stem = $0; sub(/.*\//, "", stem); sub(/(:[^.]*)?\.[a-z0-9]*$/, "", stem) }
        stem == name
    '
}

# Takes package files, whose packages are in $names. A later step sets up those that still wait for another.
install_again() {
    # shellcheck disable=SC2046,SC2086 # one word for each package
    if dpkg_keeping_config --unpack "$@" || { unpack_damaged "$@" && dpkg_keeping_config --unpack "$@"; }; then
        __clear_intent reinstall_unfinished $names $(for name in $names; do printf '%s\n' $asked | grep -Ex "($name|${name%:*})(=.*)?"; done)
    fi
    # shellcheck disable=SC2086 # one word for each package
    dpkg_keeping_config --configure $names
    dpkg --triggers-only --pending
    repair_finish_setup hold
}

# A package's own scripts may need the very files that are damaged.
unpack_damaged() {
    __damaged_files >"$WORK/damaged"
    for deb; do
        paths=$(payload "$deb" | tar -t | cut -c 2- | grep -xFf "$WORK/damaged" | grep -v '^/etc/')
        for path in $paths; do __copy_aside "$ROOT$path" && payload "$deb" | tar -C "$ROOT/" -xp ".$path"; done
    done
}
