#!/bin/sh
# Lets an examination pass over the files that an earlier one found sound, while their inode, size and ctime stay the same.
# $MEMORY_NAME names the memory. The controller changes that name whenever the power goes, since damage leaves no such trace.
#   /run/edgelab-memory/NAME     all that was found sound since the boot
#   $STATE/scratch/memory/NAME   what outlasts an orderly reboot: only files that are older than the frozen update, so
#                                that those written since are read from the card again

# What an interrupted update leaves. Any other finding casts doubt on the tools, the database or the filesystem.
__ORDINARY_FINDINGS='dpkg_interrupted package_unconfigured package_half_installed transaction_unfinished dependencies_broken
    stale_lock cache_damaged file_missing file_empty file_zeroed file_changed service_down check_failed update_failed'

__open_verified_files() {
    memory_of_boot=${MEMORY_NAME:+/run/edgelab-memory/$MEMORY_NAME} memory_on_disk=$STATE/scratch/memory/$MEMORY_NAME
    [ -n "$memory_of_boot" ] && [ ! -d "$memory_of_boot" ] || return 0
    rm -rf /run/edgelab-memory/*
    mkdir -p "$memory_of_boot" || memory_of_boot=
    [ -z "$memory_of_boot" ] || [ ! -d "$memory_on_disk" ] || cp "$memory_on_disk"/* "$memory_of_boot" 2>/dev/null
    return 0
}

__close_verified_files() {
    [ -n "$memory_of_boot" ] || return 0
    if __has_other_findings "$__ORDINARY_FINDINGS" <"$WORK/examination"; then
        rm -rf "$memory_of_boot" "$memory_on_disk"
    elif __is_live && [ ! -d "$memory_on_disk" ]; then
        rm -rf "${memory_on_disk%/*}" && mkdir -p "$memory_on_disk" && for proofs in "$memory_of_boot"/*.files; do
            grep -av '^+' "$proofs" >"$memory_on_disk/${proofs##*/}"
        done
    fi 2>/dev/null
    return 0
}

# Usage: __has_other_findings CODES
# Reads an examination. True if it has a finding whose code is not among the given words.
__has_other_findings() {
    CODES=$1 awk '
        BEGIN { split(ENVIRON["CODES"], codes); for (i in codes) listed[codes[i]] }
        $1 == "finding" && !($2 in listed) { other = 1 }
        END { exit !other }
    '
}

# Usage: __has_verified_files PROBE
__has_verified_files() { [ -n "$memory_of_boot" ] && [ -s "$memory_of_boot/$1.files" ]; }

# Usage: __unproven PROBE
# Reads "WORD... PATH", where the words say what the file should be. Passes the lines that the probe has yet to check.
__unproven() {
    [ -n "$memory_of_boot" ] || { cat && return; }
    cat >"$WORK/wanted" || return
    # A folder changes with each file in it. FAT keeps no ctime and no inode.
    # shellcheck disable=SC2016 # the inner shell's variables
    sed "s|^[^/]*|$ROOT|" "$WORK/wanted" | tr '\n' '\000' | xargs -0 -r sh -c 'find -H "$@" -maxdepth 0 \
        -type d -printf "folder %p\n" -o -fstype vfat -printf "never %p\n" -o \
        -cnewer "$0" -printf "+%i:%s:%C@ %p\n" -o -printf "%i:%s:%C@ %p\n"' "$STATE/new" >"$WORK/stamps" 2>/dev/null
    # With no stamp at all, find has failed, and each file would pass for one that has always been missing.
    if [ ! -s "$WORK/stamps" ] || ! __has_verified_files "$1"; then : >"$memory_of_boot/$1.files"; fi
    __lines_without_proof "$WORK/stamps" "$memory_of_boot/$1.files" "$WORK/$1.claims" "$ROOT" <"$WORK/wanted"
}

# Usage: __lines_without_proof STAMPS_FILE PROOFS_FILE CLAIMS_FILE ROOT
# Reads "WORD... PATH". The stamps are "STAMP ROOT/PATH", and a proof is a line with its file's stamp before it, or "-" if
# there is no such file. Prints the lines that have no proof, and writes to CLAIMS_FILE what would prove each line.
__lines_without_proof() {
    awk -v claims="$3" -v root="$4" '
        BEGIN { printf "" >claims }
        FILENAME == ARGV[1] { stamps[substr($0, length($1) + 2)] = $1; next }
        FILENAME == ARGV[2] { proven[$0]; next }
        { path = root substr($0, index($0, "/")); stamp = path in stamps ? stamps[path] : "-" }
        stamp != "never" { print stamp, $0 >claims }
        !((stamp " " $0) in proven)
    ' "$1" "$2" -
}

# Usage: __remember_sound PROBE
# Reads and passes on the lines of a probe that has checked all that was unproven. Each file that they do not name is sound.
__remember_sound() {
    [ -n "$memory_of_boot" ] || { cat && return; }
    tee "$WORK/named" && __sound_claims "$WORK/named" <"$WORK/$1.claims" >"$memory_of_boot/$1.files"
}

# Usage: __sound_claims EXAMINATION_FILE
# Reads lines that end with a path, and passes those whose path is in no finding or note.
__sound_claims() {
    awk '
        { path = substr($0, index($0, "/")) }
        FILENAME == ARGV[1] { named[path]; next }
        !(path in named)
    ' "$1" -
}

# Usage: __is_untouched PROBE PATH... || examine_PROBE | __remember_if_silent
# For a probe that reads only those paths. True if it has found nothing since the boot, and they are as they were then.
__is_untouched() {
    untouched_mark=
    [ -n "$memory_of_boot" ] || return 1
    stamps_sum=$(shift && find "$@" -printf '%i %s %C@ %p\n' 2>/dev/null | cksum)
    [ "${stamps_sum#* }" = 0 ] || untouched_mark="$memory_of_boot/$1 $stamps_sum"
    [ -e "$untouched_mark" ]
}

__remember_if_silent() {
    is_silent=1
    while IFS= read -r line; do is_silent= && __say "$line"; done
    [ -z "$is_silent" ] || [ -z "$untouched_mark" ] || : >"$untouched_mark"
}
