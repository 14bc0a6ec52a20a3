#!/bin/sh
# Examines a system that pacman updates.

examine() {
    read_config
    __examine_settings "$ROOT/etc/pacman.conf" "$ROOT/etc/pacman.d/mirrorlist"
    if [ -e "$lock" ]; then
        if [ -n "$(holders)" ]; then
            finding busy "pacman is running"
            skipped packages "the database is in use"
            return
        fi
        finding stale_lock "${lock#"$ROOT"}"
    fi
    packages >"$WORK/installed"
    format=$database/local/ALPM_DB_VERSION
    if [ ! -s "$WORK/installed" ] || ! grep -qsx '[0-9][0-9]*' "$format" || __is_torn "$format"; then
        finding database_damaged "${database#"$ROOT"}/local"
        skipped packages "the database cannot be read"
        return
    fi
    examine_tools
    examine_downloads
    unfinished_transaction | sort -u >"$WORK/unfinished"
    sed 's/\(.*\) -$/remove \1/; t; s/ /=/' "$WORK/unfinished" | sed 's/^/finding transaction_unfinished /'
    examine_records
    examine_kernels
    # A tool that fails says which of the differing files it needs, so the proofs come first.
    if [ -n "$(command pacman -V 2>/dev/null)" ]; then
        query -Dk >"$WORK/checked" 2>&1
        ! grep '^error: ' "$WORK/checked" | grep -v "' dependency for '" >"$WORK/complaint" || __report_error pacman
        ! is_live || examine_installing
    else
        : >"$WORK/checked"
        skipped dependencies "pacman does not run"
    fi
    examine_contents
    # pacman works on without a dependency that its owner has left out.
    sed -n "s/^error: missing '\\(.*\\)' dependency for '\\(.*\\)'/\\2 needs \\1/p" "$WORK/checked" | while read -r unmet; do
        if grep -qs "^${unmet%% *} " "$WORK/reinstalled" "$WORK/unfinished"; then finding dependencies_broken "$unmet"; else __finding_in_trial_else_note dependencies_broken "$unmet"; fi
    done
}

# Installs a package of one file, with links to the database's entries, in a root of its own.
examine_installing() {
    prove pacman-conf pacman-conf DBPath
    probe=$WORK/probe
    rm -rf "$probe" && mkdir -p "$probe/package" "$probe/hooks" "$probe$database" || return
    cp -Rs "$database/local" "$probe$database" && say proof >"$probe/package/edgelab-probe"
    printf '%s\n' 'pkgname = edgelab-probe' 'pkgver = 1-1' 'arch = any' >"$probe/package/.PKGINFO"
    printf '[options]\nSigLevel = Never\n' >"$probe/config"
    prove tar untar -cf "$probe/probe.pkg.tar" -C "$probe/package" .PKGINFO edgelab-probe || return
    if prove pacman command pacman --config "$probe/config" --root "$probe" --dbpath "$probe$database" --hookdir "$probe/hooks" \
        --cachedir "$probe" --logfile /dev/null --noconfirm -Udd "$probe/probe.pkg.tar"; then
        grep -qsx proof "$probe/edgelab-probe" || finding tool_error "pacman: it reports success, and installs nothing"
    fi
    rm -rf "$probe"
}

examine_tools() {
    if is_live; then
        (unset -f pacman && tool_works pacman -V)
        [ ! -d "$keyring" ] || { tool_works gpg --version && tool_works gpgconf --version; }
    elif [ ! -s "$ROOT/usr/bin/pacman" ]; then
        finding tool_broken "pacman: is empty or missing"
    fi
    examine_keyring
}

# Hooks delete these before a transaction and make them after it, and no package owns them.
examine_kernels() {
    {
        sed -n "s/^\\(ALL_kver\\|default_image\\)=[\"']\\{0,1\\}\\(\\/boot\\/[^\"' \$]*\\)[\"']\\{0,1\\}\$/\\2/p" "$ROOT"/etc/mkinitcpio.d/*.preset
        for kernel in "$ROOT"/usr/lib/modules/*/vmlinuz; do
            [ ! -f "$ROOT/usr/share/libalpm/hooks/90-mkinitcpio-install.hook" ] || sed 's|^|/boot/vmlinuz-|' "${kernel%/*}/pkgbase"
        done
    } 2>/dev/null | while read -r path; do [ -e "$ROOT$path" ] || finding boot_file "$path is missing"; done
}
