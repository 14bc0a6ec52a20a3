#!/bin/sh
# Examines a system that Nix updates.

examine() {
    system=$(resolve "$SYSTEM")
    if is_live && [ -n "$(holders)" ]; then
        finding busy "Nix or switch-to-configuration is running"
        skipped store "the store is in use"
        return
    fi
    if ! find_nix; then
        skipped store "Nix does not run"
    elif ! { copy_database && query_store_copy nix path-info --all; } >"$WORK/valid" 2>"$WORK/complaint" || [ ! -s "$WORK/valid" ]; then
        [ ! -s "$WORK/complaint" ] || __report_error nix
        if grep -qs '^[0-9]' "$ROOT/nix/var/nix/db/schema"; then file=db.sqlite; else file=schema; fi
        finding database_damaged "/nix/var/nix/db/$file"
        skipped store "the database cannot be read"
    else
        examine_store
        examine_profiles
        prove nix-store register_again "$(head -n 1 "$WORK/valid")"
    fi
    __examine_settings "$ROOT"/etc/nixos/*.nix "$ROOT$HOME/.nix-channels"
    examine_sources
    examine_id_maps
    examine_menu
    examine_kernels
    if is_live && [ "$(resolve /run/current-system)" != "$system" ]; then
        say reboot "the newest generation is not the one that runs"
    elif is_live && [ "$(readlink /run/booted-system/kernel)" != "$(readlink "$system/kernel")" ]; then
        say reboot "the newest generation has another kernel"
    fi
}

# When the system's Nix is among the casualties, another generation's can do its work.
find_nix() {
    PATH=${PATH#"${borrowed:-}":}
    tool_works nix --version && return
    for borrowed in "$SYSTEM"-*-link/sw/bin; do
        if [ -n "$("$borrowed/nix" --version 2>/dev/null)" ]; then PATH=$borrowed:$PATH && return; fi
    done
    return 1
}

# Prints those of the registered paths on standard input that are gone or differ from their hash.
# Nix's own --verify would drop the former from the database.
bad_paths() {
    while read -r path; do
        if [ -e "$ROOT$path" ] || [ -L "$ROOT$path" ]; then say "$path" >&3; else say "$path"; fi
    done 3>"$WORK/present"
    query_store_copy xargs -r nix-store --verify-path <"$WORK/present" >"$WORK/verify" 2>&1
    sed -n "s|.*path '[^/]*\\(/nix/store/[A-Za-z0-9+._?=-]*\\).* was modified!.*|\\1|p" "$WORK/verify"
}

# Nobody edits the store on purpose, so any difference is damage. A rebuild trusts a registered path even if nothing uses it yet.
examine_store() {
    bad_paths <"$WORK/valid" | sort | while read -r path; do
        if [ ! -e "$ROOT$path" ] && [ ! -L "$ROOT$path" ]; then
            code=file_missing
        elif [ -n "$(find "$ROOT$path" -type f -empty -print -quit)" ]; then
            code=store_path_empty
        else
            code=store_path_changed
        fi
        case $path in *.drv) code=derivation_damaged ;; esac
        finding "$code" "$path"
    done
    if grep -v 'was modified!' "$WORK/verify" | grep error: >"$WORK/complaint"; then
        finding probe_failed "store: $(tail -n 1 "$WORK/complaint")"
    fi
}

# Has Nix write to the copy of its database, as an update would to the real one.
register_again() { query_store_copy nix-store --dump-db "$1" >"$WORK/registration" && query_store_copy nix-store --load-db <"$WORK/registration"; }

examine_profiles() {
    grep -qxF "$system" "$WORK/valid" || finding profile_broken "$SYSTEM"
    [ ! -L "$ROOT$CHANNELS" ] || grep -qxF "$(resolve "$CHANNELS")" "$WORK/valid" || finding profile_broken "$CHANNELS"
}

# Usage: is_rejected_json FILE
# A Nix that does not run rejects nothing.
is_rejected_json() {
    [ -f "$1" ] && parses_json '"{}"' && ! parses_json "(builtins.readFile $1)"
}

parses_json() { nix-instantiate --store dummy:// --eval --readonly-mode -E "builtins.seq (builtins.fromJSON $1) 1" >/dev/null 2>&1; }

examine_sources() {
    ! is_rejected_json "$ROOT/etc/nixos/flake.lock" || finding metadata_damaged /etc/nixos/flake.lock
    __corrupt_databases "$ROOT$HOME"/.cache/nix/*.sqlite "$STATE"/scratch/home/.cache/nix/*.sqlite | sed "s|^$ROOT|finding cache_damaged |"
    __corrupt_databases "$ROOT/nix/var/nix/db/db.sqlite" | sed "s|^$ROOT|finding database_damaged |"
    __has_sql_client || skipped integrity "neither sqlite3 nor Python is installed, so only the pages that Nix reads are checked"
}

# No package owns these, and the next activation stops at one that it cannot parse.
examine_id_maps() {
    for map in uid-map gid-map auto-subuid-map; do
        ! is_rejected_json "$ROOT/var/lib/nixos/$map" || finding id_map_damaged "/var/lib/nixos/$map"
    done
}

examine_menu() {
    if [ ! -d "$ROOT${MENU%/*}" ]; then
        skipped boot_entry "the boot loader does not use extlinux.conf"
    elif [ ! -f "$ROOT$MENU" ]; then
        finding boot_file "$MENU is missing"
    elif [ -s "$ROOT$MENU" ]; then
        tr -d '\000' <"$ROOT$MENU" | menu_facts | while read -r kind value; do
            case $kind in
            file) [ -e "$ROOT$value" ] || finding boot_file "$value is missing" ;;
            torn) finding boot_file "$MENU has no default entry" ;;
            pinned) note boot_entry_pinned "$value" ;;
            default) [ "$value" = "$system" ] || finding transaction_unfinished "the boot menu lacks ${system##*/}" ;;
            esac
        done
    fi
}

# Reads extlinux.conf, and prints "file PATH" for each file that it names. Then prints "default SYSTEM" for the entry
# nixos-default, and "pinned LABEL" if another is chosen; or "torn" if either entry is not whole.
menu_facts() {
    awk '
        $1 == "DEFAULT" { chosen = $2 }
        $1 == "LABEL" { label = $2 }
        $1 ~ /^(LINUX|INITRD|FDT|FDTDIR)$/ && sub(/^\.\.\//, "/boot/", $2) { print "file", $2 }
        $1 == "APPEND" && sub(/^init=/, "", $2) && sub(/\/init$/, "", $2) { boots[label] = $2 }
        END {
            if (!(chosen in boots) || !("nixos-default" in boots)) print "torn"
            else print "default", boots["nixos-default"] (chosen == "nixos-default" ? "" : "\npinned " chosen)
        }
    '
}

# /boot/nixos/PATH-FILE is a copy of /nix/store/PATH/FILE, and no rebuild ever copies it again.
examine_kernels() {
    for copy in "$ROOT"/boot/nixos/*; do
        name=${copy##*/}
        original=$ROOT/nix/store/$name
        [ -e "$original" ] || original=$ROOT/nix/store/${name%-*}/${name##*-}
        [ -e "$original" ] || continue
        diff -rq --no-dereference "$original" "$copy" >/dev/null 2>&1 && continue
        if [ -s "$copy" ]; then fault="differs from the store"; else fault="is empty"; fi
        finding boot_file "/boot/nixos/$name $fault"
    done
}
