#!/bin/sh
# Takes files straight from a package file, when dpkg cannot install it.
# Any one program may be the broken one, so this leans on the shell's own commands and has a way round the others.

# Usage: differing_files PACKAGE
differing_files() {
    if [ -n "$has_md5sum" ]; then
        (cd "$ROOT/" && md5sum --quiet -c "$ROOT/var/lib/dpkg/info/$1.md5sums" 2>/dev/null) |
            while IFS= read -r line; do say "/${line%: FAILED*}"; done
    else
        dpkg --verify "$1" 2>/dev/null | while read -r _ path _; do [ "$path" = c ] || say "$path"; done
    fi
}

is_diverted() {
    [ ! -f "$ROOT/var/lib/dpkg/diversions" ] || while read -r from && read -r _ && read -r _; do
        [ "$from" != "$1" ] || return 0
    done <"$ROOT/var/lib/dpkg/diversions"
    return 1
}

# Usage: is_needed_by_tools PATH
is_needed_by_tools() {
    case $1 in /etc/*) return 1 ;; esac
    ! is_diverted "$1" && { __is_listed "$1" blamed || { __is_listed "$1" needed && [ ! -s "$ROOT$1" ]; }; }
}

# Usage: recorded_version PACKAGE
recorded_version() {
    is_found=
    for copy in status status-old; do
        while IFS= read -r line; do
            case $line in
            "Package: ${1%:*}") is_found=1 ;;
            "Version: "*) [ -z "$is_found" ] || { say "${line#Version: }" && return; } ;;
            esac
        done <"$ROOT/var/lib/dpkg/$copy"
    done
}

# Usage: archive_of PACKAGE
# Prints the path of a package file of the installed version, going by its name. Failing that, one of the frozen update.
archive_of() {
    version=$(recorded_version "$1")
    for attempt in at_hand download; do
        [ "$attempt" = at_hand ] || download_refreshing "$scratch" "$1" "$version" >&2
        for deb in "$ROOT/var/cache/apt/archives/${1%:*}"_*"${version#*:}"_*.deb "$STATE"/*/"${1%:*}"_*"${version#*:}"_*.deb \
            "$STATE/new/${1%:*}"_*.deb "$scratch/${1%:*}"_*.deb; do
            if [ -s "$deb" ]; then say "$deb" && return; fi
        done
    done
    refuse "no copy of $1 $version can be had; copy its package file to /var/cache/apt/archives, and run this again"
}

# Usage: read_bytes FILE OFFSET COUNT
read_bytes() { tail -c "+$(($2 + 1))" "$1" 2>/dev/null | head -c "$3"; }

# Usage: payload PACKAGE_FILE
# Prints its files as a tar archive. A package is an ar archive, whose third member they are.
payload() {
    if __is_working dpkg-deb --version && dpkg-deb --fsys-tarfile "$1" >/dev/null; then
        dpkg-deb --fsys-tarfile "$1"
        return
    fi
    at=8 size=0
    for _ in 1 2 3; do
        at=$((at + size + size % 2 + 60))
        read -r member _ _ _ _ size _ <<END
$(read_bytes "$1" $((at - 60)) 60)
END
    done
    read_bytes "$1" "$at" "$size" >"$WORK/${member%/}" && decompressed "$WORK/${member%/}"
    rm -f "$WORK/${member%/}"
}

# Usage: tar_members ARCHIVE
# Does without tar, and prints "OFFSET SIZE MODE PATH" for each plain file. A header's numbers are in octal.
tar_members() {
    at=0
    while name=$(read_bytes "$1" "$at" 100) && [ -n "$name" ]; do
        size=$((0$(read_bytes "$1" $((at + 124)) 11)))
        [ "$size" = 0 ] || say "$((at + 512)) $size $(read_bytes "$1" $((at + 100)) 7) ${name#.}"
        at=$((at + 512 + (size + 511) / 512 * 512))
    done 2>/dev/null
}

# Usage: is_wanted PATH SIZE
is_wanted() {
    case " $wanted " in *" $1 "*) is_needed_by_tools "$1" && ! __is_another_build "$ROOT$1" "$2" ;; *) return 1 ;; esac
}

unpack_with_tar() {
    __is_working tar --version && tar -tvf "$1" >"$scratch/members" || return
    while read -r _ _ size _ _ member _; do
        is_wanted "${member#.}" "$size" || continue
        __copy_aside "$ROOT${member#.}"
        tar -C "$ROOT/" -xpf "$1" "$member" && say replaced "${member#.}" >&4 || return
    done <"$scratch/members"
}

# tar shares libraries with cp, mv and mkdir. So ln puts a file in place, and the old one is set aside afterwards.
unpack_without_tar() {
    tar_members "$1" | while read -r at size mode path; do
        is_wanted "$path" "$size" || continue
        new=$ROOT$path.edgelab-new
        rm -f "$scratch/replaced" "$new"
        [ ! -s "$ROOT$path" ] || cat "$ROOT$path" >"$scratch/replaced"
        read_bytes "$1" "$at" "$size" >"$new" && [ -s "$new" ] && chmod "$mode" "$new" && sync && ln -f "$new" "$ROOT$path"
        rm -f "$new"
        __copy_aside "$scratch/replaced" "$path"
        say replaced "$path" >&4
    done
}

# Usage: unpack_tools_of PACKAGE PATH...
unpack_tools_of() {
    package=$1
    shift
    wanted=$*
    deb=$(archive_of "$package") && payload "$deb" >"$scratch/payload.tar" || return
    unpack_with_tar "$scratch/payload.tar" || unpack_without_tar "$scratch/payload.tar"
}

cat_lines() { [ ! -f "$1" ] || while IFS= read -r line; do say "$line"; done <"$1"; }

# A plain run of dpkg has no record, but leaves its journal.
is_in_record() {
    case $(cat_lines "$RECORD/packages" && for entry in /var/lib/dpkg/updates/[0-9]*; do cat_lines "$entry"; done) in
    *"install $1:"* | *"Package: $1$__NEWLINE"*) ;;
    *) return 1 ;;
    esac
}

# Usage: differing_for_tools SUMS_FILE
# Sets $package, and prints its files that differ.
differing_for_tools() {
    package=${1##*/} && package=${package%.md5sums}
    # The cut that hit a program may have hit its checksums too.
    read -r first_sum _ <"$1"
    if [ "${#first_sum}" = 32 ]; then
        differing_files "$package"
    else
        cat_lines "${1%.*}.list" | while IFS= read -r path; do ! is_needed_by_tools "$path" || say "$path"; done
    fi
}

may_unpack() { [ -z "$IS_SELF_REPAIR" ] || is_in_record "${package%:*}"; }

# Names the differing files while dpkg or a basic tool cannot.
examine_without_tools() {
    has_md5sum=$(md5sum --version 2>/dev/null)
    for sums in "$ROOT"/var/lib/dpkg/info/*.md5sums; do
        [ ! -f "$sums" ] || differing_for_tools "$sums" >"$WORK/candidates"
        [ ! -f "$sums" ] || while IFS= read -r path; do
            if is_needed_by_tools "$path" && may_unpack; then
                finding file_changed "$path" && say evidence needed "$path"
            elif [ -e "$ROOT$path" ]; then
                is_diverted "$path" || note file_changed "$path"
            else
                case $path in /usr/share/doc/* | /usr/share/man/* | /usr/share/locale/*) ;; *) note file_missing "$path" ;; esac
            fi
        done <"$WORK/candidates"
    done
}

repair_unpack_tools() {
    has_md5sum=$(md5sum --version 2>/dev/null)
    scratch=$(mktemp -d -p "$ROOT/var/tmp") && [ -d "$scratch" ] || scratch=$WORK
    for sums in "$ROOT"/var/lib/dpkg/info/*.md5sums; do
        differing_for_tools "$sums" >"$scratch/candidates"
        paths=$(while IFS= read -r path; do ! is_needed_by_tools "$path" || say "$path"; done <"$scratch/candidates")
        # shellcheck disable=SC2086 # one word for each path
        [ -z "$paths" ] || ! may_unpack || unpack_tools_of "$package" $paths
    done
    # An earlier step may have made the cache without these libraries.
    ! is_live || ldconfig
    [ "$scratch" = "$WORK" ] || rm -rf "$scratch"
}

unpack_basic_tools() { repair_unpack_tools; }
