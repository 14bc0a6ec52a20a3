#!/bin/sh
# SSH host keys. A new key locks out every client that knows an old one, so it is made only when none is usable.

__examine_host_keys() {
    [ ! -d "$ROOT/etc/ssh" ] || __openssh_host_keys | __judge_host_keys ssh-keygen
    [ ! -d "$ROOT/etc/dropbear" ] || printf '%s\n' "$ROOT"/etc/dropbear/dropbear_*_host_key | __judge_host_keys dropbearkey
}

__openssh_host_keys() {
    __sed_files "s|^[[:blank:]]*hostkey[[:blank:]=][[:blank:]=]*\"\\{0,1\\}\\(/[^\"]*[^\"[:space:]]\\).*|$ROOT\\1|Ip" \
        "$ROOT"/etc/ssh/sshd_config "$ROOT"/etc/ssh/sshd_config.d/*.conf >"$WORK/named-keys"
    if [ -s "$WORK/named-keys" ]; then __print "$WORK/named-keys"; else printf '%s\n' "$ROOT"/etc/ssh/ssh_host_*_key; fi
}

# Usage: __judge_host_keys TOOL
# Reads the paths of one server's keys.
__judge_host_keys() {
    rejected='' has_usable_key=''
    while IFS= read -r key; do
        [ -f "$key" ] || continue
        if __accepts_key "$1" "$key"; then has_usable_key=1; else rejected=$rejected${key#"$ROOT"}$__NEWLINE; fi
    done
    # A tool that is damaged itself rejects every key.
    [ -n "$rejected" ] && rm -f "$WORK"/new-key* && __make_key "$1" ed25519 "$WORK/new-key" >/dev/null 2>&1 &&
        __accepts_key "$1" "$WORK/new-key" || return 0
    if [ -n "$has_usable_key" ] && [ -z "$BASELINE" ]; then word=note; else word=finding; fi
    printf '%s' "$rejected" | sed "s/^/$word host_key /"
    [ -n "$has_usable_key" ] || printf '%s' "$rejected" >>"$WORK/replaceable-keys"
}

# Usage: __accepts_key TOOL FILE
# It reads a private copy, so that the file's mode is no reason. An agent may hold the private half, or the passphrase.
__accepts_key() (
    umask 077 && rm -f "$WORK/key" && cat "$2" >"$WORK/key" || exit 0
    trap 'rm -f "$WORK/key"' EXIT
    case $1 in
    dropbearkey) dropbearkey -y -f "$WORK/key" 2>&1 | grep -q '^Fingerprint' ;;
    *) ssh-keygen -y -P '' -f "$WORK/key" 2>&1 | grep -Eq '^(ssh|ecdsa|sk)-|passphrase' || grep -Eq '^(ssh|ecdsa|sk)-' "$2" ;;
    esac </dev/null
)

# Usage: __make_key TOOL TYPE FILE
__make_key() { if [ "$1" = dropbearkey ]; then dropbearkey -t "$2" -f "$3"; else ssh-keygen -q -N '' -t "$2" -f "$3"; fi </dev/null; }

repair_replace_host_keys() {
    __details_of_findings host_key | grep -xFf "$WORK/replaceable-keys" >"$WORK/keys" ||
        __refuse "a host key is damaged, and a new one would lock out the clients that use another; put the old one back" || return
    while IFS= read -r key; do
        case $key in /etc/dropbear/*) tool=dropbearkey ;; *) tool=ssh-keygen ;; esac
        case ${key##*/} in *ecdsa*) type=ecdsa ;; *rsa*) type=rsa ;; *) type=ed25519 ;; esac
        __set_aside "$ROOT$key" && __set_aside "$ROOT$key.pub" && __make_key "$tool" "$type" "$ROOT$key" || return
        __say lost "the host key $key; clients must accept the new one" >&4
    done <"$WORK/keys"
}
