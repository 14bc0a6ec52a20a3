#!/bin/sh
# Hands the frozen update in $STATE/new to the controller, which keeps it with the run.

__frozen_checksums() { find . -type f -exec sha256sum {} + | sort -k 2; }

verb_digest() {
    sync
    cd "$STATE/new" 2>/dev/null || return 0
    __say digest "$(__frozen_checksums | sha256sum | cut -d ' ' -f 1)"
}

# Prints a tar archive. docs/reference/results.md describes its members.
# It leaves out the files whose checksums are the arguments, which the controller has already.
# A built-in updater's __describe_frozen prints the lines of packages.txt, and puts its proof in the folder that it is given.
verb_export() {
    export_folder=$STATE/scratch/export
    rm -rf "$export_folder" && mkdir -p "$export_folder/signatures" && cd "$STATE/new" || return
    __frozen_checksums >"$export_folder/SHA256SUMS" || return
    { ! __have __describe_frozen || __describe_frozen "$export_folder/signatures"; } >"$export_folder/packages.txt" || return
    for checksum; do sed -n "s|^$checksum  \./|new/|p" "$export_folder/SHA256SUMS"; done >"$WORK/left-out"
    tar -cf - -X "$WORK/left-out" -C "$STATE" new -C "$export_folder" SHA256SUMS packages.txt signatures && rm -rf "$export_folder"
}
