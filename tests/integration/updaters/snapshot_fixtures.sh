#!/bin/sh
# One program, linked under several names, that imitates snapshots with folders: a container cannot mount btrfs.
# The lab's guest has the real ones.
set -eu
all=/appliance/.snapshots

mark() { echo "<snapshot>${2:+<userdata><key>$2</key><value>yes</value></userdata>}</snapshot>" >"$all/$1/info.xml"; }
for last; do :; done

case ${0##*/}:$* in
findmnt:*) echo "/@/.snapshots/$(cat /srv/booted)/snapshot" ;;
"btrfs:subvolume get-default"*) echo "ID 300 gen 9 top level 257 path @/.snapshots/$(cat /srv/default)/snapshot" ;;
"btrfs:subvolume set-default"*) basename "${last%/snapshot}" >/srv/default ;;
"btrfs:device stats"* | mount:*) ;;
unshare:*) shift && exec "$@" ;;
snapper:"create --from "*)
    number=1
    while [ -e "$all/$number" ]; do number=$((number + 1)); done
    cp -a "$all/$3" "$all/$number" && mark "$number" transactional-update-in-progress && echo "$number"
    ;;
snapper:*"modify --userdata"*) mark "$last" ;;
snapper:*"modify --default"*) echo "$last" >/srv/default ;;
snapper:*"modify "*) ;;
snapper:*" list "*) grep -l in-progress "$all"/*/info.xml | cut -d / -f 4 | sed 's/$/,transactional-update-in-progress=yes/' ;;
snapper:*"delete "*) for number; do case $number in [0-9]*) rm -r "${all:?}/$number" ;; esac; done ;;
boot:*)
    cp /srv/default /srv/booted
    for folder in usr etc var; do ln -sfn ".snapshots/$(cat /srv/booted)/snapshot/$folder" "/appliance/$folder"; done
    ;;
*) echo "not imitated: $0 $*" >&2 && exit 1 ;;
esac
