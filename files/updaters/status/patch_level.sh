#!/bin/sh
# Which tested run a device is at. A rollout leaves the note $STATE/tested-run, which has these lines:
#   run NAME
#   time TIME                When the run tested its update
#   package NAME VERSION     Each tested version that the device had then

# The baseline has the first two lines, and the update's "pending" lines. A later run's note is not replaced.
verb_note_tested_run() {
    note=$STATE/tested-run
    [ "$(cat "$note" "$WORK/baseline" 2>/dev/null | sed -n 's/^time //p' | sort | tail -n 1)" = "$(__from_baseline time)" ] || return 0
    packages >"$WORK/installed"
    {
        grep -E '^(run|time) ' "$WORK/baseline"
        __from_baseline pending | cut -d ' ' -f 1,3 | grep -xFf "$WORK/installed" | sed 's/^/package /'
    } >"$WORK/note"
    cmp -s "$WORK/note" "$note" || __write_whole "$note" <"$WORK/note"
}

# Prints the note's first lines, "changed NAME VERSION" for each of its versions that has gone, and the step of any rollout.
verb_patch_level() {
    for at in "$STATE"/rollout/at-*; do [ ! -e "$at" ] || __say at "${at##*/at-}"; done
    [ -f "$STATE/tested-run" ] || return 0
    grep -E '^(run|time) ' "$STATE/tested-run"
    packages >"$WORK/installed"
    sed -n 's/^package //p' "$STATE/tested-run" | __unseen_lines "$WORK/installed" | sed 's/^/changed /'
}

# The part of an examination that reads no file.
verb_examine_services() { __examine_services && __say examined; }
