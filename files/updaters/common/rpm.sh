#!/bin/sh
# What the dnf and transactional updaters share, mostly probes of an rpm database. $ROOT is the tree to look at.

# Prints the database's folder, without $ROOT. A tree that is not running may not share this rpm's configuration.
__rpm_database() {
    configured=$(rpm -E '%{_dbpath}' 2>/dev/null)
    for folder in "$configured" /usr/lib/sysimage/rpm /var/lib/rpm; do
        for file in rpmdb.sqlite Packages.db Packages; do
            if [ -f "$ROOT$folder/$file" ]; then __say "$folder" && return; fi
        done
    done
    __say "${configured:-/usr/lib/sysimage/rpm}"
}

# Even a query replays and rewrites the database's log, so every probe reads a copy.
__rpm_copy_database() {
    rm -rf "$WORK/rpmdb" && cp -RL "$ROOT$(__rpm_database)/." "$WORK/rpmdb"
}

__rpm_query() { rpm --dbpath "$WORK/rpmdb" "$@"; }

__rpm_packages() {
    __rpm_copy_database 2>/dev/null || return 0
    __rpm_query -qa --qf '%{NAME} %{EVR}\n' 2>/dev/null | grep -v '^gpg-pubkey ' | sort -u
}

# Usage: __rpm_describe FILE...
# Prints "NAME VERSION NEVRA" for package files. Whoever installs them checks their signatures.
__rpm_describe() { rpm --dbpath "$WORK/no-database" -qp --nosignature --qf '%{NAME} %{EVR} %{NEVRA}\n' "$@"; }

# Usage: __rpm_describe_frozen PROOF_FOLDER FILE...
# Prints the lines of packages.txt. Each file carries its own signature, and the proof is what rpm says of that.
__rpm_describe_frozen() {
    proof=$1/rpm.txt
    shift
    __rpm_copy_database && __rpm_query -Kv "$@" >"$proof" 2>&1
    for file; do
        case $(__rpm_query -K "$file" 2>/dev/null) in
        *"signatures OK") verdict="verified by a key in rpm's database" ;;
        *) verdict="unverified since it has no signature from a key in rpm's database" ;;
        esac
        __say "${file#./} $(__rpm_describe "$file" | cut -d ' ' -f 1,2) $verdict"
    done
}

# Usage: __rpm_is_newer VERSION VERSION
__rpm_is_newer() { [ "$(A=$1 B=$2 rpm -E '%{lua:print(rpm.vercmp(os.getenv("A"), os.getenv("B")))}')" = 1 ]; }

__rpm_all_signed() {
    ! rpm --dbpath "$WORK/no-database" -qp --nosignature \
        --qf '%|OPENPGP?{}:{%|RSAHEADER?{}:{%|DSAHEADER?{}:{unsigned}|}|}|' "$@" 2>/dev/null | grep -q unsigned
}

# Usage: __rpm_repositories_have_setting PATTERN FILE...
# Prints the matching "KEY=VALUE" lines of the repositories that are enabled.
__rpm_repositories_have_setting() {
    pattern=$1
    shift
    cat "$@" 2>/dev/null | awk -v pattern="$pattern" 'function flush() { if (!off) printf "%s", lines; off = 0; lines = "" }
        /^\[/ { flush() }
        { sub(/[ \t]*=[ \t]*/, "="); sub(/[ \t\r]+$/, "") }
        tolower($0) ~ /^enabled=(0|no|false|off)$/ { off = 1 }
        tolower($0) ~ pattern { lines = lines $0 "\n" }
        END { flush() }'
}

__rpm_signatures_waived() { [ -n "$(__rpm_repositories_have_setting '^(pkg_)?gpgcheck=(0|no|false|off)$' "$@")" ]; }

# Lists "INSTANCE NEVRA NAME ARCH PROVIDES..." in $WORK/installed, in the order of installation.
__rpm_read_database() {
    if ! __rpm_copy_database 2>"$WORK/complaint" && [ -d "$ROOT$(__rpm_database)" ]; then
        __finding probe_failed "rpm's database cannot be copied: $(head -n 1 "$WORK/complaint")"
        return 1
    fi
    __rpm_query -qa --qf '%{DBINSTANCE} %{NEVRA} %{NAME} %{ARCH}[ %{PROVIDENAME}]\n' 2>"$WORK/complaint" |
        sort -n >"$WORK/installed"
    if [ -s "$WORK/installed" ] && ! grep -q '^error' "$WORK/complaint" && __rpm_query --verifydb >/dev/null 2>"$WORK/complaint"; then
        return
    fi
    [ ! -s "$WORK/complaint" ] || __report_error rpm
    __finding database_damaged "$(__rpm_database)"
    __skipped packages "the database cannot be read"
    return 1
}

# Usage: __rpm_duplicates NAMES
# Reads "INSTANCE NEVRA NAME ARCH PROVIDES...", in the order of installation. Prints the NEVRA of each copy that a later
# one was meant to replace. Kernels and NAMES are meant to be there twice.
__rpm_duplicates() {
    awk -v exempt="gpg-pubkey kernel installonlypkg(kernel) installonlypkg(kernel-module) installonlypkg(vm) multiversion(kernel) $1" '
        BEGIN { for (n = split(exempt, word, /[ ,]+/); n; n--) many[word[n]] }
        {
            if ($3 == "gpg-pubkey") next
            if (seen[$2]++) { print $2; next }
            for (i = 3; i <= NF; i++) if ($i in many) next
            for (n = split(copies[$3], copy, " "); n; n--)
                if (arch[copy[n]] == $4 || arch[copy[n]] == "noarch" || $4 == "noarch") print copy[n]
            copies[$3] = copies[$3] " " $2
            arch[$2] = $4
        }' | sort -u
}

# Prints "NEVRA: PROBLEM" for each unmet dependency, conflict or obsolete package.
__rpm_dependency_problems() {
    __rpm_query -Va --nofiles --noscripts --nodigest --nosignature 2>/dev/null | __rpm_unsatisfied
}

# Reads the output of rpm -V, and prints "NEVRA: PROBLEM" for each line under a package's heading.
__rpm_unsatisfied() {
    awk '
        /^Unsatisfied dependencies for / { package = $4; next }
        /^\t/ { $1 = $1; print package, $0 }
    '
}

# Runs a transaction on the copy of the database, and then copies that again. With no rpmbuild, that is a removal.
__rpm_examine_writing() {
    __is_live || return 0
    __prove rpm __rpm_query -e --justdb --nodeps --noscripts --notriggers --noplugins --allmatches \
        "$(__rpm_last_installed <"$WORK/installed")"
    __rpm_copy_database
}

# Reads "INSTANCE NEVRA NAME ...", and prints the last name that is no signing key.
__rpm_last_installed() { awk '$3 != "gpg-pubkey" { name = $3 } END { print name }'; }
