#!/bin/sh
# Has dpkg and apt show that they can read their state and install, without a write to the device.

# Prints a finding for each file that the error in $WORK/complaint names, so that a step can mend it.
blame_files() {
    __need_files_matching '/usr/share/dpkg/*table' '/usr/lib/apt/methods/*' '*/bin/diff' '*bin/ldconfig' '*bin/start-stop-daemon' '*/bin/dpkg-split'
    {
        grep -aoE "/(var/lib|etc)/(dpkg|apt)/[^ ']+" "$WORK/complaint" | sed 's/:[0-9]*:*$//'
        sed -n -e "s|.*files list file for package '\\([^']*\\)' [ic].*|/var/lib/dpkg/info/\\1.list|p" \
            -e "s|.*control file 'md5sums' for package '\\([^']*\\)'.*|/var/lib/dpkg/info/\\1.md5sums|p" \
            -e 's|.*statoverride.*|/var/lib/dpkg/statoverride|p' \
            -e 's|.*\(conflicting diversions\|diversions file\).*|/var/lib/dpkg/diversions|p' "$WORK/complaint"
    } | while read -r path; do
        [ -f "$ROOT$path" ] || continue
        case $path in
        /etc/*) __blame_files_matching "$path" && finding settings_damaged "$path" ;;
        /var/lib/apt/lists/*_*) finding cache_damaged "$path" ;;
        /var/lib/dpkg/info/*.*) finding metadata_damaged "$path" ;;
        */extended_states | */triggers/* | */available | */diversions | */statoverride | */arch) finding state_damaged "$path" ;;
        esac
    done
}

# Where neither a file nor an unfinished package explains its error, the program itself is at fault.
blame_files_or_program() { blame_files | grep . || [ -s "$WORK/transaction" ] || __blame_program "$1"; }

# Unpacks a package of one file, with a copy of the database, in a root of its own.
examine_dpkg() {
    for tool in dpkg-deb tar; do tool_works "$tool" --version || return 0; done
    probe=$WORK/probe
    if ! copy_database "$probe/var/lib/dpkg" 2>"$WORK/complaint"; then
        finding probe_failed "dpkg's database cannot be copied: $(__first_complaint)"
        return
    fi
    # shellcheck disable=SC2174 # only the last folder's mode matters to dpkg-deb
    mkdir -p -m 755 "$probe/package/DEBIAN" && say proof >"$probe/package/edgelab-probe"
    printf '%s\n' "Package: edgelab-probe" "Version: 1" "Architecture: all" "Maintainer: none" "Description: probe" \
        >"$probe/package/DEBIAN/control"
    TMPDIR=$probe prove dpkg-deb dpkg-deb -Zgzip -b "$probe/package" "$probe/probe.deb" || return 0
    # A hook in dpkg's settings would run on the device itself, unless it waits for another action, or is harden's.
    set --
    grep -shE '^(pre|post)-invoke' /etc/dpkg/dpkg.cfg /etc/dpkg/dpkg.cfg.d/* >"$WORK/hooks"
    if [ -s "$WORK/hooks" ] && grep -Eqv 'DPKG_HOOK_ACTION|EDGELAB_PROOF' "$WORK/hooks"; then
        skipped installing "dpkg's hooks would run, so it only rehearsed"
        set -- --no-act
    fi
    export EDGELAB_PROOF=1
    if ! prove dpkg dpkg "--admindir=$probe/var/lib/dpkg" "--instdir=$probe" --log=/dev/null \
        --no-triggers --no-debsig --force-not-root "$@" --unpack "$probe/probe.deb"; then
        blame_files_or_program dpkg
    elif [ $# = 0 ] && ! __starts_with_line "$probe/edgelab-probe" proof; then
        finding tool_error "dpkg: it reports success, and unpacks nothing"
    fi
    unset EDGELAB_PROOF
    rm -rf "$probe"
}

# Usage: copy_database FOLDER
# dpkg only reads the other packages' files in info, which are most of it, so links do for those.
copy_database() {
    { [ ! -e "$1" ] || rm -rf "$1"; } && mkdir -p "$1/info" || return
    find "$database/" -mindepth 1 -maxdepth 1 ! -name info ! -name '*-old' ! -name tmp.ci -exec cp -RL -t "$1" {} + &&
        cp -Rs "$database/info/." "$1/info"
}

# Usage: check_apt [without_sources]
# Simulating takes no lock. apt reads its cache of the lists, and writes none, since it has no folder for one.
check_apt() {
    TMPDIR=$WORK system_apt -s -o Dir::Cache::pkgcache=/proc/none/cache -o Dir::Log::Planner= \
        ${1:+-o Dir::Cache::srcpkgcache= -o Dir::Etc::SourceList=/dev/null -o Dir::Etc::SourceParts=-} check >"$WORK/checked" 2>&1
}

report_unmet_dependencies() { grep -qi 'unmet dependencies' "$WORK/checked" && finding dependencies_broken "apt reports unmet dependencies"; }

# The database alone says whether dependencies are met, and the lists are most of what apt reads. Fails on any other error.
examine_dependencies() { { check_apt without_sources && [ -s "$WORK/checked" ]; } || report_unmet_dependencies; }

examine_apt() {
    untouched_mark=
    if __has_honest_memory && __is_untouched examine_apt "$ROOT/var/lib/apt/lists" "$ROOT/etc/apt" "$ROOT/var/cache/apt/srcpkgcache.bin" &&
        examine_dependencies; then
        return
    fi
    # Another system's sources and settings may not suit this apt.
    check_apt ${ROOT:+without_sources}
    check_status=$?
    # An empty program succeeds too, but prints nothing.
    if ! { [ "$check_status" = 0 ] && [ -s "$WORK/checked" ]; } && ! tool_works apt-get --version; then
        blame_files
    elif [ "$check_status" = 0 ]; then
        __mark_untouched
    elif ! report_unmet_dependencies && is_live; then
        cp "$WORK/checked" "$WORK/complaint" && __report_error apt-get && blame_files_or_program apt-get
    fi
}

# Reads the names of Release files, and prints "SHA256 LIST" for the lists that they vouch for.
released_sums() {
    # shellcheck disable=SC2016 # awk's own variables
    xargs -r awk 'NF == 3 && length($1) == 64 && $3 ~ /Packages$|Translation-[A-Za-z_]*$/ {
        list = FILENAME; sub(/(In)?Release$/, "", list); gsub("/", "_", $3); print $1, list $3
    }'
}

# Usage: is_whole_list FILE
# A link leads to a repository on the device, which may have moved on.
is_whole_list() {
    case $1 in
    *.xz | *.gz | *.lz4 | *.zst | *.bz2)
        [ -s "$1" ] && ! __is_zeroed "$1" || return 1
        plain=${1%.*} sum=$({ /usr/lib/apt/apt-helper cat-file "$1" 2>/dev/null || : >"$WORK/unreadable"; } | sha256sum)
        ! rm "$WORK/unreadable" 2>/dev/null || return 1
        ;;
    *) plain=$1 sum=$(sha256sum <"$1") ;;
    esac
    if [ ! -L "$1" ] && grep -qF " $plain" "$WORK/released"; then
        grep -qxF "${sum%% *} $plain" "$WORK/released"
    else
        [ "$plain" != "$1" ] || ! __has_garbage "$1"
    fi
}

is_whole_release() {
    [ -s "$1" ] && ! __has_garbage "$1" || return 1
    case $1 in *InRelease) grep -q '^-----END PGP SIGNATURE-----' "$1" ;; esac
}

examine_lists() {
    lists=$ROOT/var/lib/apt/lists
    for release in "$lists"/*Release; do
        [ -f "$release" ] || continue
        if is_whole_release "$release"; then say "$release" >&3; else finding cache_damaged "${release#"$ROOT"}"; fi
    done 3>"$WORK/releases"
    { [ ! -s "$WORK/releases" ] || released_sums <"$WORK/releases"; } >"$WORK/released"
    released=$(cksum <"$WORK/released")
    for list in "$lists"/*Packages "$lists"/*Packages.* "$lists"/*_Translation-*; do
        case $list in *diff_Index) continue ;; esac
        [ ! -f "$list" ] || say "$released ${list#"$ROOT"}"
    done >"$WORK/all-lists"
    unproven lists <"$WORK/all-lists" >"$WORK/unproven-lists"
    while read -r _ _ list; do is_whole_list "$ROOT$list" || finding cache_damaged "$list"; done <"$WORK/unproven-lists" >"$WORK/torn-lists"
    __print "$WORK/torn-lists"
    __remember_unnamed lists "$WORK/torn-lists"
}
