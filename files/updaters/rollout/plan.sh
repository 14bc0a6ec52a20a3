#!/bin/sh
# Plans and stages a device's own way to the tested versions. A built-in updater's part is in its file tested.sh.
# The baseline has these lines:
#   tested NAME OLD NEW                  A change that the bench made
#   bench NAME VERSION                   A package that the bench had before those
#   bytes NUMBER                         The size of all the run's package files
#   pending NAME OLD NEW                 A change of the plan, once there is one
#   file SHA256 BYTES PATH NAME VERSION  A package file that the plan needs
# The controller sends the run's package lists to the folder $INBOX, and later the files. $INBOX is empty if the run
# kept no packages, and the device's own sources must then have the tested versions.

# Downloads no package, and with $IS_CHECK changes nothing. Prints the lines of room.sh, and these:
#   pending NAME OLD NEW   A change that the device would make
#   ahead NAME             The device has a newer version than the tested one
#   held NAME              The device's owner keeps this package from the tested version
#   conflict WORDS         What the package manager says of a tested version that it cannot install
#   need NAME VERSION      A kept file that the device needs for something other than a change
#   offered NAME VERSION   An update that the device's own sources offer, tested or not
#   unoffered WHY          Those sources cannot be read
verb_plan() {
    # Package lists are too large for memory.
    PREVIEW=$(mktemp -d -p /var/tmp) || __die "cannot make a folder in /var/tmp"
    chmod 755 "$PREVIEW"
    trap 'rm -rf "$WORK" "$PREVIEW"' EXIT
    packages >"$WORK/installed"
    __plan_tested
}

# Writes "NAME VERSION" to $WORK/due for each tested version that the device is to get, and prints the "ahead" lines.
# The updater's __is_newer compares two versions. Only the very version that the bench had is downgraded.
__find_due_versions() {
    : >"$WORK/due"
    __other_versions_of_tested "$WORK/baseline" <"$WORK/installed" | while read -r name old new versions; do
        if [ "$new" = - ]; then newest_tested=$old; else newest_tested=$new; fi
        for version in $versions; do
            if [ "$version" != "$old" ] && __is_newer "$version" "$newest_tested"; then
                __say ahead "$name"
                continue 2
            fi
        done
        [ "$new" = - ] || __say "$name $new" >>"$WORK/due"
    done
}

# Usage: __other_versions_of_tested BASELINE_FILE
# Reads "NAME VERSION" for what is installed. Prints "NAME OLD NEW INSTALLED..." for each tested package that is among those,
# but not in its tested version.
__other_versions_of_tested() {
    awk '
        FILENAME == "-" { has[$0]; versions[$1] = versions[$1] " " $2; next }
        $1 == "tested" && $2 in versions && !(($2 " " $4) in has) { print $2, $3, $4 versions[$2] }
    ' - "$1"
}

# Usage: __due_packages_not_offered OFFERED_FILE
# The file has "NAME VERSION" for what the device's own package manager would install.
__due_packages_not_offered() {
    cut -d ' ' -f 1 "$1" >"$WORK/offered-names"
    cut -d ' ' -f 1 "$WORK/due" | __unseen_lines "$WORK/offered-names"
}

# Usage: __due_packages_matching PATTERNS
__due_packages_matching() (
    set -f
    while read -r name _; do
        # shellcheck disable=SC2254 # a pattern
        for pattern in $1; do case $name in $pattern) __say "$name" ;; esac; done
    done <"$WORK/due"
)

# Reads "pending" lines, and prints "NAME VERSION" for what they install.
__new_versions() { awk '$1 == "pending" && $4 != "-" { print $2, $4 }'; }

# Usage: __without_own_sources WHY
# A run that kept its packages needs no mirror.
__without_own_sources() { if [ -n "$INBOX" ]; then __say unoffered "$1"; else __die "$1"; fi; }

# Puts in the inbox those of the plan's files that the device has, or that its own sources still have.
# The updater's __download_versions reads "NAME VERSION SHA256", and downloads what it can to the folder that it is given.
verb_fetch() {
    downloads=$INBOX/downloads
    install -d -m 755 "$downloads" || __die "cannot write to $STATE"
    __from_baseline file >"$WORK/lacking"
    # shellcheck disable=SC2046 # one word for each folder
    __take_matching_files "$INBOX" "$STATE/new" $(__package_caches)
    if [ -s "$WORK/lacking" ]; then
        awk '{ print $4, $5, $1 }' "$WORK/lacking" | sort -u -k 1,2 | __download_versions "$downloads" >&2
        __take_matching_files "$downloads"
    fi
    rm -rf "$downloads"
}

# Usage: __take_matching_files FOLDER...
# Links each lacking file into the inbox if the folders have its bytes, under whatever name, and takes it off $WORK/lacking.
__take_matching_files() {
    find "$@" -type f -printf '%s %p\n' 2>/dev/null | __paths_of_lacking_size "$WORK/lacking" | xargs -r -d '\n' sha256sum >"$WORK/found"
    while read -r sum bytes path package; do
        found=$(sed -n "/^$sum  /{s///p; q}" "$WORK/found")
        if [ -n "$found" ] && mkdir -p "$(dirname "$INBOX/$path")" &&
            { [ "$found" = "$INBOX/$path" ] || ln -f "$found" "$INBOX/$path" 2>/dev/null || cp "$found" "$INBOX/$path"; }; then
            continue
        fi
        __say "$sum $bytes $path $package"
    done <"$WORK/lacking" >"$WORK/still-lacking"
    mv "$WORK/still-lacking" "$WORK/lacking"
}

# Usage: __paths_of_lacking_size LACKING_FILE
# Reads "BYTES PATH", and prints the paths that are as large as a lacking file. A cache is too large to be summed whole.
__paths_of_lacking_size() {
    awk '
        FILENAME == ARGV[1] { wanted[$2]; next }
        $1 in wanted { print substr($0, index($0, "/")) }
    ' "$1" -
}

# Usage: stage_tested [rewind]
verb_stage_tested() { __stage_by __stage_tested "$@"; }

# Puts the plan's files in $STATE/new, and prints its "pending" lines.
__stage_planned_files() {
    if [ -n "$INBOX" ]; then
        __from_baseline file | cut -d ' ' -f 3 | (cd "$INBOX" && xargs -r cp -l --parents -t "$STATE/new") || __die "cannot write to $STATE"
    else
        __new_versions <"$WORK/baseline" >"$WORK/wanted"
        __download_versions "$STATE/new" <"$WORK/wanted" >&2 || __die "cannot download the update"
        [ "$(find "$STATE/new" -type f | wc -l)" = "$(wc -l <"$WORK/wanted")" ] || __die "its sources no longer have all of the update"
    fi
    grep '^pending ' "$WORK/baseline"
}
