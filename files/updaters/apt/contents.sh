#!/bin/sh
# Compares the installed files with dpkg's checksums.

examine_contents() {
    verify_packages >"$WORK/verify" 2>"$WORK/complaint"
    if [ $? -ge 2 ]; then
        : >"$WORK/contents.claims"
        report_error dpkg && blame_files
        skipped contents "dpkg cannot verify them"
    fi
    # Paths left out on purpose, and the files of packages that were cut in mid-install.
    cat "$ROOT"/etc/dpkg/dpkg.cfg "$ROOT"/etc/dpkg/dpkg.cfg.d/* 2>/dev/null | sed -n 's/^path-exclude[= ] */excluded /p' >"$WORK/context"
    # shellcheck disable=SC2046 # one word for each package
    [ ! -s "$WORK/unfinished" ] || query -L $(cut -d ' ' -f 3 "$WORK/unfinished") 2>/dev/null | sed 's/^/touched /' >>"$WORK/context"
    (cd "$database/info" && xargs -r sed 's/^/recent /') <"$WORK/recent" >>"$WORK/context"
    kinds_of_differing "$WORK/context" <"$WORK/verify" | judge_files | remember_sound contents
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
        unproven contents <"$WORK/owned" >"$WORK/unproven" && remembers contents; then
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

# Usage: kinds_of_differing CONTEXT_FILE
# Reads the output of dpkg --verify, and prints "KIND PATH" for judge_files, bar the excluded files that are missing.
# The context has "excluded GLOB", "touched PATH" and "recent PATH". A path's first line counts.
kinds_of_differing() {
    awk '
        FILENAME == ARGV[1] {
            rest = substr($0, length($1) + 2)
            if ($1 != "excluded") { if (!(rest in kind)) kind[rest] = $1; next }
            gsub(/[.+]/, "[&]", rest); gsub(/\*/, ".*", rest); gsub(/\?/, ".", rest)
            excluded = excluded (excluded ? "|" : "") rest
            next
        }
        {
            path = substr($0, index($0, "/"))
            if ($1 == "missing") sub(/ \([^(]*\)$/, "", path)
            if ($1 == "missing" && excluded && path ~ "^(" excluded ")$") next
            if ($2 == "c") print (path in kind ? "recent_config" : "config"), path
            else print (path in kind ? kind[path] : "other"), path
        }
    ' "$1" -
}
