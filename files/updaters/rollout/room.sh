#!/bin/sh
# Refuses an update for which a filesystem has too little room.

# For the logs and the data that the device writes meanwhile.
__SPARE_KB=51200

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
