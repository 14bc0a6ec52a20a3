#!/bin/sh
# Compares the installed files with dpkg's checksums.

examine_contents() {
    verify_packages >"$WORK/verify" 2>"$WORK/complaint"
    if [ $? -ge 2 ]; then
        : >"$WORK/contents.claims"
        __report_error dpkg && blame_files
        examine_without_tools
        skipped contents "dpkg cannot verify them"
    fi
    { [ ! -s "$WORK/verify" ] || judge_differing_files; } >"$WORK/judged"
    [ ! -s "$WORK/judged" ] || cat "$WORK/judged"
    __remember_unnamed contents "$WORK/judged"
    # A reinstall must keep the owner's changes to a package that the database has lost, too.
    [ ! -s "$WORK/forgotten" ] || while read -r package; do
        (cd "$ROOT/" && cat "$database/info/$package".md5sums "$database/info/$package":*.md5sums | md5sum --quiet -c) 2>/dev/null
    done <"$WORK/forgotten" | sed -n 's|^\(.*\): FAILED.*|other /\1|p' | judge_files
    # dpkg does not verify a diverted file, so look for those that hold nothing but NULs.
    set --
    [ ! -f "$database/diversions" ] || while read -r _ && read -r path && read -r _; do
        [ ! -f "$ROOT$path" ] || set -- "$@" "$ROOT$path"
    done <"$database/diversions"
    [ $# != 0 ] || return 0
    grep -LaP '[^\x00]' "$@" >"$WORK/blank-diverted"
    [ ! -s "$WORK/blank-diverted" ] || sed "s|^$ROOT|other |" "$WORK/blank-diverted" | judge_files
}

# Judges the output of dpkg --verify, which is in $WORK/verify.
judge_differing_files() {
    __sed_files 's/^path-exclude[= ] *//p' "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/dpkg/dpkg.cfg.d/* >"$WORK/excluded"
    kinds_of_differing "$WORK/excluded" <"$WORK/verify" >"$WORK/differing-kinds"
    [ ! -s "$WORK/differing-kinds" ] || while read -r kind path; do
        # It gets its name when its package is set up.
        [ "$kind" != config ] || [ -e "$ROOT$path" ] || [ ! -e "$ROOT$path.dpkg-new" ] || continue
        say "$kind $path"
    done <"$WORK/differing-kinds" | judge_files
}

# Verifies each package of which a file has changed, or was unsound, since it was last verified.
verify_packages() {
    if [ -n "$memory_of_boot" ] && files_of_packages "$database/diversions" "$ROOT" "$database"/info/*.list >"$WORK/owned" &&
        unproven contents <"$WORK/owned" >"$WORK/unproven" && __has_verified_files contents; then
        [ -s "$WORK/unproven" ] || return 0
        # shellcheck disable=SC2046 # one word for each package
        set -- $(awk '$1 != last { print (last = $1) }' "$WORK/unproven")
        if [ -z "$HONEST_DISK" ]; then dpkg --verify "$@"; else verify_unproven_files "$@"; fi
    else
        : >>"$WORK/contents.claims"
        dpkg --verify
    fi
}

# Usage: verify_unproven_files PACKAGE...
# dpkg verifies only whole packages, so it gets a database whose file lists lack the proven files. If dpkg fails on that,
# the real database has the last word.
verify_unproven_files() {
    partial=$WORK/partial
    rm -rf "$partial" && mkdir -p "$partial/info" && ln -s "$database/status" "$database/updates" "$database/diversions" "$database/arch" "$partial" &&
        shorten_lists "$database/diversions" "$database/info" "$partial/info" <"$WORK/unproven" >"$WORK/unshortened" &&
        xargs -d '\n' ln -s -t "$partial/info" "$database/info/format" <"$WORK/unshortened" &&
        { dpkg "--admindir=$partial" --verify "$@" >"$WORK/partly-verified" 2>/dev/null || [ $? = 1 ]; } &&
        { [ ! -s "$WORK/partly-verified" ] || cat "$WORK/partly-verified"; } && return
    dpkg --verify
}

# Usage: shorten_lists DIVERSIONS_FILE INFO_FOLDER NEW_FOLDER
# Reads lines of files_of_packages. Writes a list of those files alone for each package, unless one of its own two lists is
# among them. Prints the lists that it takes as they are.
shorten_lists() {
    awk -v diversions="$1" -v info="$2" -v new="$3" '
        BEGIN { while ((getline from <diversions) > 0 && (getline to <diversions) > 0 && (getline <diversions) > 0) moved[from] = to }
        { packages[$1]; wanted[$0]; name = $0; sub(/.*\//, "", name) }
        name == $1 ".list" || name == $1 ".md5sums" { whole[$1] }
        END {
            for (package in packages) {
                list = info "/" package ".list"; short = new "/" package ".list"
                print info "/" package ".md5sums"
                if (package in whole) { print list; continue }
                while ((getline path <list) > 0)
                    if ((package " " path) in wanted || path in moved && (package " " moved[path]) in wanted) print path >short
                close(list); close(short)
            }
        }
    '
}

# Usage: files_of_packages DIVERSIONS_FILE ROOT LIST_FILE...
# Prints "PACKAGE PATH" for all that decides whether a package verifies: its files, their diversions, and its two lists.
files_of_packages() {
    diversions=$1 root=$2
    shift 2
    awk -v diversions="$diversions" -v root="$root" '
        BEGIN { while ((getline from <diversions) > 0 && (getline to <diversions) > 0 && (getline <diversions) > 0) moved[from] = to }
        FNR == 1 {
            stem = substr(FILENAME, length(root) + 1); sub(/\.list$/, "", stem); package = stem; sub(/.*\//, "", package)
            print package, stem ".list"; print package, stem ".md5sums"
        }
        /^\// { print package, $0; if ($0 in moved) print package, moved[$0] }
    ' "$@"
}

# Usage: kinds_of_differing EXCLUDED_FILE
# Reads the output of dpkg --verify, and prints "KIND PATH" for judge_files, bar the missing files that match one of the
# file's patterns.
kinds_of_differing() {
    awk '
        FILENAME == ARGV[1] {
            gsub(/[.+]/, "[&]"); gsub(/\*/, ".*"); gsub(/\?/, ".")
            excluded = excluded (excluded ? "|" : "") $0
            next
        }
        {
            path = substr($0, index($0, "/"))
            if ($1 == "missing") sub(/ \([^(]*\)$/, "", path)
            if ($1 != "missing" || !excluded || path !~ "^(" excluded ")$") print ($2 == "c" ? "config" : "other"), path
        }
    ' "$1" -
}
