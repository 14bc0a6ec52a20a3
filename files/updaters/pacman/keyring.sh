#!/bin/sh
# Examines and rebuilds pacman's keyring.

# Usage: in_copy_of KEYRING GPG_ARGUMENT...
# gpg writes to a keyring even to read it.
in_copy_of() {
    rm -rf "$WORK/gnupg" && mkdir -m 700 "$WORK/gnupg" && find "$1/" -maxdepth 1 -type f -exec cp -t "$WORK/gnupg" {} + || return
    shift
    gpg --homedir "$WORK/gnupg" --batch --no-autostart --no-auto-key-retrieve "$@"
}

# gpg reads every key, computes their trust, and verifies the newest signature at hand, as pacman has it do.
examine_keyring() {
    [ -f "$keyring/pubring.gpg" ] || [ -f "$keyring/pubring.kbx" ] || [ -f "$keyring/trustdb.gpg" ] || return 0
    for file in "$keyring/pubring.gpg" "$keyring/trustdb.gpg"; do
        if __is_blank "$file"; then finding keyring_damaged "${file#"$ROOT"}" && return; fi
    done
    __is_working gpg --version || return 0
    if ! in_copy_of "$keyring" --with-colons --check-signatures >"$WORK/keys" 2>"$WORK/complaint" || ! grep -q '^pub:' "$WORK/keys" ||
        grep -Eqi 'invalid packet|keyring_search|keydb_(get|search)|trustdb.*(invalid|error|corrupt)' "$WORK/complaint" ||
        ! grep -q '^pub:[uf]:' "$WORK/keys"; then
        ! grep -q '^[^#]*SigLevel.*\(Required\|Optional\)' "$WORK/config" || finding keyring_damaged "${keyring#"$ROOT"}"
        return 0
    fi
    # shellcheck disable=SC2086 # one word for each folder
    signature=$(find $caches -maxdepth 1 -name '*.pkg.tar*.sig' -size +0 -printf '%T@ %p\n' 2>/dev/null | sort -n | tail -n 1 | cut -d ' ' -f 2-)
    # Its key may have expired or been withdrawn since.
    [ ! -f "${signature%.sig}" ] || ! in_copy_of "$keyring" --status-fd 1 --verify "$signature" 2>/dev/null | grep -q ' NO_PUBKEY ' ||
        note signature_unverified "${signature#"$ROOT"}"
}

# The packaged keys are trusted again. So are the owner's own, as far as gpg can still read them or its backup of them.
repair_rebuild_keyring() {
    in_root gpgconf --homedir "${keyring#"$ROOT"}" --kill all
    : >"$WORK/old-keys"
    for file in pubring.gpg pubring.gpg~ pubring.kbx; do
        in_copy_of "$keyring" --no-default-keyring --keyring "$WORK/gnupg/$file" --trust-model always --export-options export-local-sigs \
            --export >>"$WORK/old-keys"
    done 2>/dev/null
    in_copy_of "$keyring" --export-ownertrust >"$WORK/old-trust" 2>/dev/null
    set_aside "$keyring" && in_root pacman-key --init && in_root pacman-key --populate || return
    # The old master key's signatures count again once that key has its trust back.
    gpg --homedir "$keyring" --batch --import-options import-local-sigs --import "$WORK/old-keys"
    gpg --homedir "$keyring" --batch --with-colons --list-keys | awk -F : '$1 == "fpr" { print $10 }' >"$WORK/fingerprints"
    grep -Ff "$WORK/fingerprints" "$WORK/old-trust" | gpg --homedir "$keyring" --batch --import-ownertrust
    gpg --homedir "$keyring" --batch --check-trustdb
    say lost "any key of your own that pacman's damaged keyring no longer held whole; compare with pacman-key --list-keys" >&4
}
