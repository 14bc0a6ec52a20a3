#!/bin/sh
# Has apt verify the signatures of its lists, and debconf answer a script, as both would in an update.

apt_sources() {
    for file in "$ROOT"/etc/apt/sources.list "$ROOT"/etc/apt/sources.list.d/*.list "$ROOT"/etc/apt/sources.list.d/*.sources; do
        [ ! -f "$file" ] || say "$file"
    done
}

# Prints the keyrings that the sources name.
named_keyrings() {
    apt_sources | xargs -r -d '\n' sed 's/#.*//' | grep -aioE 'signed-by[=:][ ,]*(/[^], ]+[ ,]*)+' | grep -oE '/[^], ]+' | sort -u
}

# Usage: is_verified_by_apt RELEASE_FILE [KEYRING]
# Speaks to apt's own method for signatures as apt does, since apt-get itself verifies only what it downloads.
is_verified_by_apt() {
    method=gpgv
    [ ! -e /usr/lib/apt/methods/sqv ] || method=sqv
    case $1 in *InRelease) signature=$1 ;; *) signature=$1.gpg ;; esac
    {
        say 601 Configuration
        apt-config -o APT::Sandbox::User=root dump --no-empty --format 'Config-Item: %f=%V%n'
        printf '\n600 URI Acquire\nURI: %s:%s\nFilename: %s\n%s\n\n' "$method" "$signature" "$1" "${2:+Signed-By: $2}"
    } 2>/dev/null | TMPDIR=$WORK "/usr/lib/apt/methods/$method" 2>&1 | grep -q '^201 URI Done'
}

is_verified_by_any_keyring() {
    for keyring in '' $(named_keyrings); do ! is_verified_by_apt "$1" "$keyring" || return 0; done
    return 1
}

# A list that fails may come from a source that is gone, or has no signature by its owner's choice. That is damage only if
# something that the check needs is lost.
examine_signatures() {
    for release in /var/lib/apt/lists/*InRelease; do
        { [ -f "$release" ] && is_whole_release "$release"; } || continue
        ! is_verified_by_any_keyring "$release" || continue
        note signature_unverified "$release"
        __need_files_matching /usr/lib/apt/methods/gpgv /usr/lib/apt/methods/sqv '*/bin/sqv' '*/bin/gpgv' '*/bin/apt-key'
        for program in sqv gpgv; do ! have "$program" || __is_working "$program" --version || __blame_program "$program"; done
        for keyring in $(named_keyrings) /etc/apt/trusted.gpg.d/*.gpg /etc/apt/trusted.gpg.d/*.asc; do
            case $keyring in *'*'*) continue ;; esac
            # Keyrings are often links to one another.
            target=$(readlink -m "$keyring")
            if [ ! -s "$keyring" ] || __is_zeroed "$keyring" || ! is_whole_keyring "$keyring"; then
                __blame_files_matching "$target"
                finding keyring_damaged "$target"
            fi
        done
    done
}

# The verifier says whether it can read a keyring before it says that it lacks the key.
is_whole_keyring() {
    case $1 in
    *.asc) ! __has_garbage "$1" && grep -q '^-----END PGP PUBLIC KEY BLOCK-----' "$1" ;;
    *) ! { sqv --keyring "$1" --cleartext --output /dev/null "$release" || gpgv --homedir "$WORK" --keyring "$1" "$release"; } 2>&1 |
        grep -Eqi 'invalid packet|parse_|reading keyring|failed to parse|malformed|truncated|unexpected eof' ;;
    esac
}

# It works on a copy of its databases.
examine_debconf() {
    grep -q '^installed ok debconf:' "$WORK/states" || return 0
    { [ ! -e "$WORK/debconf" ] || rm -rf "$WORK/debconf"; } && mkdir "$WORK/debconf" && cp -p /var/cache/debconf/*.dat "$WORK/debconf" 2>/dev/null
    sed "s|/var/cache/debconf|$WORK/debconf|" /etc/debconf.conf >"$WORK/debconf/conf" 2>/dev/null || return 0
    # shellcheck disable=SC2016 # the inner shell's variable
    (
        export DEBCONF_SYSTEMRC="$WORK/debconf/conf" DEBCONF_NOWARNINGS=yes
        prove debconf /usr/share/debconf/frontend /bin/sh -ec '. /usr/share/debconf/confmodule; db_version 2.0; : >"$0"' "$WORK/debconf/answered"
    ) && [ -e "$WORK/debconf/answered" ] && return
    [ -s "$WORK/complaint" ] || finding tool_error "debconf: it reports success, and answers nothing"
    __need_files_matching '/usr/share/debconf/*' '/usr/share/perl5/Debconf/*' '/usr/lib/*/perl-base/*' /usr/bin/perl
}
