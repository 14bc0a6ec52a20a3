#!/bin/sh
# Examines pacman's lists and downloads, and finds a package file among them.

# Also lists what the mirrors offered in $WORK/offered, and "FILE PATH SIZE" for what is cached in $WORK/cached.
examine_downloads() {
    for repository in $repositories; do
        file=$database/sync/$repository.db
        [ -f "$file" ] || continue
        if [ ! -s "$file" ] || [ "$(head -c 512 "$file" | tr -d '\000' | wc -c)" = 0 ] || ! untar -xOf "$file" 2>/dev/null ||
            { [ -f "$file.sig" ] && ! grep -qaP '[^\x00]' "$file.sig"; }; then
            finding cache_damaged "${file#"$ROOT"}" >&3
        fi
    done 3>"$WORK/bad" | offered_packages >"$WORK/offered"
    cat "$WORK/bad"
    # shellcheck disable=SC2086 # one word for each folder
    find $caches -maxdepth 1 -type f -name '*.pkg.tar*' -printf '%f %p %s\n' 2>/dev/null >"$WORK/cached"
    {
        # A cache holds gigabytes, so only what the next update would use is summed. A repair checks what it takes.
        sums_of_downloads "$WORK/installed" "$WORK/cached" <"$WORK/offered" |
            sha256sum -c 2>/dev/null | sed -n "s/^'\\{0,1\\}\\([^']*\\)'\\{0,1\\}: FAILED.*/\\1/p"
        awk '$3 == 0 && $1 !~ /\.part$/ { print $2 }' "$WORK/cached"
        awk '$1 ~ /\.sig$/ { print $2 }' "$WORK/cached" | xargs -r grep -LaP '[^\x00]'
        awk '$1 ~ /\.part$/ { print $2 }' "$WORK/cached" | while read -r file; do ! __is_zeroed "$file" || say "$file"; done
    } | sed "s|^$ROOT|finding cache_damaged |"
}

# Reads the entries of the repositories' databases. Prints "NAME VERSION FILE SHA256 REPLACED..." for the first of each name.
offered_packages() {
    awk '
        function flush(  name) {
            name = of["%NAME%"]
            if (name && !seen[name]++) print substr(name of["%VERSION%"] of["%FILENAME%"] of["%SHA256SUM%"] of["%REPLACES%"], 2)
            split("", of)
        }
        $0 == "%FILENAME%" { flush() }
        /^%.*%$/ { key = $0; next }
        NF { of[key] = of[key] " " $1 }
        END { flush() }
    '
}

# Usage: sums_of_downloads INSTALLED_FILE CACHED_FILE
# Reads the lines of offered_packages. Prints "SHA256  PATH" for the cached ones that are not installed.
sums_of_downloads() {
    awk '
        FILENAME == ARGV[1] { has[$0]; next }
        FILENAME == ARGV[2] { path[$1] = $2; next }
        !(($1 " " $2) in has) && $3 in path { print $4 "  " path[$3] }
    ' "$1" "$2" -
}

# Prints the path of a readable package file for the name $1 and version $2.
package_at_hand() {
    for folder in $LOOKING ${FROZEN:+"$STATE/new"} $caches; do
        for file in "$folder/$1-$2"-*.pkg.tar*; do
            case ${file#"$folder/$1-$2"-} in *-* | *.sig | *.part) continue ;; esac
            if [ -s "$file" ] && untar -tf "$file" >"$WORK/members" 2>/dev/null && [ -s "$WORK/members" ] && is_as_offered "$file" &&
                { [ -n "$LOOKING" ] || ! is_other_build "$database/local/$1-$2/mtree" "$file"; }; then
                say "$file"
                return
            fi
        done
    done
    return 1
}

# True for a download with the checksum that the lists give it, or that they no longer list.
is_as_offered() {
    offered_sum=$(grep -F " ${1##*/} " "$WORK/offered" 2>/dev/null | cut -d ' ' -f 4)
    [ -z "$offered_sum" ] || ! __is_working sha256sum --version || [ "$(sha256sum <"$1")" = "$offered_sum  -" ]
}

# Usage: is_other_build INSTALLED_MTREE FILE
# An owner's own build may have the mirror's version number.
is_other_build() { [ -s "$1" ] && gzip -t <"$1" 2>/dev/null && ! untar -xOf "$2" .MTREE | cmp -s - "$1"; }
