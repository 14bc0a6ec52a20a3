#!/bin/sh
# What a repair writes down before it acts, so that it can be cut at any line and the next one finishes the job.
#   $STATE/intents   "CODE DETAIL" for work that is begun. Each is a finding until it is done.
#   $STATE/proven    "CHECKSUM SIZE PATH<tab>EVIDENCE" for the files that an interrupted transaction damaged

# Usage: __write_whole FILE
# From standard input. After a cut the file is the old one or the new one.
__write_whole() {
    mkdir -p "${1%/*}" && : >"$1.edgelab-new" || return
    [ ! -f "$1" ] || chmod --reference="$1" "$1.edgelab-new"
    cat >"$1.edgelab-new" && __put_in_place "$1"
}

# Usage: __copy_whole FROM TO
__copy_whole() { mkdir -p "${2%/*}" && cp -a --remove-destination "$1" "$2.edgelab-new" && __put_in_place "$2"; }

__put_in_place() { sync && mv -f "$1.edgelab-new" "$1" && sync; }

# Usage: __record_intent CODE DETAIL...
__record_intent() (
    code=$1
    shift
    [ $# != 0 ] || exit 0
    intents=$({
        [ ! -f "$STATE/intents" ] || while IFS= read -r intent; do __say "$intent"; done <"$STATE/intents"
        for detail; do __say "$code $detail"; done
    } | sort -u) && [ -n "$intents" ] && __say "$intents" | __write_whole "$STATE/intents"
)

# Usage: __clear_intent CODE DETAIL...
__clear_intent() (
    code=$1
    shift
    [ -f "$STATE/intents" ] || exit 0
    # A damaged grep would print nothing, and so forget them all.
    # shellcheck disable=SC2094 # __write_whole replaces the file only at the end
    while IFS= read -r intent; do
        for detail; do [ "$intent" != "$code $detail" ] || continue 2; done
        __say "$intent"
    done <"$STATE/intents" | __write_whole "$STATE/intents"
    [ -s "$STATE/intents" ] || rm "$STATE/intents"
)

# Usage: __open_intents CODE
__open_intents() { [ ! -f "$STATE/intents" ] || sed -n "s/^$1 //p" "$STATE/intents"; }

# A package or a file that a step has lost is back as soon as anybody puts it there.
__examine_intents() {
    [ ! -f "$STATE/intents" ] || while read -r code detail; do
        case $code in
        package_missing) packages | cut -d ' ' -f 1 | grep -qxF "$detail" || __finding "$code" "$detail" ;;
        file_missing) [ -e "$ROOT$detail" ] || { __finding "$code" "$detail" && __say evidence needed "$detail"; } ;;
        *) __finding "$code" "$detail" ;;
        esac
    done <"$STATE/intents"
}

# A step can destroy the evidence: it finishes the package that a damaged file is in.
__remember_evidence() {
    sed -En 's/^evidence (interrupted|recorded) /\1 /p' "$WORK/examination" | while read -r evidence path; do
        printf '%s\t%s\n' "$(__fingerprint_of "$path")" "$evidence"
    done >"$WORK/proven"
    if [ -s "$WORK/proven" ]; then __write_whole "$STATE/proven" <"$WORK/proven"; else rm -f "$STATE/proven"; fi
}

__fingerprint_of() { cksum "$ROOT$1" 2>/dev/null || __say "- - $ROOT$1"; }

# Usage: __earlier_evidence PATH
# A file that has been written again since is judged afresh.
__earlier_evidence() { [ -f "$STATE/proven" ] && grep -F -e "$(__fingerprint_of "$1")	" "$STATE/proven" | cut -f 2 | grep -m 1 .; }
