#!/bin/sh
# Follows harden-d225f08.sh, and adds what the release 1574dc3's harden and its self-repair left besides.
# shellcheck disable=SC2154 # set in that file
file "$programs/status" "$programs/watch" "$units/edgelab-status.service" "$store/version"
chmod 755 "$programs/watch"
: >"$store/amiss"
cksum /usr/lib/other/code >"$store/damaged"
