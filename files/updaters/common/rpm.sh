#!/bin/sh
# What the dnf and transactional updaters share, mostly probes of an rpm database. $ROOT is the tree to look at.

# Prints the database's folder, without $ROOT. A tree that is not running may not share this rpm's configuration.
rpm_database() {
    configured=$(rpm -E '%{_dbpath}' 2>/dev/null)
    for folder in "$configured" /usr/lib/sysimage/rpm /var/lib/rpm; do
        for file in rpmdb.sqlite Packages.db Packages; do
            if [ -f "$ROOT$folder/$file" ]; then say "$folder" && return; fi
        done
    done
    say "${configured:-/usr/lib/sysimage/rpm}"
}

# Even a query replays and rewrites the database's log, so every probe reads a copy.
rpm_copy_database() {
    rm -rf "$WORK/rpmdb" && cp -RL "$ROOT$(rpm_database)/." "$WORK/rpmdb"
}

rpm_query() { rpm --dbpath "$WORK/rpmdb" "$@"; }

rpm_packages() {
    rpm_copy_database 2>/dev/null || return 0
    rpm_query -qa --qf '%{NAME} %{EVR}\n' 2>/dev/null | grep -v '^gpg-pubkey ' | sort -u
}

# Usage: rpm_describe FILE...
# Prints "NAME VERSION NEVRA" for package files. Whoever installs them checks their signatures.
rpm_describe() { rpm --dbpath "$WORK/no-database" -qp --nosignature --qf '%{NAME} %{EVR} %{NEVRA}\n' "$@"; }

rpm_all_signed() {
    ! rpm --dbpath "$WORK/no-database" -qp --nosignature \
        --qf '%|OPENPGP?{}:{%|RSAHEADER?{}:{%|DSAHEADER?{}:{unsigned}|}|}|' "$@" 2>/dev/null | grep -q unsigned
}

# Usage: rpm_repositories_say PATTERN FILE...
# Prints the matching "KEY=VALUE" lines of the repositories that are enabled.
rpm_repositories_say() {
    pattern=$1
    shift
    cat "$@" 2>/dev/null | awk -v pattern="$pattern" 'function flush() { if (!off) printf "%s", lines; off = 0; lines = "" }
        /^\[/ { flush() }
        { sub(/[ \t]*=[ \t]*/, "="); sub(/[ \t\r]+$/, "") }
        tolower($0) ~ /^enabled=(0|no|false|off)$/ { off = 1 }
        tolower($0) ~ pattern { lines = lines $0 "\n" }
        END { flush() }'
}

rpm_signatures_waived() { [ -n "$(rpm_repositories_say '^(pkg_)?gpgcheck=(0|no|false|off)$' "$@")" ]; }

# Lists "INSTANCE NEVRA NAME ARCH PROVIDES..." in $WORK/installed, in the order of installation.
rpm_read_database() {
    if ! rpm_copy_database 2>"$WORK/complaint" && [ -d "$ROOT$(rpm_database)" ]; then
        finding probe_failed "rpm's database cannot be copied: $(head -n 1 "$WORK/complaint")"
        return 1
    fi
    rpm_query -qa --qf '%{DBINSTANCE} %{NEVRA} %{NAME} %{ARCH}[ %{PROVIDENAME}]\n' 2>"$WORK/complaint" |
        sort -n >"$WORK/installed"
    if [ -s "$WORK/installed" ] && ! grep -q '^error' "$WORK/complaint" && rpm_query --verifydb >/dev/null 2>"$WORK/complaint"; then
        return
    fi
    [ ! -s "$WORK/complaint" ] || report_error rpm
    finding database_damaged "$(rpm_database)"
    skipped packages "the database cannot be read"
    return 1
}

# Usage: rpm_duplicates NAMES
# Reads "INSTANCE NEVRA NAME ARCH PROVIDES...", in the order of installation. Prints the NEVRA of each copy that a later
# one was meant to replace. Kernels and NAMES are meant to be there twice.
rpm_duplicates() {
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
rpm_dependency_problems() {
    rpm_query -Va --nofiles --noscripts --nodigest --nosignature 2>/dev/null | rpm_unsatisfied
}

# Reads the output of rpm -V, and prints "NEVRA: PROBLEM" for each line under a package's heading.
rpm_unsatisfied() {
    awk '
        /^Unsatisfied dependencies for / { package = $4; next }
        /^\t/ { $1 = $1; print package, $0 }
    '
}

# Runs a transaction on the copy of the database, and then copies that again. With no rpmbuild, that is a removal.
rpm_examine_writing() {
    is_live || return 0
    prove rpm rpm_query -e --justdb --nodeps --noscripts --notriggers --noplugins --allmatches \
        "$(rpm_last_installed <"$WORK/installed")"
    rpm_copy_database
}

# Reads "INSTANCE NEVRA NAME ...", and prints the last name that is no signing key.
rpm_last_installed() { awk '$3 != "gpg-pubkey" { name = $3 } END { print name }'; }
