#!/bin/sh
# Refuses an update for which a filesystem has too little room. $ROOM_FOR is "update", or "rollback" for both.
# Prints "download KB" and "room_in_all KB", and "room KB FOLDER" for each need that remains after the download.

# For the logs and the data that the device writes meanwhile.
__SPARE_KB=51200

# Usage: __require_room_for DOWNLOAD_KB INSTALLED_KB CACHE_FOLDER [PACKAGE...]
# Takes the update's sizes, and the installed packages that it replaces. Reads "KB FOLDER" for any further need.
__require_room_for() {
    download_kb=$1 new_kb=$2 cache=$3 old_kb=0 largest_kb=0
    shift 3
    [ "$ROOM_FOR" != rollback ] || for package; do
        kb=$(__installed_kb "$package")
        old_kb=$((old_kb + kb)) largest_kb=$((kb > largest_kb ? kb : largest_kb))
    done
    {
        cat
        # The package manager copies the download to its cache. Before that, an old version may be packed from a copy.
        __say $((download_kb > largest_kb ? download_kb : largest_kb)) "$cache"
        # Files are unpacked beside the ones that they replace, in the installation and in the rollback.
        __say $((new_kb > old_kb ? new_kb : old_kb)) "$ROOT/usr"
    } >"$WORK/room"
    {
        __say download "$download_kb"
        __say room_in_all "$(awk -v kb=$((download_kb + old_kb + __SPARE_KB)) '{ kb += $1 } END { printf "%.0f", kb }' "$WORK/room")"
        sed 's/^/room /' "$WORK/room"
    } >&4
    { cat "$WORK/room" && __say $((download_kb + old_kb - $(__downloaded_kb))) "$STATE"; } | __require_room
}

# What an earlier run has downloaded and kept is used again, or deleted.
__downloaded_kb() {
    set -- "$STATE/inbox"
    ! __is_at_step staged || set -- "$@" "$STATE/new" "$STATE/old"
    du -kc "$@" 2>/dev/null | tail -n 1 | cut -f 1
}

__installed_kb() {
    __files_of "$1" | while IFS= read -r path; do [ ! -f "$ROOT$path" ] || printf '%s\0' "$ROOT$path"; done |
        du -kc --files0-from=- | tail -n 1 | cut -f 1
}

# Hours may have passed since the download.
verb_require_room() { __rollout_note baseline | sed -n 's/^room //p' | __require_room; }

# Reads "KB FOLDER" for each need. The spare room is wanted in /var.
__require_room() {
    { cat && __say "$__SPARE_KB $ROOT/var"; } | while read -r kb folder; do
        while [ ! -d "$folder" ] && [ -n "${folder%/*}" ]; do folder=${folder%/*}; done
        df -Pk "$folder" | sed -n "2s/^/$kb /p"
    done | __short_of_room >"$WORK/short"
    [ ! -s "$WORK/short" ] || __die "$(head -n 1 "$WORK/short"); free some room there"
}

# Reads KB and then a line of df -Pk, for each need. Prints each filesystem whose needs exceed its free room.
__short_of_room() {
    awk '
        { needed[$NF] += $1; free[$NF] = $(NF - 2) }
        END {
            for (mount in needed) if (needed[mount] > free[mount])
                printf "%s has %d MB free, and the rollout needs %d MB\n", mount, free[mount] / 1024, needed[mount] / 1024 + 1
        }
    '
}
