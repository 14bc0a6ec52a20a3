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
    cat "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/dpkg/dpkg.cfg.d/* 2>/dev/null | sed -n 's/^path-exclude[= ] *//p' >"$WORK/excluded"
    kinds_of_differing "$WORK/excluded" <"$WORK/verify" | while read -r kind path; do
        # It gets its name when its package is set up.
        [ "$kind" != config ] || [ -e "$ROOT$path" ] || [ ! -e "$ROOT$path.dpkg-new" ] || continue
        say "$kind $path"
    done | judge_files | remember_sound contents
    # A reinstall must keep the owner's changes to a package that the database has lost, too.
    while read -r package; do
        (cd "$ROOT/" && cat "$database/info/$package".md5sums "$database/info/$package":*.md5sums | md5sum --quiet -c) 2>/dev/null
    done <"$WORK/forgotten" | sed -n 's|^\(.*\): FAILED.*|other /\1|p' | judge_files
    # dpkg does not verify a diverted file, so look for those that hold nothing but NULs.
    set --
    [ ! -f "$database/diversions" ] || while read -r _ && read -r path && read -r _; do
        [ ! -f "$ROOT$path" ] || set -- "$@" "$ROOT$path"
    done <"$database/diversions"
    [ $# = 0 ] || grep -LaP '[^\x00]' "$@" | sed "s|^$ROOT|other |" | judge_files
}

# Verifies each package of which a file has changed, or was unsound, since it was last verified.
verify_packages() {
    if [ -n "$memory_of_boot" ] && files_of_packages "$database/diversions" "$ROOT" "$database"/info/*.list >"$WORK/owned" &&
        unproven contents <"$WORK/owned" >"$WORK/unproven" && __has_verified_files contents; then
        packages_to_verify=$(cut -d ' ' -f 1 "$WORK/unproven" | sort -u)
        # shellcheck disable=SC2086 # one word for each package
        [ -z "$packages_to_verify" ] || dpkg --verify $packages_to_verify
    else
        : >>"$WORK/contents.claims"
        dpkg --verify
    fi
}

# Usage: files_of_packages DIVERSIONS_FILE ROOT LIST_FILE...
# Prints "PACKAGE PATH" for all that decides whether a package verifies: its files, their diversions, and its two lists.
files_of_packages() (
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
)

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
