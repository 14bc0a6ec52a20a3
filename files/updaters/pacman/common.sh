#!/bin/sh
# pacman: Manjaro ARM and Arch. Its records are read directly, since pacman passes empty ones and may itself be broken.

read_config() {
    { { is_live && pacman-conf | grep .; } || cat "$ROOT/etc/pacman.conf"; } >"$WORK/config" 2>/dev/null
    database=$(option DBPath /var/lib/pacman) && database=$ROOT${database%/}
    keyring=$(option GPGDir /etc/pacman.d/gnupg) && keyring=$ROOT${keyring%/}
    caches=$(option CacheDir /var/cache/pacman/pkg | sed "s|/\$||; s|^|$ROOT|")
    repositories=$(sed -n '/^\[options\]/d; s/^\[\(.*\)\].*/\1/p' "$WORK/config")
    lock=$database/db.lck
}

# Usage: option KEY [DEFAULT]
option() { option_values "$@" <"$WORK/config"; }

# Usage: option_values KEY [DEFAULT]
# Reads pacman's configuration, and prints each value of the option on a line, or else the default.
option_values() {
    awk -v key="$1" -v default_="${2:-}" '
        { sub(/#.*/, ""); sub(/=/, " ") }
        $1 == key { for (i = 2; i <= NF; i++) print $i; default_ = "" }
        END { if (default_) print default_ }
    '
}

in_root() { if is_live; then "$@"; else chroot "$ROOT" "$@"; fi; }
system_pacman() { in_root env pacman --noconfirm --noprogressbar --color never "$@"; }

# In a trial pacman sees only the frozen update, so every trial installs the same packages whatever the mirror does.
pacman() { system_pacman ${FROZEN:+--config "${STATE#"$ROOT"}/new/pacman.conf"} "$@"; }

# Only for questions. Checking signatures would make gpg write to its keyring.
query() {
    {
        printf '[options]\nSigLevel = Never\n'
        grep -E '^[[:space:]]*Ignore(Pkg|Group)' "$WORK/config"
        for repository in $repositories; do say "[$repository]"; done
    } >"$WORK/query.conf"
    command pacman --config "$WORK/query.conf" --root "$ROOT/" --dbpath "$database" "$@"
}

# Either tar may be among the casualties, or be absent from a system that examines another's tree.
untar() { if [ -n "$(bsdtar --version 2>/dev/null)" ]; then bsdtar "$@"; else tar "$@"; fi; }

# Turns paths that end in NAME-VERSION into "NAME VERSION".
split_names() { sed -n 's|/$||; s|.*/||; s/^\(.*\)-\([^-]*-[^-]*\)$/\1 \2/p'; }

packages() {
    [ -n "${database:-}" ] || read_config
    printf '%s\n' "$database"/local/*/ | split_names
}

# Usage: __files_of PACKAGE...
__files_of() { [ $# = 0 ] || { read_config && query -Qlq "$@" 2>/dev/null; }; }

# pacman keeps the file open, and takes no kernel lock. One that nobody holds is left to the examination.
holders() {
    [ -e "$lock" ] || return 0
    pid=$(find /proc/[0-9]*/fd -lname '*/db.lck' -exec stat -L -c '%d:%i %n' {} + 2>/dev/null |
        grep -m 1 "^$(stat -c %d:%i "$lock") " | cut -d / -f 3)
    [ -z "$pid" ] || __say_holder "$pid" "$lock"
}

# Of pamac's units only this one upgrades anything, at a shutdown. provision pauses it.
cautions() {
    unit=pamac-offline-upgrade.service
    if [ -L "/etc/systemd/system/shutdown.target.wants/$unit" ] && ! __is_paused "$unit"; then
        caution "pamac upgrades it at a shutdown, which can spend the update. Run: sudo systemctl disable $unit"
    fi
}
